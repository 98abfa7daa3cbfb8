"""The panels and pages for a table's segments."""
