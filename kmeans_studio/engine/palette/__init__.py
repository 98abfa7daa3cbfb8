"""Cutting a picture to a palette: what to cluster, and which entry each pixel gets."""
