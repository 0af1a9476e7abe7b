"""How one candidate learns from a batch."""
