"""Ordinary pictures."""
