import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import kmeans_studio as ks
from tests.engine import reference

POINTS = reference.blobs(400, 2, 4)


def test_the_course_exercise(data):
    points = loadmat(data / "course/ex7data2.mat")["X"]
    steps = list(ks.iterate(points, 3, init=[(3, 3), (6, 2), (8, 5)]))
    assert [step.iteration for step in steps] == list(range(len(steps)))
    assert steps[0].labels[:3].tolist() == [0, 2, 1]
    first = [(2.428301, 3.157924), (5.813503, 2.633656), (7.119387, 3.616684)]
    last = [(1.953995, 5.025570), (3.043671, 1.015410), (6.033667, 3.000525)]
    np.testing.assert_allclose(steps[1].centers, first, atol=5e-7)
    np.testing.assert_allclose(steps[-1].centers, last, atol=5e-7)
    assert steps[-1].inertia == pytest.approx(266.6585, abs=5e-5)


@pytest.mark.parametrize("init", ["best", "random"])
@pytest.mark.parametrize("points", [POINTS, POINTS[:, 0], (POINTS * 5 + 99).astype(np.uint8)])
def test_iterate_ends_with_the_answer_of_fit(points, init):
    result = ks.fit(points, 4, init=init, seed=5, restarts=2)
    *_, last = ks.iterate(points, 4, init=init, seed=5, restarts=2)
    np.testing.assert_array_equal(last.centers, result.centers)
    np.testing.assert_array_equal(last.labels, result.labels)
    assert (last.inertia, last.iteration) == (result.inertia, result.iterations)


def test_labels_stay_right_when_read_after_the_array_is_reused():
    points = POINTS.copy()
    steps = list(ks.iterate(points, 4, init="random"))
    points[:] = 0
    for step in steps:
        np.testing.assert_array_equal(step.labels, reference.gaps(POINTS, step.centers).argmin(1))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pixels_give_the_answer_of_plain_lloyd(channels):
    pixels = (reference.blobs(5000, channels, 5, spread=2) * 3 + 120).astype(np.uint8)
    start = ks.fit(pixels, 5, init="random", max_iter=0).centers
    centers, labels, cost = reference.lloyd(pixels, start, 10)
    result = ks.fit(pixels, 5, init=start, max_iter=10)
    np.testing.assert_array_equal(result.centers, centers)
    np.testing.assert_array_equal(result.labels, labels)
    assert result.inertia == pytest.approx(cost)


@pytest.mark.parametrize(
    "points",
    [
        [[0, 0], [0, 1], [9, 0], [9, 1]],
        [1, 2, 8, 9],
        [False, False, True, True],
        np.float16([1, 2, 8, 9]),
        np.longdouble([1, 2, 8, 9]),
        np.uint64([1, 2, 2**63, 2**63]),
        pd.DataFrame({"a": pd.array([1, 2, 8, 9], "Int64"), "b": [0.5, 0, 0, 1]}),
    ],
)
def test_takes_any_array_like_of_numbers(points):
    assert ks.fit(points, np.int64(2)).labels.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("call", [ks.fit, ks.iterate])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"points": [[0, 1], [2, 3], [4, np.nan]]}, "NaN in row 2"),
        ({"points": [9, -np.inf, 3, 3]}, "infinity in row 1"),
        ({"points": np.empty((0, 2))}, "no rows"),
        ({"points": []}, "no rows"),
        ({"points": np.empty((3, 0))}, "no columns"),
        ({"points": np.zeros((4, 4, 3))}, r"shape \(n, d\)"),
        ({"points": [[1, 2], [3]]}, "one length"),
        ({"points": [["a", "b"]]}, "real numbers"),
        ({"points": [1j, 2]}, "real numbers"),
        ({"points": np.ma.masked_equal([1, 2, 3], 2)}, "masked"),
        ({"k": 0}, "K must be .* at least 1"),
        ({"k": 2.5}, "K must be a whole number"),
        ({"k": 10**6}, "limit is 10,000"),
        ({"init": "kmeans"}, "no start called 'kmeans'"),
        ({"init": [[0, 0]]}, "start has 1"),
        ({"init": [[0], [1]]}, r"shape \(k, 2\)"),
        ({"init": [[0, 0], [np.nan, 0]]}, "starting centres contain NaN in row 1"),
        ({"weights": [1, 2]}, "each of 400 rows"),
        ({"weights": np.zeros(400)}, "all zero"),
        ({"weights": 6.0 - np.arange(400)}, "row 7 .* negative"),
        ({"weights": np.full(400, np.inf)}, "weights contain infinity"),
        ({"max_iter": -1}, "max_iter"),
        ({"seed": None}, "seed"),
        ({"restarts": 0}, "restarts"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(call, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        call(**{"points": POINTS, "k": 2} | arguments)


def test_fitting_imports_no_qt():
    script = "import sys, kmeans_studio as ks; ks.fit([[0, 1], [2, 3]], 1); print(*sys.modules)"
    assert b"PySide6" not in subprocess.check_output([sys.executable, "-c", script])
