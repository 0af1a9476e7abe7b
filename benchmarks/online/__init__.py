"""Choosing among learners on a stream, with and without drift."""
