"""Gives each pixel a palette entry: the nearest, by an ordered pattern, or by error diffusion.

Whichever way, opaque pixels get opaque entries and transparent pixels the transparent one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Bytes, Floats, Ints
from kmeans_studio.engine.colour import Space
from kmeans_studio.engine.dataset import Dataset, frozen
from kmeans_studio.engine.kernels.jit import kernel, map_chunks
from kmeans_studio.engine.palette.diffusion import diffuse
from kmeans_studio.engine.palette.points import to_planes, to_points, with_alpha
from kmeans_studio.engine.palette.survey import BLOCK, Survey, packed
from kmeans_studio.engine.palette.visibility import exposure, price_of_a_bit, visibility

_STRIP_ROWS = 128
_RUN_UP = 8
"""Rows above a strip that are dithered and thrown away, so that its first row shows no seam."""
_SMALL_STRIP_PIXELS = 1 << 16
_SAMPLE_PIXELS = 1 << 14
_FULL_THRIFT_STRENGTH = 0.8
_FINE_PRICE = 0.8
"""Where a bit is worth less, the palette is within a level of the picture, and dithering fades."""


def _bayer() -> Floats:
    order = np.zeros((1, 1))
    for _ in range(3):
        order = np.block([[4 * order, 4 * order + 2], [4 * order + 3, 4 * order + 1]])
    return (order + 0.5) / order.size


@dataclass(frozen=True, eq=False)
class Remap:
    pixels: Bytes
    """(H, W, 3 or 4)."""
    palette: Bytes
    """(k, 3 or 4)."""
    space: Space
    steady: Bytes
    """(n, 4) colours that are never dithered."""

    def nearest(self) -> Bytes:
        def strip(start: int, stop: int) -> Ints:
            return self._closest(*self._points(self.pixels[start:stop]))

        return self._in_strips(strip, 1 + _SMALL_STRIP_PIXELS // self.pixels.shape[1])

    def ordered(self, strength: float) -> Bytes:
        """Each pixel gets its nearest entry or the next one beyond it, as a Bayer pattern says."""
        entries, pattern, width = self._entries, _bayer(), self.pixels.shape[1]
        gaps = np.linalg.norm(entries[:, None] - entries, axis=2)
        spacing = np.where(gaps > 0, gaps, gaps.max()).min(1)

        def strip(start: int, stop: int) -> Ints:
            points, opaque = self._points(self.pixels[start:stop])
            first = self._closest(points, opaque)
            off = points - entries[first]
            stretch = np.maximum(2, 1.5 * spacing[first] / np.sqrt(_dot(off, off) + 1e-6))
            second = self._closest(entries[first] + off * stretch[:, None], opaque)
            step = entries[second] - entries[first]
            thresholds = pattern[np.arange(start, stop) % 8][:, np.arange(width) % 8].ravel()
            # Less strength narrows the zone between two entries in which they mix.
            share = _dot(off, step) / (_dot(step, step) + 1e-6)
            chosen = np.where(share > 0.5 + strength * (thresholds - 0.5), second, first)
            return np.where(self._locked(self.pixels[start:stop]).ravel() < 0, chosen, first)

        return self._in_strips(strip, 1 + _SMALL_STRIP_PIXELS // width)

    def diffused(self, surveyed: Survey, strength: float, thrift: float) -> Bytes:
        """As `strength` falls to 0, so does the trade for bytes."""
        entries = to_points(self.space, with_alpha(self.palette)).astype(np.float32)
        price = self._price_of_a_bit(surveyed)
        bit = price * thrift * min(1, strength / _FULL_THRIFT_STRENGTH) ** 2
        strength *= min(1, price / _FINE_PRICE)

        def strip(start: int, stop: int) -> Ints:
            top = max(0, start - _RUN_UP)
            rows = slice(top // BLOCK, -(-stop // BLOCK))
            planes = to_planes(self.space, self.pixels[top:stop])
            exposed = exposure(surveyed.texture[rows], surveyed.relief[rows])
            weights = visibility(planes, exposed, self._locked(self.pixels[top:stop]), entries)
            found = diffuse(planes, weights, surveyed.upright[rows], entries, strength, bit)
            return found[start - top :]

        return self._in_strips(strip, _STRIP_ROWS)

    def _price_of_a_bit(self, surveyed: Survey) -> float:
        height, width = self.pixels.shape[:2]
        y, x = np.random.default_rng(0).integers((height, width), size=(_SAMPLE_PIXELS, 2)).T
        free = self._locked(self.pixels[y, x][None])[0] < 0
        if not free.any():
            return 0.0
        y, x = y[free], x[free]
        points, opaque = self._points(self.pixels[y, x][None])
        misses = points - self._entries[self._closest(points, opaque)]
        return price_of_a_bit(misses, surveyed.relief[y // BLOCK, x // BLOCK], height * width)

    def _in_strips(self, strip: Callable[[int, int], Ints], rows: int) -> Bytes:
        indices = np.empty(self.pixels.shape[:2], np.uint8)

        def fill(start: int, stop: int) -> None:
            progress.report("Choosing each pixel's colour", start / len(indices))
            indices[start:stop] = strip(start, stop).reshape(stop - start, -1)

        map_chunks(fill, len(indices), rows)
        return indices

    @cached_property
    def _axes(self) -> int:
        return int(max(self.pixels.shape[2], self.palette.shape[1]))

    @cached_property
    def _entries(self) -> Array:
        return to_points(self.space, with_alpha(self.palette)[:, : self._axes]).astype(np.float32)

    def _points(self, pixels: Bytes) -> tuple[Array, Bools]:
        """The pixels as points, and which of them are opaque."""
        planes = to_planes(self.space, pixels)
        points = np.stack([planes[:, axis].ravel() for axis in range(self._axes)], 1)
        if pixels.shape[2] == 3:
            return points, np.ones(len(points), bool)
        return points, pixels[..., 3].ravel() == 255

    def _closest(self, points: Array, opaque: Bools) -> Ints:
        labels = Dataset(points).nearest(self._entries)
        solid = with_alpha(self.palette)[:, 3] == 255
        if solid.any() and not solid.all() and (wrong := opaque & ~solid[labels]).any():
            again = Dataset(points[wrong]).nearest(self._entries[solid])
            labels[wrong] = np.flatnonzero(solid)[again]
        return labels

    @cached_property
    def _locks(self) -> tuple[Array, Array]:
        """Ascending codes of transparency and the steady colours, and their entries."""
        codes = np.unique(np.append(packed(self.steady), np.uint32(0)))
        colours = codes.view(np.uint8).reshape(-1, 4)
        points = to_points(self.space, colours[:, : self._axes]).astype(np.float32)
        return codes, self._closest(points, colours[:, 3] == 255).astype(np.int16)

    def _locked(self, pixels: Bytes) -> Array:
        """(H, W): the entry that each pixel must have, or -1."""
        locked = np.empty(pixels.shape[:2], np.int16)
        _look_up(frozen(pixels), *self._locks, locked)
        return locked


def _dot(a: Array, b: Array) -> Array:
    products: Array = np.einsum("ij,ij->i", a, b)
    return products


@kernel
def _look_up(pixels: Bytes, codes: Array, entries: Array, found: Array) -> None:
    """The entry of each pixel whose colour is among the codes, else -1."""
    height, width, channels = pixels.shape
    for y in range(height):
        for x in range(width):
            alpha = np.int64(pixels[y, x, 3]) if channels == 4 else 255
            red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
            code = np.int64(red) | np.int64(green) << 8 | np.int64(blue) << 16 | alpha << 24
            code *= alpha > 0
            low, span = 0, len(codes)
            while span > 1:
                half = span >> 1
                low += half * (codes[np.uint64(low + half)] <= code)
                span -= half
            found[y, x] = entries[np.uint64(low)] if codes[np.uint64(low)] == code else -1
