"""2D point sets, each showing one thing about k-means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from kmeans_studio.arrays import Floats


@dataclass(frozen=True)
class Preset:
    title: str
    teaches: str
    k: int
    shape: Callable[[Generator, int, float], Floats]

    def points(self, size: int = 300, noise: float = 1.0, seed: int = 0) -> Floats:
        """(size, 2). `noise` multiplies the scatter around the shape."""
        random = np.random.default_rng(seed)
        return random.permutation(self.shape(random, size, noise))


def _clouds(
    means: Sequence[tuple[float, float]],
    spreads: float | Sequence[float],
    shares: Sequence[float] | None = None,
) -> Callable[[Generator, int, float], Floats]:
    def shape(random: Generator, size: int, noise: float) -> Floats:
        edges = np.cumsum(shares or [1] * len(means))
        cloud = np.searchsorted(edges, (np.arange(size) + 0.5) / size * edges[-1])
        spread = np.broadcast_to(spreads, len(means))[cloud, None]
        points: Floats = np.array(means)[cloud] + noise * spread * random.normal(size=(size, 2))
        return points

    return shape


_blobs = _clouds([(2, 5), (3, 1), (6, 3)], 0.62)


def _stretched(random: Generator, size: int, noise: float) -> Floats:
    along = random.normal(0, 1.9, size)
    across = (np.arange(size) % 3 - 1) * 1.5 + random.normal(0, 0.18 * noise, size)
    return np.column_stack([5 + 0.87 * along - 0.5 * across, 4 + 0.5 * along + 0.87 * across])


def _rings(random: Generator, size: int, noise: float) -> Floats:
    angle = random.uniform(0, 2 * np.pi, size)
    radius = np.where(np.arange(size) % 3, 3.2, 1.1) + random.normal(0, 0.16 * noise, size)
    return np.column_stack([5 + radius * np.cos(angle), 4 + radius * np.sin(angle)])


def _moons(random: Generator, size: int, noise: float) -> Floats:
    angle = random.uniform(0, np.pi, size)
    side = np.arange(size) % 2 * 2 - 1
    arcs = np.column_stack([2.6 * np.cos(angle) - 1.3, 2.6 * np.sin(angle) - 0.6])
    points: Floats = (5, 4) + side[:, None] * arcs + random.normal(0, 0.2 * noise, (size, 2))
    return points


def _uniform(random: Generator, size: int, noise: float) -> Floats:
    return random.uniform((0, 0), (10, 8), (size, 2)) + random.normal(0, 0.05 * noise, (size, 2))


def _outliers(random: Generator, size: int, noise: float) -> Floats:
    far = max(1, size // 30)
    strays = random.normal((22, 14), 1.6 * noise, (far, 2))
    return np.concatenate([_blobs(random, size - far, noise), strays])


def _scales(random: Generator, size: int, noise: float) -> Floats:
    band = 2.5 + 3 * (np.arange(size) % 2) + random.normal(0, 0.35 * noise, size)
    return np.column_stack([random.normal(50_000, 12_000, size), band])


_GRID = [(1.5 + 3 * column + row % 2, 1.5 + 2.7 * row) for row in range(3) for column in range(4)]

PRESETS = {
    "blobs": Preset(
        "Three blobs", "Round, equal and apart: the case that k-means is made for.", 3, _blobs
    ),
    "many": Preset(
        "Twelve blobs",
        "With many clusters, a random start nearly always gets stuck. Improve frees it.",
        12,
        _clouds(_GRID, 0.36),
    ),
    "sizes": Preset(
        "Unequal sizes",
        "Splitting a crowd can cost less than giving a small group its own centroid.",
        3,
        _clouds([(3, 4), (7.6, 5.1), (7.6, 2.9)], (1.05, 0.3, 0.3), (18, 1, 1)),
    ),
    "spreads": Preset(
        "Unequal spreads",
        "Borders fall halfway between centroids, so tight clusters steal from wide ones.",
        3,
        _clouds([(1.6, 3), (5, 4), (8.4, 5)], (0.3, 1.4, 0.3)),
    ),
    "scales": Preset(
        "Unequal scales",
        "The column with the larger numbers decides alone, until both are standardised.",
        2,
        _scales,
    ),
    "stretched": Preset(
        "Stretched", "k-means looks for round clusters, so it cuts long ones across.", 3, _stretched
    ),
    "rings": Preset(
        "Rings", "Borders are straight, so no cluster can surround another.", 2, _rings
    ),
    "moons": Preset(
        "Moons", "Nearness to a centroid is not connectedness: the tips change sides.", 2, _moons
    ),
    "uniform": Preset(
        "Uniform", "k-means always returns K clusters, even where there are none.", 4, _uniform
    ),
    "outliers": Preset(
        "Outliers", "Distances are squared, so a few far points capture a centroid.", 3, _outliers
    ),
}
