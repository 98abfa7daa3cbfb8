"""A picture's pixels as points in the space where they are clustered, stood with white on top."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from kmeans_studio.arrays import Array, Bools, Bytes, Floats
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.compress.problem import CompressProblem

CORNERS: Bytes = np.array(list(product((0, 255), repeat=3)), np.uint8)
"""Of the RGB cube: black first, white last."""

_SAMPLE = 16_000
_TRAIL_POINTS = 1500
_RED = 4


@dataclass(frozen=True, eq=False)
class Scene:
    problem: CompressProblem
    points: Floats
    """(n, d) a sample of the visible pixels, in the engine's coordinates."""
    colours: Array
    """(n,) as 0xAARRGGBB."""
    corners: Floats
    edges: Floats
    """(12, m, d): the RGB cube's edges, which a perceptual space bends."""
    middle: Floats
    axes: Floats

    @classmethod
    def of(cls, problem: CompressProblem) -> "Scene":
        pixels = problem.pixels.reshape(-1, problem.pixels.shape[2])
        if len(pixels) > 4 * _SAMPLE:
            pixels = pixels[np.random.default_rng(0).integers(len(pixels), size=4 * _SAMPLE)]
        pixels = pixels[pixels[:, 3] > 0] if pixels.shape[1] == 4 else pixels
        pixels = np.random.default_rng(0).permutation(pixels)[:_SAMPLE]
        along = np.linspace(0, 1, 9)[:, None]
        ends = [(a, b) for a, b in combinations(CORNERS * 1.0, 2) if (a != b).sum() == 1]
        edges = np.array([locate(problem, a + along * (b - a)) for a, b in ends])
        colours = (pixels[:, :3] @ np.array([1 << 16, 1 << 8, 1]) | 255 << 24).astype(np.uint32)
        points, corners = locate(problem, pixels), locate(problem, CORNERS)
        return cls(problem, points, colours, corners, edges, *_framing(points, corners))

    def upright(self, points: Floats) -> Floats:
        """(..., d) to (..., 3): across, up and towards the viewer. The sample fills a unit ball."""
        turned: Floats = np.einsum("...j,ij->...i", points[..., :3] - self.middle, self.axes)
        return turned

    def members(self, snapshot: Snapshot, index: int) -> Bools:
        """Which of the sample are nearest to one centre."""
        if not len(self.points):
            return np.zeros(0, bool)
        nearest: Bools = Dataset(self.points).nearest(snapshot.centers) == index
        return nearest

    def trails(self, history: Sequence[Snapshot]) -> list[Floats]:
        """Where each centre of the last snapshot has been, upright. Long runs are thinned."""
        ids = history[-1].ids.tolist()
        most = max(3, _TRAIL_POINTS // len(ids))
        kept = np.unique(np.linspace(0, len(history) - 1, most).round().astype(int))
        paths: dict[int, list[Floats]] = {each: [] for each in ids}
        for snapshot in (history[at] for at in kept):
            for each, place in zip(
                snapshot.ids.tolist(), self.upright(snapshot.centers), strict=True
            ):
                paths.get(each, []).append(place)
        return [np.array(paths[each]) for each in ids]


def locate(problem: CompressProblem, colours: Array) -> Floats:
    """(n, 3 or 4) colours in the engine's coordinates."""
    missing = len(problem.columns) - colours.shape[1]
    return problem.from_original(np.pad(colours * 1.0, ((0, 0), (0, missing)), constant_values=255))


def splat(places: Floats, colours: Array, shape: tuple[int, int], dot: int) -> Array:
    """(H, W) 0xAARRGGBB, with a square at each (x, y, depth), the nearest on top."""
    height, width = shape
    order = np.argsort(places[:, 2])
    x, y = (places[order, :2] - dot / 2).round().astype(int).T
    inside = (x >= 0) & (x <= width - dot) & (y >= 0) & (y <= height - dot)
    square = (np.arange(dot)[:, None] * width + np.arange(dot)).ravel()
    canvas = np.zeros(height * width, np.uint32)
    canvas[(y * width + x)[inside, None] + square] = colours[order][inside, None]
    return canvas.reshape(shape)


def _framing(points: Floats, corners: Floats) -> tuple[Floats, Floats]:
    """The middle of the cloud, and three axes that stand it upright and scale it."""
    black, red, white = corners[[0, _RED, -1], :3]
    cloud = (points if len(points) else corners)[:, :3]
    middle = (cloud.min(0) + cloud.max(0)) / 2
    up = _unit(white - black)
    towards = _unit(np.cross(red - black, up))
    # A picture of nearly one colour should still look like a small cloud.
    radius = max(np.linalg.norm(cloud - middle, axis=1).max(), np.linalg.norm(white - black) / 6)
    return middle, np.array([np.cross(up, towards), up, towards]) / radius


def _unit(vector: Array) -> Floats:
    unit: Floats = vector / np.linalg.norm(vector)
    return unit
