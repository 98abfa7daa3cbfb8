"""Colours as text, and as rows of bytes."""

from collections.abc import Iterable

import numpy as np

from kmeans_studio.arrays import Bytes
from kmeans_studio.errors import InputError


def parse_colours(texts: Iterable[str]) -> Bytes:
    """(n, 4) RGBA from #rgb, #rrggbb or #rrggbbaa. The # may be left out."""
    return np.array([_parse(text) for text in texts], np.uint8).reshape(-1, 4)


def hex_colours(colours: Bytes) -> tuple[str, ...]:
    """(n, 3 or 4) as #rrggbb, or as #rrggbbaa where not opaque."""
    return tuple(
        "#" + (row[:3].tobytes() + row[3:].tobytes().strip(b"\xff")).hex() for row in colours
    )


def _parse(text: str) -> list[int]:
    digits = text.strip().removeprefix("#")
    if len(digits) == 3:
        digits = "".join(digit * 2 for digit in digits)
    if len(digits) not in (6, 8) or digits.strip("0123456789abcdefABCDEF"):
        raise InputError(f"{text!r} is not a colour. Write it in hex, such as #e60078.")
    return [*bytes.fromhex(digits), 255][:4]
