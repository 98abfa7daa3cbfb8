"""From a table's columns to the coordinates that are clustered."""
