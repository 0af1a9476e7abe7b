"""Which settings to start next, learnt from the race so far. Nothing here is public."""
