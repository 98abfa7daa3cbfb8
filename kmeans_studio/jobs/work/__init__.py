"""The state that is saved: saving, reopening, migrating and recovering it."""
