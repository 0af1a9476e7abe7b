"""The candidates that race when the user gives none."""
