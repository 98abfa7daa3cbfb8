"""The built-in samples, generated afresh from a seed."""
