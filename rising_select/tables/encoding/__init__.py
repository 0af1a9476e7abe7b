"""From a table that has been read to the numbers that a model learns from."""
