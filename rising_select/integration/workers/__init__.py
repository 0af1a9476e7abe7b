"""Where the trials of `optimize` run: in the calling thread, or on threads or processes."""
