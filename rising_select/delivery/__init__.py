"""What a fit returns: a snapshot, a refit or an ensemble. Nothing below knows which."""
