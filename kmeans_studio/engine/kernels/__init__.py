"""Compiled loops, and the means to compile and vectorise them."""
