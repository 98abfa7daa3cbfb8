"""Colour spaces. Colours are (..., 3) sRGB in 0..255 unless a name says otherwise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Floats

_OKLAB_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_OKLAB_AXES = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_XYZ = np.array(
    [
        [0.4124564, 0.3575761, 0.1804375],
        [0.2126729, 0.7151522, 0.0721750],
        [0.0193339, 0.1191920, 0.9503041],
    ]
)
_XYB_CONES = np.array([[0.30, 0.622, 0.078], [0.23, 0.692, 0.078], [0.243423, 0.204767, 0.55181]])
_XYB_AXES = np.array([[0.5, 0.5, 0], [1, -1, 0], [-0.5, -0.5, 1]])
_LAB_AXES = np.array([[0.0, 116, 0], [500, -500, 0], [0, 200, -200]])
_LAB_KNEE = 6 / 29


def to_linear(colours: ArrayLike) -> Floats:
    """Light in 0..1."""
    values = np.asarray(colours, np.float64) / 255
    return np.where(values > 0.04045, ((np.abs(values) + 0.055) / 1.055) ** 2.4, values / 12.92)


def from_linear(light: Floats) -> Floats:
    curved = 1.055 * np.abs(light) ** (1 / 2.4) - 0.055
    return 255 * np.where(light > 0.04045 / 12.92, curved, light * 12.92)


@dataclass(frozen=True, eq=False)
class Space:
    """Light mixed into three responses, each bent by `respond`, then turned onto three axes."""

    mix: Floats
    axes: Floats
    glare: float = 0.0
    """Light added before the cube root, which keeps it from stretching the deepest shadows."""

    def light(self, colours: ArrayLike) -> Floats:
        return to_linear(colours)

    def colours(self, light: Floats) -> Floats:
        return from_linear(light)

    def respond(self, light: Floats) -> Floats:
        responses: Floats = np.cbrt(light + self.glare) - np.cbrt(self.glare)
        return responses

    def stimulus(self, responses: Floats) -> Floats:
        light: Floats = (responses + np.cbrt(self.glare)) ** 3 - self.glare
        return light

    def from_srgb(self, colours: ArrayLike) -> Floats:
        return self.respond(self.light(colours) @ self.mix.T) @ self.axes.T

    def to_srgb(self, points: ArrayLike) -> Floats:
        """Neither rounded nor clipped."""
        responses = np.asarray(points, np.float64) @ np.linalg.inv(self.axes).T
        return self.colours(self.stimulus(responses) @ np.linalg.inv(self.mix).T)


class _Cielab(Space):
    def respond(self, light: Floats) -> Floats:
        return np.where(light > _LAB_KNEE**3, np.cbrt(light) - 4 / 29, light / (3 * _LAB_KNEE**2))

    def stimulus(self, responses: Floats) -> Floats:
        bent = responses + 4 / 29
        return np.where(bent > _LAB_KNEE, bent**3, 3 * _LAB_KNEE**2 * responses)


class _Plain(Space):
    def light(self, colours: ArrayLike) -> Floats:
        return np.asarray(colours, np.float64) / 256  # A power of two: the round trip is exact.

    def colours(self, light: Floats) -> Floats:
        return light * 256

    def respond(self, light: Floats) -> Floats:
        return light

    def stimulus(self, responses: Floats) -> Floats:
        return responses


RGB = _Plain(np.eye(3), 256 * np.eye(3))
OKLAB = Space(_OKLAB_CONES, _OKLAB_AXES)
"""L runs from 0 to 1."""
CIELAB = _Cielab(_XYZ / _XYZ.sum(1, keepdims=True), _LAB_AXES)
"""Under D65. L runs from 0 to 100."""
LOOKS = Space(_XYB_CONES, 300 * np.diag([1, 7.5, 1.9]) @ _XYB_AXES, glare=0.0038)
"""Where Compress measures error: JPEG XL's XYB as lightness (about 0..255), red and blue."""
