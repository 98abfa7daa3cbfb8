"""Keeps text from running as a formula, in a CSV file or on the clipboard."""

import re

from kmeans_studio.files.tables.spelling import number

# Spreadsheets show a lone dash, the usual mark for a missing value, as it is.
_FORMULA = re.compile(r"\s*(?!-+\s*\Z|\+\s*\Z)[-+=@]")


def is_formula(text: str) -> bool:
    return _FORMULA.match(text) is not None and number(text) is None


def defuse(text: str) -> str:
    """With a leading apostrophe, if a spreadsheet would evaluate it."""
    return "'" + text if is_formula(text) else text
