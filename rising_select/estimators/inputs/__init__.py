"""Checking and arranging what `fit` is given, before anything trains."""
