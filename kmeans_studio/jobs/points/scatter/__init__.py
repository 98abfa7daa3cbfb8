"""A table as a scatter plot, for the window and for figures alike."""
