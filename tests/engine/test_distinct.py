import numpy as np
import pytest

from kmeans_studio.engine.distinct import MAX_VALUES, distinct


def check(rows):
    found = distinct(rows)
    numbers = found.spread(np.arange(len(found.points), dtype=np.int32))
    np.testing.assert_array_equal(found.points[numbers], rows.reshape(len(rows), -1))
    np.testing.assert_array_equal(found.counts, np.bincount(numbers))
    assert len(np.unique(found.points, axis=0)) == len(found.points)
    return found


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("n", [1, 200_001])
def test_colours(channels, n):
    rng = np.random.default_rng(0)
    colours = rng.integers(0, 256, (20_000, channels), np.uint8)
    colours[:2] = [[0], [255]]
    check(colours[(rng.zipf(1.2, n) - 1) % len(colours)])


@pytest.mark.parametrize("dtype", [">i2", np.float32, np.float64])
def test_values_come_in_ascending_order(dtype):
    values = np.random.default_rng(0).normal(0, 900, 150_000).round().astype(dtype)
    np.testing.assert_array_equal(check(values).points[:, 0], np.unique(values))


def test_both_zeros_are_one_value_and_nan_is_last():
    found = distinct(np.array([np.nan, 0.0, -0.0, -1, -np.nan]))
    np.testing.assert_array_equal(found.points[:, 0], [-1, 0, np.nan])
    assert found.counts.tolist() == [1, 2, 2]


def test_too_many_values_are_left_in_place():
    values = np.arange(MAX_VALUES + 1, dtype=np.float32)
    found = distinct(values)
    assert found.counts is None
    assert np.shares_memory(found.points, values)
