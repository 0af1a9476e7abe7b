"""The portfolio of 0.1.0, with which its checkpoints resume. They hold digests of all of it."""
