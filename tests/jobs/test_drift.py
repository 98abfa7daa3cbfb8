"""When a column counts as far from what was saved."""

import numpy as np
import pytest

from kmeans_studio.jobs.drift import baselines, find_drift

SHAPES = {
    "normal": lambda random, n: random.normal(50, 10, n),
    "skewed": lambda random, n: random.lognormal(6, 1.4, n),
    "mostly zero": lambda random, n: random.exponential(500, n) * (random.random(n) < 0.3),
    "rating": lambda random, n: random.integers(1, 6, n),
    "rare": lambda random, n: random.random(n) < 0.02,
}


def warning(old, new):
    return find_drift(baselines("x", old[:, None]), baselines("x", new[:, None])).get("x", "")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [1, 8, 50, 2000])
def test_chance_is_seldom_called_drift(shape, rows):
    random, draw = np.random.default_rng(0), SHAPES[shape]
    alarms = sum(bool(warning(draw(random, 1000), draw(random, rows))) for _ in range(100))
    assert alarms <= (0 if rows > 50 else 4)


@pytest.mark.parametrize("shape", ["normal", "skewed", "mostly zero", "rating"])
@pytest.mark.parametrize(("factor", "side"), [(100, "higher"), (0.01, "lower"), (3.28, "higher")])
def test_another_unit_is_found(shape, factor, side):
    random, draw = np.random.default_rng(0), SHAPES[shape]
    assert warning(draw(random, 1000), draw(random, 400) * factor)
    assert side in warning(draw(random, 1000), draw(random, 400) * factor**2)


@pytest.mark.parametrize(("factor", "words"), [(3, "varies far more"), (0.3, "varies far less")])
def test_a_spread_alone_is_found(factor, words):
    values = np.random.default_rng(0).normal(size=1000)
    assert words in warning(50 + values, 50 + factor * values)


def test_one_wild_value_is_no_drift():
    values = np.random.default_rng(0).normal(50, 10, 500)
    assert not warning(values, np.append(values, 1e9))
