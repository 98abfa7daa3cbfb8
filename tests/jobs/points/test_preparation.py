"""The automatic steps, and the advice that follows from them."""

import json

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from kmeans_studio.files.tables.read import read_table, table_from_text
from kmeans_studio.jobs.points.analysis.sweep import Sweep, stability
from kmeans_studio.jobs.points.clustering import cluster_table
from kmeans_studio.jobs.points.problem import prepare
from kmeans_studio.jobs.points.scatter.projection import project
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.recipe import Run


def as_table(frame):
    return table_from_text(frame.to_csv(index=False))


def auto(frame, seed=0, **settings):
    return cluster_table(as_table(frame), Settings(**settings), Run(3, seed=seed), auto=True)


@pytest.fixture
def command(cli):
    return lambda *words: json.loads(cli("cluster", *words, "--json").stdout)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def untidy(random):
    """Three groups in turn, with a skewed column, a slip in row 5 and an unrelated column."""
    group = np.arange(300) % 3
    frame = pd.DataFrame(
        {
            "spend": np.exp(3 + 2 * group + random.normal(0, 0.35, 300)),
            "age": np.array([45, 25, 65])[group] + random.normal(0, 3, 300),
            "shoe": random.integers(36, 47, 300),
        }
    )
    frame.loc[4, "age"] *= 100
    return frame.round(2)


def test_an_untidy_table_gives_its_groups(untidy):
    found = auto(untidy)
    assert (found.problem.columns, found.sweep.verdict) == (("spend", "age"), "separate")
    assert np.flatnonzero(found.problem.outliers).tolist() == [4]
    assert found.problem.values[4, 1] == untidy.age[4]
    assert project(found.problem).y[4] == untidy.age.drop(4).max()
    assert adjusted_rand_score(np.arange(300) % 3, found.snapshot.labels) > 0.98


@pytest.mark.parametrize(
    ("words", "logged"),
    [(["--raw"], False), (["--log", "spend"], True), (["--init", "20,45,40;900,65,40"], False)],
)
def test_columns_can_be_taken_as_they_are(command, untidy, tmp_path, words, logged):
    untidy.to_csv(tmp_path / "t.csv", index=False)
    found = command(tmp_path / "t.csv", "-k", 2, *words, "-o", tmp_path / "out.csv")
    points = pd.DataFrame(scale(untidy.assign(spend=np.log1p(untidy.spend)) if logged else untidy))
    means = points.groupby(pd.read_csv(tmp_path / "out.csv").cluster).transform("mean")
    assert found["inertia"] == pytest.approx(((points - means) ** 2).sum().sum())
    assert found["outliers"] == 0


def test_unscaled_or_chosen_columns_are_obeyed(untidy):
    unscaled = prepare(as_table(untidy), Settings(scale=False))
    np.testing.assert_array_equal(unscaled.dataset.points, untidy)
    assert prepare(as_table(untidy), Settings(columns=("age", "shoe"))).columns == ("age", "shoe")


@pytest.mark.parametrize("shape", [np.exp, lambda z: 1000 - np.exp(z), lambda z: np.exp(z) - 2])
def test_a_tail_is_evened_out_and_the_log_undone(random, shape):
    values = shape(random.normal(size=500)).round(4)
    problem = prepare(as_table(pd.DataFrame({"v": values})), Settings())
    assert abs(skew(problem.dataset.points[:, 0])) < 0.3
    np.testing.assert_allclose(problem.to_original(problem.dataset.points)[:, 0], values, atol=1e-9)


def test_a_clean_table_is_only_standardised(random):
    frame = pd.DataFrame(random.normal(size=(2000, 1)) + random.normal(size=(2000, 3))).round(3)
    frame["rating"] = np.digitize(frame[0], [-3.4, -3, -2.6, 0]) + 1
    problem = prepare(as_table(frame.add_prefix("m")), Settings())
    np.testing.assert_allclose(problem.dataset.points, scale(frame), atol=1e-9)


def test_where_every_column_is_unrelated_all_stay(random):
    found = auto(pd.DataFrame(random.uniform(size=(400, 5))).add_prefix("m"))
    assert (len(found.problem.columns), found.sweep.verdict) == (5, "continuum")


