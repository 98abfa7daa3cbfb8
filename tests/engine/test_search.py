import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

import kmeans_studio as ks
from benchmarks import franti
from kmeans_studio.engine import seeding
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.kernels import jit
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve
from tests.engine import reference


@pytest.mark.parametrize("name", franti.NAMES)
def test_finds_every_true_cluster(data, name):
    points, truth = franti.load(name)
    for seed in range(20):
        assert franti.centroid_index(ks.fit(points, len(truth), seed=seed).centers, truth) == 0


@pytest.mark.parametrize("each", [40, 2000], ids=["whole", "sampled"])
def test_improve_frees_a_stuck_result(each):
    points, truth = reference.grid(6, each)
    dataset = Dataset(points)
    stuck = solve(dataset, Plan(36, points[:36]))
    improved = solve(dataset, Plan(36, stuck.centers, improve=True))
    assert franti.centroid_index(stuck.centers, truth) > 0
    assert franti.centroid_index(improved.centers, truth) == 0
    again = solve(dataset, Plan(36, improved.centers, improve=True))
    np.testing.assert_array_equal(again.centers, improved.centers)


def test_tiny_far_clusters_survive_the_sample():
    points, _ = reference.grid(2, 100_000)
    far = np.array([[900.0, 0], [0, 900], [-900, 0]])
    points = np.vstack([points, np.repeat(far, [1, 3, 8], axis=0)])
    for seed in range(3):
        assert sorted(ks.fit(points, 7, seed=seed).sizes)[:3] == [1, 3, 8]


def test_enormous_outliers_leave_the_rest_of_a_sampled_table_well_split():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(41_000, 18)) + 3 * rng.integers(0, 4, (41_000, 1))
    points[5], points[9] = 1e30, -1e30
    assert ks.fit(points, 6).inertia == pytest.approx(points.size, rel=0.02)


@pytest.mark.parametrize("start", ["best", "random", "uniform", "k-means++"])
def test_restarts_keep_the_cheapest_and_can_be_replayed(start):
    dataset = Dataset(reference.grid(4, 30)[0])
    last = solve(dataset, Plan(16, start, restarts=5))
    assert len(last.attempts) == 5
    assert last.inertia == min(attempt.inertia for attempt in last.attempts)
    assert last.attempts[0].inertia == solve(dataset, Plan(16, start)).inertia
    for attempt in last.attempts:
        assert solve(dataset, Plan(16, attempt.start)).inertia == pytest.approx(attempt.inertia)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("start", ["best", "random", "uniform", "given"])
def test_pins_stay_even_where_no_point_is(start, d):
    points = reference.blobs(500, d, 5)
    pins = np.array([[0.25, 0.25], [500, 500]])[:, :d]
    plan = Plan(6, points[:6] if start == "given" else start, pinned=pins, improve=True)
    last = solve(Dataset(points), plan)
    assert len(last.centers) == 6
    assert all(pin in last.centers.tolist() for pin in pins.tolist())


def test_a_border_point_that_lloyd_leaves_behind_is_moved(data):
    points = np.loadtxt(
        data / "tables/clean/Mall_Customers.csv", delimiter=",", skiprows=1, usecols=(3, 4)
    )
    points = (points - points.mean(0)) / points.std(0)
    for seed in range(10):
        assert sorted(ks.fit(points, 5, seed=seed).sizes) == [22, 23, 35, 39, 81]


@pytest.mark.parametrize(("name", "k"), [("wine", 9), ("segment", 7), ("segment", 4)])
def test_no_seed_ends_above_a_hundred_restarts(data, name, k):
    points = pd.read_csv(data / f"groups/{name}.csv").drop(columns="group").to_numpy(float)
    points = StandardScaler().fit_transform(points)
    restarted = KMeans(k, n_init=100, random_state=0).fit(points).inertia_
    assert max(ks.fit(points, k, seed=seed).inertia for seed in range(5)) < restarted * 1.001


def test_no_single_move_makes_the_answer_cheaper():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(150, 5)), rng.integers(1, 6, 150)

    def cost(labels):
        means = [np.average(points[labels == j], 0, weights[labels == j]) for j in range(7)]
        return weights @ np.square(points - np.array(means)[labels]).sum(1)

    found = ks.fit(points, 7, weights=weights)
    for row, label in np.ndindex(150, 7):
        moved = np.where(np.arange(150) == row, label, found.labels)
        assert cost(moved) >= found.inertia * (1 - 1e-9)


def test_repeated_rows_cost_what_their_weights_do():
    rng = np.random.default_rng(0)
    rows, counts = rng.normal(size=(300, 2)), rng.integers(100, 500, 300)
    repeated = ks.fit(rng.permutation(rows.repeat(counts, axis=0)), 8)
    assert repeated.inertia == pytest.approx(ks.fit(rows, 8, weights=counts).inertia, rel=1e-3)


def test_noisy_wide_rows_leave_no_centre_stranded():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 300)).repeat(100, axis=0) * 0.2
    points += rng.normal(size=points.shape) * rng.uniform(0.6, 1.2, (4000, 1))
    restarted = KMeans(40, n_init=3, random_state=0).fit(points)
    assert (np.bincount(restarted.labels_) == 1).sum() > 5
    found = ks.fit(points, 40)
    assert found.sizes.min() > 1
    assert found.inertia < 0.99 * restarted.inertia_


def test_many_centres_are_seeded_in_batches_as_well_as_one_by_one():
    dataset = Dataset(reference.blobs(8000, 2, 30).repeat(2, axis=0))
    costs = []
    for seed in (seeding.batched_plus_plus, seeding.kmeans_plus_plus):
        picks = seed(dataset, np.empty((0, 2)), 600, np.random.default_rng(0))
        assert len(np.unique(picks, axis=0)) == 600
        costs.append(dataset.errors(picks, dataset.nearest(picks)).sum())
    assert costs[0] != costs[1] == pytest.approx(costs[0], rel=0.1)


@pytest.mark.parametrize("shape", [(3000, 8), (45_000, 2), (45_000, 8)])
def test_the_same_bits_on_any_number_of_cores(monkeypatch, shape):
    points, found = np.random.default_rng(0).normal(size=shape), set()
    for cores in (1, 3):
        monkeypatch.setattr(jit, "cores", lambda cores=cores: cores)
        found.add(ks.fit(points, 6, max_iter=20).centers.tobytes())
    assert len(found) == 1
