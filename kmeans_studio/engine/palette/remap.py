"""Gives each pixel a palette entry."""

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.engine.colour import Space
from kmeans_studio.engine.palette.points import to_planes, to_points, with_alpha
from kmeans_studio.engine.parallel import kernel, map_chunks


def remap(pixels: Bytes, palette: Bytes, space: Space, strength: float) -> Bytes:
    entries = to_points(space, with_alpha(palette)).astype(np.float32)
    indices = np.empty(pixels.shape[:2], np.uint8)

    def work(start: int, stop: int) -> None:
        _diffuse(to_planes(space, pixels[start:stop]), entries, strength, indices[start:stop])

    progress.report("Dithering")
    map_chunks(work, len(pixels), 128)
    return indices


@kernel
def _diffuse(planes: Array, entries: Array, strength: float, indices: Bytes) -> None:
    height, _, width = planes.shape
    solid = entries[:, 3].max()
    carried = np.zeros((height + 1, width + 2, 4), np.float32)
    wanted = np.zeros(4, np.float32)
    for y in range(height):
        for x in range(width):
            opaque, clear = planes[y, 3, x] > solid - 0.1, planes[y, 3, x] == 0
            for axis in range(4):
                wanted[axis] = planes[y, axis, x] + (0 if clear else carried[y, x + 1, axis])
            best, least = 0, np.inf
            for entry in range(len(entries)):
                gap = np.float32(0)
                for axis in range(4):
                    gap += (wanted[axis] - entries[entry, axis]) ** 2
                if gap < least and not (opaque and entries[entry, 3] < solid):
                    best, least = entry, gap
            indices[y, x] = best
            for axis in range(3):
                error = (wanted[axis] - entries[best, axis]) * strength / 16
                carried[y, x + 2, axis] += 7 * error
                carried[y + 1, x, axis] += 3 * error
                carried[y + 1, x + 1, axis] += 5 * error
                carried[y + 1, x + 2, axis] += error
