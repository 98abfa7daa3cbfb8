"""Points: clustering the rows of a table."""
