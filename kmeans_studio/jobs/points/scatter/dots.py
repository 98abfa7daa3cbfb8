"""Draws a projection's points as an image, at a size that suits how many are in view."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from kmeans_studio.arrays import Array, Bytes, Ints
from kmeans_studio.jobs.points.scatter.markers import REACH, SHAPES, outline
from kmeans_studio.jobs.points.scatter.projection import Projection, Window
from kmeans_studio.jobs.points.scatter.raster import count_within, stamp

_LARGEST_RADIUS = 3.9
_SMALLEST_SHAPED = 1.3
_INK_SHARE = 0.3
_SUPERSAMPLE = 6


@dataclass(frozen=True, eq=False)
class Dots:
    """How each point looks."""

    styles: Ints
    """(n,) index into `colours` and `shapes`."""
    colours: Sequence[str]
    shapes: Sequence[int]
    singled_out: Ints | None = None
    """Points drawn larger and ringed, while the others fade."""
    ring: str = "#000000"


def dot_radius(count: int, area: float) -> float:
    fitting = math.sqrt(_INK_SHARE * area / math.pi / max(count, 1)) * 0.6
    return min(_LARGEST_RADIUS, round(fitting * 4) / 4)


def draw_dots(
    projection: Projection, dots: Dots, window: Window, size: tuple[int, int], density: float = 1
) -> Bytes:
    """(height, width, 4) premultiplied RGBA. `size` is in device pixels."""
    x, y, edges = projection.x, projection.y, np.array(window, np.float64)
    width, height = size
    radius = dot_radius(count_within(x, y, edges), width * height / density**2)
    styles = np.require(dots.styles, np.int32, ("C", "W"))
    chosen = dots.singled_out if dots.singled_out is not None and len(dots.singled_out) else None
    layers = [(x, y, styles, dots.colours, radius, 1.0 if chosen is None else 0.4)]
    if chosen is not None:
        subset = x[chosen], y[chosen], styles[chosen]
        larger = dot_radius(len(chosen), width * height / density**2 / 4) + 0.8
        if larger > 2:
            layers.append((*subset, [dots.ring] * len(dots.colours), larger + 1.3, 1.0))
        layers.append((*subset, dots.colours, max(radius, larger if larger > 2 else 0), 1.0))
    margin = max(len(_sprites(layer[4] * density)[0]) for layer in layers)
    canvas = np.zeros((height + 2 * margin, width + 2 * margin), np.uint32)
    for xs, ys, own, colours, own_radius, opacity in layers:
        sprites = (_sprites(own_radius * density) * opacity).astype(np.uint16)
        inks = np.frombuffer(
            bytes.fromhex("".join(f"{c[1:]}ff" for c in colours)), np.uint32
        ).copy()
        spare = (margin - len(sprites[0])) / np.array([width, width, height, height], float)
        wider = edges + spare * np.repeat(edges[1::2] - edges[::2], 2) * (-1, 1, -1, 1)
        stamp(canvas, xs, ys, wider, own, inks, sprites[np.asarray(dots.shapes) % SHAPES])
    inner = np.ascontiguousarray(canvas[margin:-margin, margin:-margin])
    return inner.view(np.uint8).reshape(height, width, 4)


@lru_cache(maxsize=64)
def _sprites(radius: float) -> Array:
    """(shapes, side, side) cover, from 0 to 256."""
    if radius < _SMALLEST_SHAPED:
        side = 2 if radius > 0.6 else 1
        return np.full((SHAPES, side, side), 256.0)
    side = math.ceil(2 * REACH * radius)
    covers = []
    for shape in range(SHAPES):
        large = Image.new("L", (side * _SUPERSAMPLE,) * 2)
        corners = (outline(shape) * radius + side / 2) * _SUPERSAMPLE - 0.5
        ImageDraw.Draw(large).polygon(corners.ravel().tolist(), fill=255)
        covers.append(np.asarray(large.reduce(_SUPERSAMPLE)))
    return np.multiply(covers, 0.9)
