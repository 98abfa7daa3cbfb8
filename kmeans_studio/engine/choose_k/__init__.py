"""Scores a range of K, recommends one, and says whether there are clusters at all."""
