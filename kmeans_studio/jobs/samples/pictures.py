"""A colourful picture and a brain-like phantom. Both draw at any size, for thumbnails too."""

import numpy as np
from numpy.random import Generator

from kmeans_studio.arrays import Bytes, Floats

_SKY = ((0.0, 24, 44, 122), (0.3, 122, 88, 176), (0.5, 244, 124, 122), (0.68, 255, 208, 118))
_RIDGES = ((0.63, 128, 82, 142), (0.72, 62, 70, 128), (0.81, 24, 102, 106), (0.91, 70, 142, 58))
_BALLOONS = (
    (0.36, 0.30, 0.150, ((226, 38, 58), (255, 214, 60), (250, 130, 30))),
    (1.16, 0.22, 0.090, ((18, 176, 200), (244, 246, 240))),
    (0.76, 0.15, 0.052, ((96, 204, 84), (236, 64, 160))),
)


def _waves(random: Generator, along: Floats, count: int) -> Floats:
    """A rough curve of about unit height."""
    pitches = 3 * 1.9 ** np.arange(count)
    phases = random.uniform(0, 2 * np.pi, count)
    curve: Floats = (np.sin(along[..., None] * pitches + phases) * 3 / pitches).sum(-1)
    return curve


def _paint(canvas: Floats, cover: Floats, colour: object) -> None:
    canvas += np.clip(cover, 0, 1)[..., None] * (np.asarray(colour) - canvas)


def _to_bytes(values: Floats) -> Bytes:
    return values.clip(0, 255).astype(np.uint8)


def balloons(height: int = 512) -> Bytes:
    """(height, 1.5 height, 3): balloons at dusk: gradients, and small vivid parts."""
    random = np.random.default_rng(7)
    y, x = np.mgrid[:height, : height * 3 // 2] / height
    stops, *channels = np.array(_SKY).T
    canvas = np.stack([np.interp(y + 0.04 * x, stops, channel) for channel in channels], -1)
    sun = np.hypot(x - 0.98, y - 0.55)
    _paint(canvas, 0.7 * np.exp(-sun * 6), (255, 226, 150))
    _paint(canvas, (0.055 - sun) * height, (255, 250, 224))
    for level, *colour in _RIDGES:
        depth = y - level - 0.03 * _waves(random, x[0], 6)
        _paint(canvas, depth * height, np.array(colour) * (1.05 - 2.2 * depth[..., None]))
    for left, top, radius, stripes in _BALLOONS:
        u, v = (x - left) / radius, (y - top) / radius
        girth = np.where(v < 0.5, np.sqrt(np.abs(1 - v**2)), 0.866 - 0.8 * (v - 0.5))
        turn = np.arcsin(np.clip(u / np.maximum(girth, 1e-6), -1, 1))
        cloth = np.array(stripes)[((turn + 1.6) * 2.8).astype(int) % len(stripes)]
        light = (0.72 + 0.33 * np.cos(turn - 0.6) - 0.1 * v)[..., None]
        inside = (girth - np.abs(u)) * radius * height
        _paint(canvas, np.where((v > -1) & (v < 1.3), inside, 0), cloth * light)
        basket = 0.12 - np.maximum(np.abs(u), np.abs(v - 1.52))
        _paint(canvas, basket * radius * height, (92, 54, 32))
    return _to_bytes(canvas + random.normal(0, 1.2, canvas.shape))


def phantom(size: int = 384) -> Bytes:
    """(size, size): an axial slice with T1-like scalp, fluid, grey matter and white matter."""
    random = np.random.default_rng(3)
    y, x = (np.mgrid[:size, :size] + 0.5) / size * 2 - 1
    radius = np.hypot(x / (0.74 + 0.04 * y), y / 0.92)
    angle = np.arctan2(np.abs(x), y) + 0.03 * np.sign(x) + 0.05 * np.sin(radius * 22)
    folds = np.sin(21 * angle + 1.6 * np.sin(5 * angle)) * (0.8 + 0.2 * np.sin(8 * angle))
    midline = np.where(np.abs(y) > 0.33, np.abs(x), 1)
    ventricles = np.hypot((np.abs(x) - 0.07 - 0.9 * y**2) / 0.05, y / 0.28)
    nuclei = np.hypot((np.abs(x) - 0.24) / 0.07, y / 0.15)
    fluid, grey, white = 62, 128, 196
    layers = (
        (1 - radius, 150),
        (0.95 - radius, 10),
        (0.9 - radius, fluid),
        (0.86 - 0.2 * np.clip(folds, 0, 1) ** 6 - radius, grey),
        (np.minimum(0.67 - 0.12 * folds - radius, midline - 0.055), white),
        (np.minimum(0.012 - midline, 0.88 - radius), fluid),
        ((1 - nuclei) * 0.07, grey),
        ((1 - ventricles) * 0.05, fluid),
    )
    canvas = np.zeros((size, size, 1))
    for depth, value in layers:
        _paint(canvas, depth * 90 + 0.5, value)
    # Magnitude images have Rician noise: two noisy channels, combined.
    real, imaginary = random.normal(0, 6, (2, size, size))
    return _to_bytes(np.hypot(canvas[..., 0] + real, imaginary))
