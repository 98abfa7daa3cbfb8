"""Points: the scatter and its gestures."""
