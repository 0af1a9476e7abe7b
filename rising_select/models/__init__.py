"""The portfolio's estimators that no other library has. They import nothing of the race."""
