"""What a fit returns: a snapshot, a refit, a bag or an ensemble. Nothing below knows which."""
