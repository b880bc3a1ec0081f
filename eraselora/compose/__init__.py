"""Which pixels may change, and how a fill is pasted into them."""
