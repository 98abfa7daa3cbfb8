"""Pixels as points of a colour space, with alpha as a fourth axis where there is any.

Colour is measured from mid-grey and multiplied by alpha. A distance is then the error seen over
a dark and a light background, and a soft edge keeps its own colour when points are averaged.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.colour import Space
from kmeans_studio.engine.dataset import frozen
from kmeans_studio.engine.kernels.jit import kernel

_CURVE_STEPS = 4096


def with_alpha(colours: ArrayLike) -> Array:
    """(n, 3 or 4) as (n, 4)."""
    rows = np.asarray(colours)
    return np.pad(rows, ((0, 0), (0, 4 - rows.shape[1])), constant_values=255)


def to_points(space: Space, colours: ArrayLike) -> Floats:
    """(n, 3 or 4) sRGB with straight alpha, to points with as many axes."""
    rows = np.asarray(colours, np.float64)
    points = space.from_srgb(rows[:, :3])
    if rows.shape[1] == 3:
        return points
    middle, alpha = _middle(space), rows[:, 3:] / 255
    return np.hstack([middle + alpha * (points - middle), alpha * np.linalg.norm(middle)])


def to_colours(space: Space, points: Floats) -> Floats:
    """The inverse of `to_points`, clipped to 0..255."""
    if points.shape[1] == 3:
        return np.clip(space.to_srgb(points), 0, 255)
    middle = _middle(space)
    alpha = points[:, 3:] / np.linalg.norm(middle)
    colours = space.to_srgb(middle + (points[:, :3] - middle) / np.maximum(alpha, 1e-9))
    rows: Floats = np.hstack([np.where(alpha > 1e-9, colours, 0), 255 * alpha])
    return rows.clip(0, 255)


def to_planes(space: Space, pixels: Bytes) -> Array:
    """`to_points` for an (H, W, 3 or 4) picture, quickly, as (H, 4, W) float32."""
    planes = np.empty((pixels.shape[0], 4, pixels.shape[1]), np.float32)
    light, curve, axes, middle = _tables(space)
    _convert(frozen(pixels), light, curve, axes, middle, planes)
    return planes


def _middle(space: Space) -> Floats:
    return space.from_srgb([255, 255, 255]) / 2


@cache
def _tables(space: Space) -> tuple[Array, ...]:
    light = space.light(np.arange(256))[None, :, None] * space.mix.T[:, None, :] * _CURVE_STEPS
    curve = space.respond(np.arange(_CURVE_STEPS + 2) / _CURVE_STEPS)
    middle = np.append(_middle(space), np.linalg.norm(_middle(space)))
    return tuple(np.ascontiguousarray(t, np.float32) for t in (light, curve, space.axes, middle))


@kernel
def _convert(
    pixels: Bytes, light: Array, curve: Array, axes: Array, middle: Array, planes: Array
) -> None:
    height, width, channels = pixels.shape
    bent = np.empty((3, width), np.float32)
    for y in range(height):
        for x in range(width):
            red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
            for cone in range(3):
                at = light[0, red, cone] + light[1, green, cone] + light[2, blue, cone]
                step = np.uint32(at)
                low, high = curve[step], curve[step + np.uint32(1)]
                bent[cone, x] = low + (at - np.float32(step)) * (high - low)
        for axis in range(3):
            a, b, c = axes[axis, 0], axes[axis, 1], axes[axis, 2]
            for x in range(width):
                planes[y, axis, x] = a * bent[0, x] + b * bent[1, x] + c * bent[2, x]
        for x in range(width):
            planes[y, 3, x] = middle[3]
        if channels == 4:
            for x in range(width):
                alpha = np.float32(pixels[y, x, 3]) / np.float32(255)
                planes[y, 3, x] *= alpha
                for axis in range(3):
                    planes[y, axis, x] = middle[axis] + alpha * (planes[y, axis, x] - middle[axis])
