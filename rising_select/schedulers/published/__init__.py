"""Schedulers as their papers give them."""
