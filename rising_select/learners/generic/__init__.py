"""Learners that rely on a protocol, such as `partial_fit` or `warm_start`, and on no class."""
