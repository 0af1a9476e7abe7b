"""Learners that keep a histogram booster alive between units."""
