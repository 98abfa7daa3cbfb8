"""A picture made ready to paint at any zoom."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes

_SMALLEST_SIDE = 256
_STRIP_PIXELS = 1 << 19


@dataclass(frozen=True, eq=False)
class Raster:
    """Holds ever smaller copies, so that a paint reads few more pixels than the view has."""

    levels: tuple[Bytes, ...]
    """The pixels as given, then each half the size of the last."""
    table: Bytes | None
    """(256, 4) colours of the first level's indices."""
    aspect: float
    width: int
    height: int

    @classmethod
    def of(
        cls,
        pixels: Array,
        table: Bytes | None = None,
        *,
        aspect: float = 1,
        size: tuple[int, int] | None = None,
    ) -> Self:
        """From (H, W) greys or (H, W, 3 or 4) colours, or (H, W) indices into a (k, 3 or 4) table.

        `aspect` is a pixel's height over its width. `size` is the width and height of the picture
        that a smaller preview stands for. This takes about 5 ms a megapixel: call it on a worker.
        """
        levels = [np.ascontiguousarray(pixels, np.uint8)]
        colours = None
        if table is not None:
            colours = np.full((256, 4), 255, np.uint8)
            colours[: len(table), : table.shape[1]] = table
        while max(levels[-1].shape[:2]) > 2 * _SMALLEST_SIDE:
            levels.append(_halve(levels[-1], colours if len(levels) == 1 else None))
        return cls(tuple(levels), colours, aspect, *(size or (pixels.shape[1], pixels.shape[0])))


def _halve(pixels: Bytes, table: Bytes | None) -> Bytes:
    step = 2 * max(1, _STRIP_PIXELS // (2 * pixels.shape[1]))
    strips = []
    for top in range(0, len(pixels), step):
        progress.report()
        strip = Image.fromarray(pixels[top : top + step])
        if table is not None:
            strip.putpalette(table.tobytes(), "RGBA")
            strip = strip.convert("RGB" if table[:, 3].min() == 255 else "RGBA")
        strips.append(np.asarray(strip.reduce(2)))
    return np.concatenate(strips)