def sometimes(random, shares, amounts):
    return pd.DataFrame(amounts * (random.random(amounts.shape) < shares)).add_prefix("m").round(2)


@pytest.mark.parametrize("shape", [(150, 2), (400, 3), (1500, 6)])
@pytest.mark.parametrize("amount", ["lognormal", "poisson", "chisquare"])
def test_independent_columns_that_are_often_zero_are_no_groups(random, shape, amount):
    found = auto(sometimes(random, 0.5, getattr(random, amount)(4, size=shape)))
    assert (len(found.problem.columns), found.sweep.verdict) == (shape[1], "continuum")


def test_zeros_that_go_together_are_groups(random):
    group = np.arange(900) % 3
    shares = np.where(np.arange(6) % 3 == group[:, None], 0.95, 0.1)
    found = auto(sometimes(random, shares, random.lognormal(3, 0.7, shares.shape)))
    assert found.sweep.structure
    assert adjusted_rand_score(group, found.snapshot.labels) > 0.85


def test_neither_zeros_nor_a_copy_make_a_column_related(untidy, random):
    refunds = sometimes(random, 0.5, random.gamma(5, 20, (300, 1))).m0
    frame = untidy.assign(foot=untidy.shoe * 2 / 3, refunds=refunds)
    assert prepare(as_table(frame), Settings()).columns == ("spend", "age")


def test_two_groups_in_many_columns_are_groups(random):
    points = random.normal(size=(1000, 20)) + (np.arange(1000) % 2)[:, None]
    sweep = auto(pd.DataFrame(points).add_prefix("m")).sweep
    assert (sweep.k, sweep.structure) == (2, True)


def test_every_k_is_adopted_as_it_was_scored_whatever_the_seed(random):
    found = auto(pd.DataFrame(random.uniform(size=(400, 9))).add_prefix("m"), seed=5)
    assert found.run.seed == 5
    for k in found.sweep.ks:
        fit = cluster_table(found.problem.source, Settings(), found.sweep.adopt(k)).snapshot
        assert fit.inertia == found.sweep.costs[k - 1]


def test_a_small_tight_group_is_kept_and_slips_or_codes_are_not(random):
    frame = pd.DataFrame(random.normal(100, 10, (1000, 1)) + random.normal(0, 10, (1000, 2)))
    frame = frame.add_prefix("m").round(2)
    group, slips, codes = frame.copy(), frame.copy(), frame.copy()
    group.iloc[:15] = random.normal(5000, 300, (15, 2)).round(2)
    slips.iloc[:15, 0] *= 100
    codes.iloc[:15, 0] = 4242
    counts = [prepare(as_table(each), Settings()).outliers.sum() for each in (group, slips, codes)]
    assert counts == [0, 15, 15]


