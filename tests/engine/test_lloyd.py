import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.cluster import KMeans

import kmeans_studio as ks
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import snapshots, solve
from kmeans_studio.engine.snapshot import Stop
from tests.engine import reference

pytestmark = pytest.mark.filterwarnings("ignore:There are fewer distinct")

# Small whole numbers are full of ties, duplicates and emptied clusters.
crowded = arrays(
    np.float64,
    st.tuples(st.integers(1, 150), st.integers(1, 5)),
    elements=st.integers(-4, 4),
    fill=st.nothing(),
)
starts = st.sampled_from(["random", "uniform", "k-means++"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n", "d", "k"), [(300, 1, 3), (60_000, 2, 16), (999, 3, 5), (4000, 7, 33), (2000, 70, 40)]
)
def test_matches_scikit_learn_from_the_same_start(n, d, k, dtype):
    points = reference.blobs(n, d, k, spread=1.0, dtype=dtype)
    weights = np.random.default_rng(1).uniform(0.1, 3, n)
    start = points[:k].astype(float)
    ours = ks.fit(points, k, init=start, weights=weights, max_iter=25)
    theirs = KMeans(k, init=start, n_init=1, max_iter=25, tol=0)
    theirs.fit(points.astype(float), sample_weight=weights)
    np.testing.assert_array_equal(ours.labels, theirs.labels_)
    np.testing.assert_allclose(ours.centers, theirs.cluster_centers_, atol=1e-10)
    assert ours.inertia == pytest.approx(theirs.inertia_, rel=1e-11)


def test_an_emptied_cluster_moves_to_the_worst_served_point():
    points = np.array([[0.0, 0], [1, 0], [10, 0], [11, 0], [30, 0]])
    run = list(snapshots(Dataset(points), Plan(3, np.array([[0.0, 0], [-99, 0], [10, 0]]))))
    assert run[0].sizes.tolist() == [2, 0, 3]
    assert run[1].relocated == (1,)
    assert run[1].centers.tolist() == [[0.5, 0], [30, 0], [10.5, 0]]


def test_each_way_of_stopping():
    dataset = Dataset(reference.blobs(3000, 2, 1))
    full = solve(dataset, Plan(8, "random"))
    limited = solve(dataset, Plan(8, "random", max_iter=2))
    settled = solve(dataset, Plan(8, "random", tolerance=0.05))
    assert (full.stop, full.changed) == (Stop.CONVERGED, 0)
    assert (limited.stop, limited.iteration) == (Stop.LIMIT, 2)
    assert settled.stop == Stop.SETTLED
    assert settled.iteration < full.iteration


def test_saved_centres_rebuild_the_same_snapshot():
    dataset = Dataset(reference.blobs(3000, 3, 5))
    first = solve(dataset, Plan(7))
    again = solve(dataset, Plan(7, first.centers, max_iter=0))
    assert again.centers.tobytes() == first.centers.tobytes()
    assert (again.inertia, again.sizes.tolist()) == (first.inertia, first.sizes.tolist())


@given(crowded, st.integers(1, 9), starts)
def test_cost_never_rises_and_every_label_is_nearest(points, k, start):
    before = np.inf
    for now in snapshots(Dataset(points), Plan(k, start)):
        gaps = reference.gaps(points, now.centers)
        np.testing.assert_allclose(gaps[np.arange(len(points)), now.labels], gaps.min(1))
        assert now.sizes.tolist() == np.bincount(now.labels, minlength=len(now.sizes)).tolist()
        assert now.inertia == pytest.approx(gaps.min(1).sum(), rel=1e-11)
        assert now.inertia <= before * (1 + 1e-12)
        before = now.inertia
    distinct = len(np.unique(points, axis=0))
    assert len(np.unique(now.centers, axis=0)) == len(now.centers) == min(k, distinct)


@given(crowded, st.integers(1, 6), st.integers(0, 99))
def test_a_weight_equals_a_repeated_row(points, k, seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 4, len(points))
    weights[0] = 2
    start = rng.integers(-4, 5, (k, points.shape[1]))
    weighted = ks.fit(points, k, init=start, weights=weights)
    repeated = ks.fit(np.repeat(points, weights, axis=0), k, init=start)
    np.testing.assert_array_equal(weighted.centers, repeated.centers)
    np.testing.assert_array_equal(np.repeat(weighted.labels, weights), repeated.labels)
    assert weighted.inertia == pytest.approx(repeated.inertia)


@pytest.mark.parametrize(("d", "k"), [(1, 1), (2, 1000), (3, 257), (5, 4), (130, 50), (700, 7)])
def test_nearest_equals_brute_force(d, k):
    points = reference.blobs(1501, d, 6, dtype=np.float32)
    centers = reference.blobs(k, d, 6)
    dataset, gaps = Dataset(points), reference.gaps(points, centers)
    labels = dataset.nearest(centers)
    np.testing.assert_array_equal(labels, gaps.argmin(1))
    np.testing.assert_allclose(dataset.errors(centers, labels), gaps.min(1))
    assert np.shares_memory(dataset.points, points)


def test_random_starts_go_by_weight_and_are_distinct():
    dataset = Dataset([[0, 0], [1, 1], [2, 2], [3, 3]], [9, 1, 1e-9, 0])
    firsts = [solve(dataset, Plan(1, "random", seed, 0)).centers[0, 0] for seed in range(200)]
    assert 165 < firsts.count(0) < 195
    assert solve(dataset, Plan(3, "random", max_iter=0)).centers[:, 0].tolist() == [0, 1, 2]


def test_uniform_starts_fill_the_bounds():
    centers = solve(Dataset([[0, 10], [1, 30]]), Plan(500, "uniform", max_iter=0)).centers
    np.testing.assert_allclose([centers.min(0), centers.max(0)], [[0, 10], [1, 30]], atol=0.3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("spread", "far"), [(0.3, 0), (3, 0), (300, 0), (1, 1e7), (1, 1e25)])
def test_wide_points_keep_their_nearest_centres(spread, far, dtype):
    points = reference.blobs(3000, 33, 9, spread, dtype=dtype)
    points[7] += far
    points[8:20] = np.median(points, axis=0)
    for now in snapshots(Dataset(points), Plan(21, points[:63:3] + 0.01, max_iter=6)):
        labels = reference.gaps(points, now.centers).argmin(1)
        labels[7] = reference.exact_assignment(points[7:8], now.centers)[0][0]
        np.testing.assert_array_equal(now.labels, labels)
        assert now.sizes.tolist() == np.bincount(labels, minlength=len(now.ids)).tolist()
