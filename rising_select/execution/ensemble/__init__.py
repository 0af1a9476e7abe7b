"""A race that ends in a weighted average of its best models."""