@pytest.mark.parametrize("words", [(0, 1), ("No", "yes")])
def test_yes_no_columns_count_when_they_are_the_substance(cli, command, random, tmp_path, words):
    group = np.arange(300) % 3
    answers = random.random((300, 15)) < np.where(np.arange(15) // 5 == group[:, None], 0.9, 0.1)
    frame = pd.DataFrame(np.array(words)[answers.astype(int)]).add_prefix("has")
    frame["visits"] = random.poisson(3 + group)
    path, work, out = (tmp_path / name for name in ("t.csv", "w.kmeans", "out.csv"))
    frame.to_csv(path, index=False)
    found = command(path, "-k", "auto", "--save", work)
    assert (found["columns"], found["k"], found["structure"]) == (list(frame), 3, True)
    cli("apply", work, path, "-o", out)
    assert adjusted_rand_score(group, pd.read_csv(out).cluster) > 0.95
    few = pd.DataFrame(random.normal(size=(300, 4))).add_prefix("m").join(frame.iloc[:, :3])
    assert prepare(as_table(few), Settings()).columns == ("m0", "m1", "m2", "m3")


def test_apply_replays_the_steps(cli, command, untidy, tmp_path):
    first, later, work = (tmp_path / name for name in ("t.csv", "later.csv", "w.kmeans"))
    untidy.to_csv(first, index=False)
    command(first, "--save", work, "-o", tmp_path / "a.csv")
    untidy[:9].drop(columns="shoe").to_csv(later, index=False)
    cli("apply", work, later, "-o", tmp_path / "b.csv")
    before, after = (pd.read_csv(tmp_path / name).cluster for name in ("a.csv", "b.csv"))
    assert after.tolist() == before[:9].tolist()


def test_the_advice_ignores_the_seed_agrees_with_the_curves_and_can_be_saved(random):
    frame = pd.DataFrame(random.uniform(size=(300, 3))).add_prefix("m")
    first, *others = (auto(frame, seed).sweep for seed in range(3))
    assert {(each.k, each.runners_up) for each in others} == {(first.k, first.runners_up)}
    assert len({first.k, *first.runners_up}) == 3
    above = np.greater(first.silhouettes, first.references)
    assert above[first.k - 2] or not above.any()
    assert msgspec.json.decode(msgspec.json.encode(first), type=Sweep) == first


@pytest.mark.parametrize("k", [3, 5])
def test_stability_is_that_of_a_bootstrap_with_scikit_learn(untidy, random, k):
    found = cluster_table(as_table(untidy), Settings(), Run(k))
    points, labels, overlaps = found.problem.dataset.points, found.snapshot.labels, []
    for seed in range(30):
        rows = random.choice(300, 300)
        refit = KMeans(k, n_init=5, random_state=seed).fit_predict(points[rows])
        old = [set(rows[labels[rows] == at]) for at in range(k)]
        new = [set(rows[refit == at]) for at in range(k)]
        overlaps.append([max(len(a & b) / len(a | b) for b in new) for a in old])
    assert stability(found.problem, found.snapshot) == pytest.approx(np.mean(overlaps, 0), abs=0.15)


@pytest.mark.parametrize(
    ("name", "columns", "outliers", "verdict"),
    [
        ("cases/typo.csv", 1, 1, "separate"),
        ("cases/refused_codes.csv", 2, 3, "separate"),
        ("cases/unrelated_age.csv", 1, 0, "separate"),
        ("cases/stray_rating.csv", 2, 0, "separate"),
        ("cases/survey_export.csv", 6, 0, "separate"),
        ("cases/headerless_id.csv", 6, 0, "separate"),
        ("cases/touching_groups.csv", 6, 0, "overlapping"),
        ("groups/seeds.csv", 7, 0, "overlapping"),
    ],
)
def test_cases_with_three_groups(command, data, name, columns, outliers, verdict):
    found = command(data / name, "-k", "auto")
    assert (found["k"], len(found["columns"]), found["outliers"]) == (3, columns, outliers)
    assert (found["verdict"], found["structure"]) == (verdict, True)
    assert min(found["sizes"]) > 0.3 * found["rows_used"]
    assert min(found["stability"]) > 0.85


def test_unbalance_keeps_its_eight(data):
    frame = pd.DataFrame(np.loadtxt(data / "clusters/unbalance.data.gz"), columns=["x", "y"])
    truth = np.loadtxt(data / "clusters/unbalance.labels0.gz")
    found = auto(frame)
    assert found.sweep.k == 8
    assert adjusted_rand_score(truth, found.snapshot.labels) > 0.999


def test_no_handful_of_cardholders_claims_a_segment(command, data):
    assert min(command(data / "tables/business/credit_cards.csv", "-k", 10)["sizes"]) > 200


def test_an_unstable_k_is_passed_over(data):
    table = read_table(data / "tables/business/credit_cards.csv")
    sweep = cluster_table(table, Settings(), Run(3), auto=True).sweep
    assert (sweep.k > 2, min(sweep.stability) >= 0.6, sweep.smallest > 0.05) == (True, True, True)
    assert "less stable: K = 7" in sweep.reason


def test_mcdonalds_is_clustered_on_its_questions(data):
    path = data / "tables/business/mcdonalds.csv"
    assert prepare(read_table(path), Settings()).columns[:11] == tuple(pd.read_csv(path))[:11]
