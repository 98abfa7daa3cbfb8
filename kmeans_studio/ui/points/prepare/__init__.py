"""The panels for how a table is read and prepared."""
