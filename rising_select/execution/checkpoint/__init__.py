"""Storing a race in a folder, and telling whether it may be resumed."""
