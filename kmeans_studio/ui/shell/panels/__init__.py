"""The controls that every mode has."""
