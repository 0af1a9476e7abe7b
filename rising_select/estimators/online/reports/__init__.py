"""What an online selector shows of its stream: attributes, a summary and events."""
