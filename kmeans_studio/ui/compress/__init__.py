"""Compress: a picture beside its quantised self."""
