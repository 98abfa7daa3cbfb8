import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import kmeans_studio as ks
from tests.engine import reference

POINTS = reference.blobs(400, 3, 6)
EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "as for scikit-learn's own KMeans"
    for kind in ("dense", "sparse")
}


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


@pytest.mark.filterwarnings("ignore:There are fewer distinct")
@parametrize_with_checks([ks.KMeans()], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_default_is_the_search():
    model = ks.KMeans(9, n_init=10, random_state=3).fit(POINTS)
    np.testing.assert_array_equal(model.cluster_centers_, ks.fit(POINTS, 9, seed=3).centers)
    assert model.inertia_ <= KMeans(9, n_init=10, random_state=3).fit(POINTS).inertia_
    assert model.score(POINTS) == pytest.approx(-model.inertia_)
    assert model.get_params() == KMeans(9, n_init=10, random_state=3).get_params()


@pytest.mark.parametrize("init", [POINTS[:5], lambda points, k, random_state: points[:k]])
@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_a_given_start_ends_where_scikit_learn_does(init, kind):
    weights = np.arange(400) % 3 + 1
    theirs = KMeans(5, init=POINTS[:5], tol=0).fit(POINTS, sample_weight=weights)
    ours = ks.KMeans(5, init=init).fit(kind(POINTS), sample_weight=weights)
    np.testing.assert_array_equal(ours.predict(kind(POINTS)), theirs.labels_)
    np.testing.assert_allclose(ours.transform(POINTS), theirs.transform(POINTS), atol=1e-5)


def test_in_a_grid_search_of_a_pipeline():
    frame = pd.DataFrame(POINTS, columns=["a", "b", "c"])
    pipeline = make_pipeline(StandardScaler(), ks.KMeans(init="random", random_state=0))
    grid = GridSearchCV(pipeline.set_output(transform="pandas"), {"kmeans__n_clusters": [2, 3]})
    assert list(grid.fit(frame).transform(frame)) == ["kmeans0", "kmeans1", "kmeans2"]


def test_too_few_distinct_points_still_give_k_centres():
    points = np.eye(2).repeat(3, axis=0)
    with pytest.warns(UserWarning, match="fewer distinct"):
        model = ks.KMeans(4).fit(points)
    assert model.transform(points).shape == (6, 4)
    np.testing.assert_array_equal(model.predict(points), model.labels_)


def test_a_large_sparse_matrix_stays_sparse():
    points = random_array((50_000, 100_000), density=1e-6, format="csr", rng=0)
    assert ks.KMeans(2, random_state=0).fit_predict(points).shape == (50_000,)


def test_only_this_name_needs_scikit_learn():
    done = python(
        "import sys; sys.modules['sklearn'] = None\n"
        "from kmeans_studio import *\n"
        "print(fit([1, 2, 9], 2).labels)\n"
        "from kmeans_studio import KMeans"
    )
    assert done.stdout == "[0 0 1]\n"
    assert 'pip install "kmeans-studio[sklearn]"' in done.stderr


@pytest.mark.parametrize("name", ["KMeans(4, max_iter=3).fit(X).labels_", "fit(X, 4).labels"])
def test_a_fit_in_a_thread_that_outlives_the_main_one(name):
    done = python(
        "import threading, numpy, kmeans_studio as ks\n"
        f"X = numpy.random.default_rng(0).random((300_000, 2)); ks.{name.split('(')[0]}\n"
        f"threading.Thread(target=lambda: (threading.main_thread().join(), print(len(ks.{name}))))"
        ".start()"
    )
    assert (done.stdout, done.stderr) == ("300000\n", "")
