"""Each way of finding the nearest centres gives plain Lloyd's labels, at every iteration."""

from collections import deque

import numba
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import kmeans_studio as ks
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.distinct import distinct
from kmeans_studio.engine.kernels import jit, simd
from kmeans_studio.engine.kernels.scanner import CellScanner, WideScanner
from kmeans_studio.engine.lloyd import Centers, Lloyd
from kmeans_studio.engine.snapshot import Phase
from tests.engine import reference

RNG = np.random.default_rng(0)


def started(points, start, weights=None):
    k = len(start)
    centers = Centers(np.array(start, float), np.arange(k), np.zeros(k, bool), None)
    return Lloyd(Dataset(points, weights), centers)


def assert_follows_lloyd(lloyd, iterations=6):
    points = lloyd.dataset.points.astype(float)
    weights = np.ones(len(points)) if lloyd.dataset.weights is None else lloyd.dataset.weights

    def check():
        gaps = cdist(points, lloyd.centers.at, "sqeuclidean")
        own = gaps[np.arange(len(points)), lloyd.labels]
        assert (own <= gaps.min(1) * (1 + 1e-13)).all()
        assert lloyd.cost == pytest.approx(own @ weights, rel=1e-10)
        np.testing.assert_allclose(lloyd.sizes, np.bincount(lloyd.labels, weights, gaps.shape[1]))

    check()
    for phase in lloyd.descend(iterations):
        if phase is Phase.ASSIGN:
            check()
            continue
        for j in np.flatnonzero(lloyd.sizes)[:5]:
            mean = np.average(points[lloyd.labels == j], 0, weights[lloyd.labels == j])
            np.testing.assert_allclose(lloyd.centers.at[j], mean, 1e-9, 1e-12 * abs(mean).max())
    check()


def with_outliers(points):
    points[5] += 1e7
    points[900] *= 1e25
    points[1000:1040] = points.mean(0).clip(-1, 1)
    return points


def two_far_halves(points):
    points[::2] += 500
    return points


WIDE = {
    "noise": lambda points: points,
    "one sign": lambda points: np.sign(points[:, :1]) + points / 50,  # The largest int16 sums.
    "sparse": lambda points: points * (points > 2),
    "whole numbers": lambda points: (points > 1).astype(points.dtype),
    "heavy tails": lambda points: points**5,
    "one loud column": lambda points: points * np.r_[1e4, np.ones(points.shape[1] - 1)],
    "far from zero": lambda points: points + 1e5,
    "tiny": lambda points: points * 1e-30,
    "outliers": with_outliers,
    "two far halves": two_far_halves,
}


@pytest.mark.parametrize("kind", WIDE)
@pytest.mark.parametrize(("d", "k", "dtype"), [(261, 70, np.float32), (67, 300, np.float64)])
def test_wide_data(kind, d, k, dtype):
    points = WIDE[kind](reference.blobs(1700, d, 9, 0.4, dtype=dtype)).astype(dtype)
    lloyd = started(points, points[:k])
    assert isinstance(lloyd._scanner, WideScanner)
    assert_follows_lloyd(lloyd)


def test_wide_data_with_weights_and_repeated_centres_runs_to_the_end():
    points = reference.blobs(3000, 330, 30, 0.3, dtype=np.float32)
    weights = RNG.integers(0, 4, len(points))
    lloyd = started(points, points[np.arange(50) % 44], weights)
    assert lloyd.sizes[44:].sum() == 0
    assert_follows_lloyd(lloyd, 100)
    assert not lloyd.changed


def test_wide_data_costs_the_same_bits_however_the_centres_were_reached():
    points = reference.blobs(3000, 330, 30, 0.3, dtype=np.float32)
    lloyd = started(points, points[:50])
    deque(lloyd.descend(5))
    lloyd.recount_cost()
    again = started(points, lloyd.centers.at)
    assert again.costs.tobytes() == lloyd.costs.tobytes()
    np.testing.assert_array_equal(Dataset(points).nearest(lloyd.centers.at), lloyd.labels)


@pytest.mark.parametrize("x86", [True, False], ids=["this processor", "any processor"])
def test_integer_products_are_exact(x86, monkeypatch):
    if not x86:
        monkeypatch.setattr(jit, "_features", lambda context: [])

    @numba.njit
    def products(signed, unsigned, shorts, out):
        sums = zero = simd.splat(0.0)
        for at in range(len(signed)):
            sums = simd.dot_bytes(simd.load(signed, 64 * at), unsigned, 4 * at, sums)
        simd.store(out, 0, simd.add_shorts(sums, zero))
        simd.store(out, 16, simd.dot_pairs(simd.load(shorts, 0), shorts, 2, zero))

    signed = RNG.integers(-90, 91, (9, 16, 2, 2), np.int8)
    unsigned = RNG.integers(0, 181, (9, 1, 2, 2), np.uint8)
    shorts, out = RNG.integers(-32000, 32000, (16, 2), np.int16), np.empty((2, 16), np.int32)
    products(signed, unsigned, shorts, out)
    wrapped = (signed.astype(int) * unsigned).sum((0, 3)).astype(np.int16)
    np.testing.assert_array_equal(out, [wrapped.sum(1), shorts.astype(int) @ shorts[1]])


FEW = {
    "noise": lambda points: points,
    "whole numbers": lambda points: (points * 12).round(),
    "timestamps": lambda points: points * 1000 + 1.7e9,
    "heavy tails": lambda points: points**9,
    "outliers": with_outliers,
}


@pytest.mark.parametrize("kind", FEW)
@pytest.mark.parametrize(("d", "dtype"), [(2, np.float64), (3, np.float32)])
def test_many_centres_in_few_columns(kind, d, dtype):
    points = FEW[kind](reference.blobs(17_003, d, 9, 1.0)).astype(dtype)
    lloyd = started(points, points[:1000])
    assert isinstance(lloyd._scanner, CellScanner)
    np.testing.assert_array_equal(lloyd.dataset.nearest(lloyd.centers.at), lloyd.labels)
    assert_follows_lloyd(lloyd, 2)


@pytest.mark.parametrize("k", [1, 16, 100])
def test_a_photos_colours_give_the_same_bits_as_any_weighted_points(k):
    pixels = (reference.blobs(300_000, 3, 5, 1.5) * 22 + 128).clip(0, 255).astype(np.uint8)
    found = distinct(pixels, morton=True)
    assert Dataset(found.points, found.counts, colours=True).colours
    start = pixels[:k] // 8 * 8  # Whole numbers make ties.
    quick = ks.fit(pixels, k, init=start, max_iter=8)
    plain = ks.fit(found.points, k, init=start, weights=found.counts, max_iter=8)
    np.testing.assert_array_equal(quick.labels, found.spread(plain.labels))
    np.testing.assert_array_equal(quick.centers, plain.centers)
    assert quick.inertia == pytest.approx(plain.inertia, rel=1e-12)
