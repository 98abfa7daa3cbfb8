"""Slices as pixels to look at: shaded, overlaid, outlined or one cluster alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Bytes
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment.planes import Plane

OUTLINE_SIDE = 380
"""Outlines are one pixel thick for every so many along the slice."""

_CLIPPED = 0.1
"""Percent of the values at each end that the first window gives up, for contrast in the rest."""
_STRIP_PIXELS = 1 << 18


class Window(NamedTuple):
    """The true values that are shown as black and as white."""

    low: float
    high: float

    @classmethod
    def around(cls, level: float, span: float) -> "Window | None":
        """None unless it has a width."""
        low, high = level - span / 2, level + span / 2
        return cls(low, high) if 0 < high - low < np.inf else None


@dataclass(frozen=True)
class Look:
    """How a slice is shown."""

    plane: Plane
    window: Window | None = None
    """None for the scan's first window."""
    opacity: float = 0.5
    outlined: bool = False


def first_window(scan: Scan) -> Window:
    return Window(*scan.window) if scan.window else value_range(scan)


def value_range(scan: Scan) -> Window:
    """Nearly all of the values."""
    if scan.stored.dtype == np.uint8 and scan.format in ("picture", "stack"):
        return Window(0, 255)
    where = scan.sample()
    values = scan.values(where)
    values = values if scan.valid is None else values[scan.valid[where]]
    values = values[np.isfinite(values)]
    for clipped in (_CLIPPED, 0) if values.size else ():
        low, high = np.percentile(values, [clipped, 100 - clipped]).tolist()
        if high > low:
            return Window(low, high)
    level = float(values[0]) if values.size else 0.0
    reach = abs(level) or 1
    return Window(level - reach, level + reach)


def shade(
    scan: Scan, plane: Plane, window: Window | None, stride: int = 1, gain: Array | None = None
) -> Bytes:
    """(H, W) greys or (H, W, 3) colours, divided by an (H, W) `gain`. Padding is black."""
    where = plane.where(stride)
    stored = plane.upright(scan.stored[where])[..., : 3 if scan.colour else 1]
    window = window or first_window(scan)
    black, white = window[::-1] if scan.inverted else window
    plain = gain is None and (black, white, scan.slope, scan.intercept) == (0, 255, 1, 0)
    if plain and stored.dtype == np.uint8:
        pixels = stored.copy()
    else:
        pixels = np.empty(stored.shape, np.uint8)
        height = max(1, _STRIP_PIXELS // stored.shape[1])
        for top in range(0, len(stored), height):
            progress.report()
            values = scan.rescale(stored[top : top + height])
            if gain is not None:
                values /= gain[top : top + height, :, None]
            values -= black
            values *= 255 / (white - black)
            # fmax, unlike clip, also turns NaN black.
            pixels[top : top + height] = np.minimum(np.fmax(values + 0.5, 0), 255)
    if scan.valid is not None:
        pixels *= plane.upright(scan.valid[where])[..., None]
    return pixels if scan.colour else pixels[..., 0]


def label_palette(presentation: Presentation) -> Bytes:
    """(k + 1, 3), with black first for what is left out."""
    return np.vstack([np.zeros((1, 3), np.uint8), presentation.rgb()])


def alone(pixels: Bytes, labels: Bytes, number: int) -> Bytes:
    inside: Bools = labels == number
    return pixels * (inside if pixels.ndim == 2 else inside[..., None])


def outlines(labels: Array) -> Array:
    """The labels only along borders, so that each cluster is lined in its own colour."""
    width = max(1, round(max(labels.shape) / OUTLINE_SIDE))
    edge = np.zeros(labels.shape, bool)
    for marks, values in ((edge, labels), (edge.T, labels.T)):
        differs = values[width:] != values[:-width]
        marks[width:] |= differs
        marks[:-width] |= differs
    return labels * edge


def overlay(pixels: Bytes, labels: Bytes, presentation: Presentation, opacity: float) -> Bytes:
    """(H, W, 3). Label 0 is clear."""
    cover = np.full((len(presentation.colours) + 1, 1, 1), opacity)
    cover[0] = 0
    tint = label_palette(presentation)[:, None] * cover
    mixed: Bytes = (
        np.rint(np.arange(256)[:, None] * (1 - cover) + tint).astype(np.uint8).reshape(-1, 3)
    )
    rows = labels.astype(np.uint16) << 8
    if pixels.ndim == 2:
        return mixed.take(rows | pixels, axis=0)
    return np.dstack([mixed[:, channel].take(rows | pixels[..., channel]) for channel in range(3)])
