from fractions import Fraction

import numpy as np
import pytest

import kmeans_studio as ks
from tests.engine import reference

STARTS = ["best", "k-means++", "random", "uniform"]


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("init", [*STARTS, "given"])
def test_fewer_distinct_points_than_k(init, d):
    points = np.repeat([[0.1, 7], [0.2, 7], [0.7, 7]], [50, 3, 11], axis=0)[:, :d]
    with pytest.warns(UserWarning, match="fewer distinct points than K = 5.* 3 clusters"):
        result = ks.fit(points, 5, init=np.zeros((5, d)) if init == "given" else init)
    assert sorted(result.centers[:, 0]) == [0.1, 0.2, 0.7]
    np.testing.assert_array_equal(result.centers[result.labels], points)
    assert result.inertia == 0


@pytest.mark.parametrize("d", [1, 2])
def test_twelve_million_float32_values_keep_their_mean(d):
    points = np.full((12_000_000 // d, d), 201, np.float32)
    assert ks.fit(points, 1, init=np.full((1, d), 0.1)).centers.tolist() == [[201] * d]


@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.parametrize("init", ["best", "random"])
@pytest.mark.parametrize(
    ("scale", "offset", "outlier", "dtype"),
    [
        (1, 1.7e9, None, np.float64),
        (1000, 1.7e18, None, np.float64),
        (1, 1e5, None, np.float32),
        (1e-30, 0, None, np.float32),
        (1e36, 0, None, np.float32),
        (1e-120, 0, None, np.float64),
        (1e150, 0, None, np.float64),
        (1, 0, 1e12, np.float64),
        (1, 0, -3e38, np.float32),
        (1, 0, 1e200, np.float64),
    ],
)
def test_labels_and_cost_are_those_of_exact_arithmetic(scale, offset, outlier, dtype, init, d):
    points = (reference.blobs(150, d, 4) * scale + offset).astype(dtype)
    if outlier:
        points[77] = outlier
    result = ks.fit(points, 5, init=init)
    labels, cost = reference.exact_assignment(points, result.centers)
    np.testing.assert_array_equal(result.labels, labels)
    assert result.inertia == pytest.approx(float(cost), rel=1e-12, abs=0)
    for j, center in enumerate(result.centers):
        column = points[labels == j, 0].tolist()
        assert center[0] == float(sum(map(Fraction, column)) / len(column))


@pytest.mark.parametrize("power", [-1000, 900])
@pytest.mark.parametrize("d", [1, 2])
def test_scales_whose_squares_do_not_fit_float64(power, d):
    points = reference.blobs(500, d, 4)
    plain, scaled = ks.fit(points, 4), ks.fit(points * 2.0**power, 4)
    np.testing.assert_array_equal(scaled.labels, plain.labels)
    np.testing.assert_allclose(scaled.centers, plain.centers * 2.0**power, rtol=1e-14)


def test_an_outlier_goes_to_the_centre_on_its_side():
    points = np.array([[0, 0], [1, 0], [1e30, 0], [-1e30, 0]])
    assert ks.fit(points, 2, init=points[:2], max_iter=0).labels.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("d", [1, 2])
def test_points_of_zero_weight_are_labelled_but_never_count(init, d):
    points = np.array([[0.0, 0], [1, 1], [10, 10], [11, 11], [1e6, 1e6]])[:, :d]
    result = ks.fit(points, 2, init=init, weights=[1, 1, 1, 1, 0])
    assert result.centers[:, 0].tolist() == [0.5, 10.5]
    assert result.labels.tolist() == [0, 0, 1, 1, 1]


def test_a_constant_column_changes_nothing():
    points = reference.blobs(400, 2, 3)
    padded = ks.fit(np.c_[points, np.full(400, 1e15 + 0.5)], 3)
    np.testing.assert_array_equal(padded.labels, ks.fit(points, 3).labels)
    assert (padded.centers[:, 2] == 1e15 + 0.5).all()


@pytest.mark.parametrize("init", STARTS)
def test_one_cluster_and_one_for_each_point(init):
    points = reference.blobs(40, 3, 2)
    np.testing.assert_allclose(ks.fit(points, 1, init=init).centers, [points.mean(0)])
    each = ks.fit(points, 40, init=init)
    np.testing.assert_array_equal(each.centers[each.labels], points)
    assert each.inertia == 0


@pytest.mark.parametrize("columns", [1, 3])
def test_any_layout_gives_the_same_and_is_left_unchanged(columns):
    points = reference.blobs(300, columns, 3)
    expected = ks.fit(points.copy(), 3)
    layouts = [
        points,
        np.asfortranarray(points),
        np.repeat(points, 2, axis=1)[:, ::2],
        points[::-1].copy()[::-1],
        points.astype(">f8"),
        np.frombuffer(points.tobytes()).reshape(points.shape),
        np.frombuffer(b"x" + points.tobytes(), offset=1).reshape(points.shape),
    ]
    for layout in layouts:
        before = layout.tobytes(), layout.flags.writeable
        np.testing.assert_array_equal(ks.fit(layout, 3).centers, expected.centers)
        assert (layout.tobytes(), layout.flags.writeable) == before
