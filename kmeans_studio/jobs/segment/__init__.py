"""Segment: splitting a picture or a scan by its values."""
