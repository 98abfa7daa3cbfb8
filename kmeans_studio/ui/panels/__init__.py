"""Controls that every mode shares."""
