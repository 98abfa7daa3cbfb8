"""A picture as loaded."""

from dataclasses import dataclass

from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.files.origin import Origin


@dataclass(frozen=True, eq=False)
class Picture:
    origin: Origin
    pixels: Bytes
    """(H, W, 3 or 4): upright sRGB, with straight alpha only where some pixel is not opaque."""
    grey: bool = False
    """Whether every visible pixel has R = G = B, however the file stored it."""
    values: Array | None = None
    """(H, W) or (H, W, 3): the file's own numbers, upright, where they are deeper than 8 bits,
    or are greys that the file's gamma or profile changed."""
    frames: int = 1
    notes: tuple[str, ...] = ()
