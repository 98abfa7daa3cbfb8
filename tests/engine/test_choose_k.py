import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import silhouette_score

from kmeans_studio.engine.choose_k.choice import choose
from kmeans_studio.engine.choose_k.silhouette import silhouettes
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve


def standard(points):
    return (points - points.mean(0)) / points.std(0)


def judge(points, max_k=10, categories=()):
    dataset = Dataset(points)
    fits = [solve(dataset, Plan(k)).centers for k in range(2, max_k + 1)]
    choice = choose(dataset.points, fits, categories)
    return None if choice.verdict == "continuum" else choice.ranking[0] + 2


def blobs(random, sizes, dimensions=2):
    angles = np.arange(len(sizes)) * 2 * np.pi / len(sizes)
    centers = np.zeros((len(sizes), dimensions))
    centers[:, :2] = 9 * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.repeat(centers, sizes, 0) + random.normal(size=(sum(sizes), dimensions))


@given(st.integers(0, 99), st.integers(8, 300), st.integers(1, 5))
def test_silhouettes_equal_scikit_learns(seed, rows, dimensions):
    random = np.random.default_rng(seed)
    points = random.integers(0, 9, (rows, dimensions)).astype(float)
    # Clusters of one, and numbers that no point has.
    labelings = [np.r_[0, 3, 9, random.integers(0, k, rows - 3) * 3] for k in (2, 3)]
    expected = [silhouette_score(points, labels) for labels in labelings]
    assert silhouettes(points, labelings) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("scale", [np.asarray, standard])
@pytest.mark.parametrize(("name", "k"), [("s1", 15), ("s3", 15), ("a1", 20), ("unbalance", 8)])
def test_benchmark_sets_get_their_true_k(data, name, k, scale):
    assert judge(scale(np.loadtxt(data / "clusters" / f"{name}.data.gz")), 25) == k


CLOUDS = {
    "uniform": lambda random, shape: random.uniform(size=shape),
    "gaussian": lambda random, shape: (
        random.normal(size=shape) @ random.normal(size=[shape[1]] * 2)
    ),
    "log-normal": lambda random, shape: random.lognormal(size=shape),
    "heavy-tailed": lambda random, shape: random.standard_t(2, shape),
    "ratings": lambda random, shape: random.integers(1, 6, shape).astype(float),
    "flags": lambda random, shape: random.integers(0, 2, (shape[0], shape[1] + 1)).astype(float),
    "copied": lambda random, shape: np.repeat(random.uniform(size=(60, shape[1])), 8, 0),
}


@pytest.mark.parametrize("dimensions", [2, 3, 6, 10])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_cloud_has_no_structure(cloud, dimensions):
    points = CLOUDS[cloud](np.random.default_rng(dimensions), (500, dimensions))
    assert judge(points) is None
    assert judge(standard(points)) is None


def test_a_category_beside_noise_is_no_structure_and_hides_none():
    random = np.random.default_rng(0)
    category = np.eye(3)[random.integers(0, 3, 900)] * 1.22
    assert judge(np.c_[random.normal(size=(900, 2)), category], 10, [slice(2, 5)]) is None
    assert judge(np.c_[blobs(random, [300] * 3), category], 10, [slice(2, 5)]) == 3


@pytest.mark.parametrize("sizes", [(4, 4), (6, 6, 6), (900, 40, 40), (60,) * 7])
@pytest.mark.parametrize("dimensions", [2, 8])
def test_blobs_are_counted(sizes, dimensions):
    points = blobs(np.random.default_rng(1), sizes, dimensions)
    assert judge(points, min(10, len(points) - 1)) == len(sizes)


def test_a_far_outlier_is_not_the_whole_answer():
    points = np.r_[blobs(np.random.default_rng(0), [80] * 3), [[300, 300]]]
    assert judge(points) == 4


def test_a_few_repeated_points_are_the_clusters():
    assert judge(np.repeat([[0.0, 0], [0, 1], [1, 0]], 30, 0), 3) == 3


@pytest.mark.parametrize(("factor", "shift"), [(1e-120, 0), (1e120, 0), (1, 1.7e12)])
def test_units_do_not_matter(factor, shift):
    assert judge(blobs(np.random.default_rng(0), [50] * 4) * factor + shift) == 4
