"""The models that turn names into masks."""
