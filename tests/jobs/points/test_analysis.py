"""The sweep, and the row table's contents."""

import json

import numpy as np
import pandas as pd
import pytest

from kmeans_studio import progress
from kmeans_studio.engine.run import solve
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.read import read_table
from kmeans_studio.jobs.points.analysis.row_filter import matching
from kmeans_studio.jobs.points.analysis.rows import DISTANCE, LEADING, arrange, measure_rows
from kmeans_studio.jobs.points.analysis.sweep import sweep_k
from kmeans_studio.jobs.points.problem import prepare
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.recipe import Run


@pytest.fixture
def people():
    """The rich and the poor, with gaps."""
    random = np.random.default_rng(0)
    rich = np.arange(200) % 2
    frame = pd.DataFrame(
        {
            "Income (k$)": (random.normal(30, 4, 200) + 60 * rich).round(2),
            "spending": (random.normal(70, 5, 200) - 40 * rich).round(2),
            "height": random.normal(170, 9, 200).round(1),
            "town": np.where(rich, random.choice(["Bath", "=Ely"], 200), "york"),
        }
    )
    frame.loc[3, "spending"] = frame.loc[8, "height"] = frame.loc[5, "town"] = None
    return frame


@pytest.fixture
def problem_of(tmp_path):
    def make(frame, **settings):
        frame.to_csv(tmp_path / "table.csv", index=False)
        table = read_table(tmp_path / "table.csv", Settings().reading)
        return prepare(table, Settings(**settings))

    return make


@pytest.fixture
def fitted(people, problem_of):
    problem = problem_of(people, columns=("Income (k$)", "spending"), left_out=(0,))
    return problem, solve(problem.dataset, problem.plan(Run(2)))


@pytest.mark.parametrize("scale", ["--scale", "--no-scale"])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_auto_finds_five_segments_in_the_mall(cli, data, scale, seed):
    words = ["cluster", data / "tables/clean/Mall_Customers.csv", scale, "--seed", seed, "--json"]
    words += ["--columns", "Annual_Income,Spending_Score"]
    auto = json.loads(cli(*words, "-k", "auto", "--max-k", 25).stdout)
    assert auto == auto | json.loads(cli(*words, "-k", 5).stdout) | {"structure": True}


def test_a_ticked_category_beside_noise_is_no_structure(problem_of):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(3000, 2)), columns=["a", "b"])
    frame.insert(1, "town", random.choice(list("xyz"), 3000))
    assert not sweep_k(problem_of(frame, columns=("a", "town", "b")), Run(3))[0].structure
    alone, _ = sweep_k(problem_of(frame, columns=("town",)), Run(3))
    assert (alone.k, alone.ks) == (3, range(2, 4))


@pytest.mark.parametrize("rows", [3, 4, 5, 9])
def test_a_tiny_table_sweeps_as_far_as_it_can(people, problem_of, rows):
    sweep, _ = sweep_k(
        problem_of(people[10 : 10 + rows], columns=("Income (k$)", "spending")), Run(3)
    )
    assert sweep.ks == range(2, rows)
    assert sweep.k == 2


@pytest.mark.parametrize(("values", "cause"), [([1.5, 2.5], "3 rows"), ([1.5] * 9, "the same")])
def test_a_sweep_with_nothing_to_choose_says_why(problem_of, values, cause):
    with pytest.raises(InputError, match=cause):
        sweep_k(problem_of(pd.DataFrame({"a": values}), columns=("a",)), Run(3))


def test_a_sweep_reports_progress(fitted):
    fractions = []
    with progress.listening(lambda doing, fraction: doing and fractions.append(fraction)):
        sweep_k(fitted[0], Run(3), 6)
    assert len(fractions) == 7
    assert fractions == sorted(fractions)


@pytest.mark.parametrize(
    ("query", "twin"),
    [
        ("income > 91.5", "`Income (k$)` > 91.5"),
        ("TOWN = bath; height<=165,5", "town == 'Bath' and height <= 165.5"),
        ("town != york", "town != 'york'"),
        ("town = =Ely", "town == '=Ely'"),
        ("height =", "height.isna()"),
        ("YOR", "town == 'york'"),
        ("row >= 199", "index >= 198"),
    ],
)
def test_filters_match_those_of_pandas(people, fitted, query, twin):
    found = matching(measure_rows(*fitted), query, np.ones(200, bool))
    assert np.flatnonzero(found).tolist() == people.query(twin).index.tolist()


@pytest.mark.parametrize("descending", [False, True])
def test_rows_sort_with_blanks_last(people, fitted, descending):
    rows = measure_rows(*fitted)
    points = people.drop([0, 3]).iloc[:, :2]
    points = (points - points.mean()) / points.std(ddof=0)
    offsets = points - points.groupby(fitted[1].labels).transform("mean")
    distances = ((offsets**2).sum(axis=1) ** 0.5).reindex(people.index)
    assert rows.distances == pytest.approx(distances.to_numpy(), nan_ok=True)
    for column, keys in ((DISTANCE, distances), (len(LEADING) + 3, people.town.str.lower())):
        expected = keys.sort_values(ascending=not descending, kind="stable").index.tolist()
        assert arrange(rows, np.ones(200, bool), column, descending=descending).tolist() == expected


def test_a_ticked_category_does_not_hide_real_clusters(cli, data):
    words = ["cluster", data / "tables/clean/Mall_Customers.csv", "-k", "auto", "--json"]
    result = cli(*words, "--columns", "Genre,Annual_Income,Spending_Score")
    assert json.loads(result.stdout)["structure"]
