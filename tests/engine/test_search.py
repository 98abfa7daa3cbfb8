import numpy as np
import pytest

import kmeans_studio as ks
from benchmarks import franti
from kmeans_studio.engine.dataset import Dataset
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
