"""Shrinking a picture before it is cut to a palette."""

import numpy as np

from kmeans_studio.arrays import Bytes


def shrink(pixels: Bytes, max_side: int | None) -> Bytes:
    """The picture with no side longer than `max_side`. It is never enlarged."""
    height, width = pixels.shape[:2]
    if max_side is None or max(height, width) <= max_side:
        return pixels
    from PIL import Image

    scale = max_side / max(height, width)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    # Pillow weights colour by alpha as it resamples, so hidden colours never reach an edge.
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS))
