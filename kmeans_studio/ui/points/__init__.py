"""Points: a scatter to learn on, and a table to segment."""
