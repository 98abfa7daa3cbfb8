"""The panels for a table's reading, columns and segments."""
