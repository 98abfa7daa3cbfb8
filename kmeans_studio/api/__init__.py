"""The Python door: checks arguments, then calls what the window calls."""
