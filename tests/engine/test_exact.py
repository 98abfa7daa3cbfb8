from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import kmeans_studio as ks
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.distinct import MAX_VALUES
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve
from kmeans_studio.engine.snapshot import Stop


def run_cost(values, weights):
    return weights @ (values - np.average(values, weights=weights)) ** 2


@given(
    st.dictionaries(st.integers(-12, 12), st.integers(1, 3), min_size=5, max_size=11),
    st.integers(1, 5),
)
def test_equals_brute_force(counted, k):
    values, weights = np.array(sorted(counted.items()), float).T
    cheapest = min(
        sum(run_cost(values[a:b], weights[a:b]) for a, b in pairwise((0, *cuts, len(values))))
        for cuts in combinations(range(1, len(values)), k - 1)
    )
    result = ks.fit(values[::-1], k, weights=weights[::-1])
    assert (len(result.centers), result.stop) == (k, Stop.OPTIMAL)
    assert result.inertia == pytest.approx(cheapest)


@pytest.mark.parametrize("kind", ["even", "skewed", "far apart"])
def test_equals_the_quadratic_programme_for_every_k(kind):
    rng = np.random.default_rng(0)
    values = {
        "even": np.arange(120.0),
        "skewed": np.sort(rng.lognormal(0, 2, 120)),
        "far apart": np.sort(rng.normal(size=120) + rng.integers(3, size=120) * 1e9),
    }[kind]
    runs = np.full((121, 121), np.inf)
    for a, b in combinations(range(121), 2):
        runs[a, b] = np.var(values[a:b] - values[a]) * (b - a)
    cheapest = runs[0]
    for k in range(2, 120):
        cheapest = (cheapest[:, None] + runs).min(0)
        result = ks.fit(values, k)
        assert len(result.centers) == k
        assert result.inertia == pytest.approx(cheapest[-1], rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_very_many_values_are_binned_and_polished(weighted):
    rng = np.random.default_rng(0)
    n = MAX_VALUES + 50_000
    values = rng.normal(size=n) + rng.choice([0, 12, 1e9, 1e9 + 12], n)
    values[5] = -1e15
    result = ks.fit(values, 5, weights=np.ones(n) if weighted else None)
    np.testing.assert_allclose(result.centers[:, 0], [-1e15, 0, 12, 1e9, 1e9 + 12], 0, 0.02)
    assert result.stop == Stop.CONVERGED
    assert "binned" in result.notes[0]


def test_improve_goes_to_the_optimum_and_keeps_the_order():
    dataset = Dataset([0, 1, 50, 51, 100, 101])
    stuck = np.array([[75.0], [0], [1]])
    assert solve(dataset, Plan(3, stuck)).inertia > 2000
    improved = solve(dataset, Plan(3, stuck, improve=True))
    assert (improved.centers[:, 0].tolist(), improved.stop) == ([100.5, 0.5, 50.5], Stop.OPTIMAL)


@pytest.mark.parametrize(
    ("name", "centers"),
    [
        ("BrainT1Slice", [6.616, 45.625, 97.256, 135.738]),
        ("BrainProtonDensitySlice", [9.719, 80.766, 168.041, 204.851]),
    ],
)
def test_brain_slices(data, name, centers):
    with Image.open(data / "mri/png" / f"{name}.png") as image:
        grey = np.asarray(image.convert("L")).reshape(-1, 1)
    np.testing.assert_allclose(ks.fit(grey, 4).centers[:, 0], centers, atol=5e-4)
