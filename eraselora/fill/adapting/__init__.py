"""What every engine that trains a LoRA shares: the adapter, the loop and the clock."""
