import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import read_table, table_from_text
from kmeans_studio.files.tables.table import table_from_array
from kmeans_studio.jobs.points.prepare.editing import read_again
from kmeans_studio.jobs.points.problem import prepare
from kmeans_studio.jobs.points.settings import Settings

TEXT = "age,income,town\n20,1000,a\n30,n/a,b\n45,9000,a\n50,400,c\n61,70000,\n33,0,a\n"
COMPLETE = np.array([[20, 1000], [45, 9000], [50, 400], [61, 70000], [33, 0.0]])


def prepared(**settings):
    return prepare(table_from_text(TEXT), Settings(**settings))


def test_tables_are_standardised_and_incomplete_rows_left_out():
    problem = prepared()
    assert (problem.rows.tolist(), problem.incomplete) == ([0, 2, 3, 4, 5], 1)
    np.testing.assert_allclose(problem.dataset.points, StandardScaler().fit_transform(COMPLETE))
    np.testing.assert_allclose(problem.to_original(problem.dataset.points), COMPLETE, atol=1e-9)
    np.testing.assert_array_equal(prepared(scale=False).dataset.points, COMPLETE)


def test_arrays_are_used_as_given():
    problem = prepare(table_from_array(COMPLETE, Origin("points")), Settings())
    assert not problem.standardised
    np.testing.assert_array_equal(problem.dataset.points, COMPLETE)


def test_gaps_can_be_filled_with_the_median_of_the_rows_kept():
    problem = prepared(fill_median=True, left_out=(4,))
    assert problem.values.tolist() == [[20, 1000], [30, 700], [45, 9000], [50, 400], [33, 0]]
    assert (problem.skipped, problem.incomplete) == (1, 0)


def test_a_log_is_undone_for_centres():
    problem = prepared(log=("income",), scale=False)
    np.testing.assert_allclose(problem.dataset.points[:, 1], np.log1p(COMPLETE[:, 1]))
    np.testing.assert_allclose(problem.to_original(problem.from_original(COMPLETE)), COMPLETE)


def test_a_category_weighs_as_one_column():
    problem = prepared(columns=("age", "town"))
    assert problem.columns == ("age", "town=a", "town=b", "town=c")
    assert problem.values[:, 1:].tolist() == pd.get_dummies(list("abaca")).values.tolist()
    variances = np.var(problem.dataset.points, 0)
    assert (variances[0], variances[1:].sum()) == pytest.approx((1, 1))


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_extreme_and_constant_columns_standardise(size):
    points = np.array([[1, 5], [2, 5], [3, 5]]) * size
    problem = prepare(table_from_array(points, Origin("points")), Settings(scale=True))
    np.testing.assert_allclose(
        problem.dataset.points, [[-(1.5**0.5), 0], [0, 0], [1.5**0.5, 0]], atol=1e-12
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"columns": ("incom",)}, "no column “incom”. Is it “income”"),
        ({"columns": ()}, "No column is ticked"),
        ({"left_out": tuple(range(6))}, "Every row is left out"),
        ({"left_out": (0, 2, 3, 4, 5)}, "most often in income"),
    ],
)
def test_settings_that_leave_nothing_to_cluster(settings, cause):
    with pytest.raises(InputError, match=cause):
        prepared(**settings)


def test_rows_left_out_follow_another_reading():
    settings = Settings(columns=("age",), left_out=(2,))
    table, carried = read_again(table_from_text(TEXT), settings, ReadOptions(header_rows=0))
    assert (table.cells(carried.left_out), carried.columns) == ([("45", "9000", "a")], None)


def test_air_quality_by_default(data):
    problem = prepare(read_table(data / "tables/messy/AirQualityUCI.csv"), Settings())
    assert (problem.values.shape, problem.skipped) == ((6941, 12), 2416)
    assert "-200" in problem.notes[0]
