"""Compress: cutting a picture to a palette."""
