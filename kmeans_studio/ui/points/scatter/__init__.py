"""The scatter and its gestures."""
