"""`ks.cluster` and `ks.load`, against the command line and pandas."""

import datetime
import json
import subprocess
import sys
import warnings
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import kmeans_studio as ks


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    group = np.arange(300) % 3
    frame = pd.DataFrame(
        {
            "customer_id": np.arange(1000, 1300),
            "spend": (random.lognormal(4 + 1.5 * group, 0.2)).round(2),
            "visits": random.poisson(np.array([30, 4, 60])[group]),
            "town": random.choice(["Bath", "York"], 300),
            "joined": pd.Timestamp("2024-01-13") + pd.to_timedelta(np.arange(300), "D"),
        },
        index=random.permutation(300),
    )
    frame.iloc[7, 1] = np.nan
    return frame


def as_polars(frame):
    return pl.DataFrame({name: frame[name].tolist() for name in frame}, nan_to_null=True)


def test_frames_and_paths_give_what_the_command_line_does(people, cli, tmp_path):
    path, out = tmp_path / "people.csv", tmp_path / "out.csv"
    people.to_csv(path, index=False)
    cli("cluster", path, "-k", "auto", "-o", out, "--profiles", tmp_path / "profiles.csv")
    expected = (pd.read_csv(out).cluster.fillna(0) - 1).tolist()
    exact = people.assign(spend=[None if v != v else Decimal(str(v)) for v in people.spend])
    typed = people.convert_dtypes().astype({"town": "category"})
    for given in (
        people,
        as_polars(people),
        as_polars(people).lazy(),
        typed,
        exact,
        path,
        str(path),
    ):
        found = ks.cluster(given)
        assert (found.k, found.columns, found.labels[7]) == (3, ("spend", "visits"), -1)
        assert found.labels.tolist() == expected
    means = pd.read_csv(tmp_path / "profiles.csv")["spend (mean)"][:3].tolist()
    for make in (pd.DataFrame, pl.DataFrame):
        assert list(make(found.profiles)["spend (mean)"]) == pytest.approx(means)


def test_work_saved_from_a_frame_labels_new_rows(people, cli, tmp_path):
    found = ks.cluster(people, 3, names=["a", "b", "c"])
    found.save(tmp_path / "work.kmeans")
    assert [path.name for path in tmp_path.iterdir()] == ["work.kmeans"]
    saved = ks.load(tmp_path / "work.kmeans")
    with warnings.catch_warnings(action="error"):
        assert saved.apply(as_polars(people)[::-1]).labels.tolist() == found.labels[::-1].tolist()
        one = saved.apply(people[["visits", "spend"]][2:3])
    assert (one.labels.tolist(), one.names, one.migration) == (
        [found.labels[2]],
        ("a", "b", "c"),
        None,
    )
    assert [each["rows"] for each in one.profiles].count(0) == 2
    for name, suffix in (("report", "html"), ("workbook", "xlsx")):
        one.export(name, tmp_path / f"one.{suffix}")
    with pytest.warns(UserWarning, match="spend is far higher"):
        assert saved.apply(people.assign(spend=people.spend * 100)).drift == ["spend"]
    people.to_csv(tmp_path / "people.csv", index=False)
    told = json.loads(
        cli("apply", tmp_path / "work.kmeans", tmp_path / "people.csv", "--json").stdout
    )
    assert told["sizes"] == [each["rows"] for each in found.profiles]


def test_a_category_is_known_again_in_another_case(people, tmp_path):
    found = ks.cluster(people, 6, columns=["visits", "town"])
    found.save(tmp_path / "work.kmeans")
    saved = ks.load(tmp_path / "work.kmeans")
    later = saved.apply(
        people.assign(town=people.town.mask(people.index < 99, people.town.str.upper()))
    )
    assert later.labels.tolist() == found.labels.tolist()
    assert "never saw" not in " ".join(later.notes)
    assert "“Ely”" in " ".join(saved.apply(people.replace("York", "Ely")).notes)


def test_a_duration_counts_in_days_and_a_date_gains_no_time(people):
    frame = people.assign(visits=pd.to_timedelta(people.visits, "D"))
    for given in (frame, as_polars(frame)):
        found = ks.cluster(given, 3)
        assert found.centers.tolist() == ks.cluster(people, 3).centers.tolist()
        assert found.table["joined"][0] == "2024-01-13"


def test_a_named_index_says_who_each_row_is_and_is_not_clustered(people, tmp_path):
    frame = people.drop(columns="customer_id").set_axis(pd.Index(people.index**2, name="who"))
    found = ks.cluster(frame, names=["a", "b", "c", "d"])
    assert (found.k, found.columns, found.verdict) == (4, ("spend", "visits"), None)
    found.save(tmp_path / "work.kmeans")
    for each in (found, ks.load(tmp_path / "work.kmeans").apply(frame)):
        each.export("labelled", tmp_path / "out.csv")
        each.export("workbook", tmp_path / "out.xlsx")
        sheet = pd.read_excel(tmp_path / "out.xlsx", "Rows", engine="openpyxl")
        assert pd.read_csv(tmp_path / "out.csv").who.tolist() == frame.index.tolist()
        assert sheet.who.tolist() == frame.index.tolist()
    assert ks.cluster(frame).verdict == "separate"


def test_orders_in_a_frame_become_customers():
    random = np.random.default_rng(0)
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(random.integers(0, 300, 2000), "D")
    lines = pd.DataFrame({"who": random.integers(0, 200, 2000), "day": days, "paid": 9.5})
    for frame in (lines, as_polars(lines)):
        found = ks.cluster(frame, 3, per="who", date="day", amount="paid", as_of="2026-12-01")
        customers = pd.DataFrame(found.table).astype({"who": int}).set_index("who").sort_index()
        last = lines.groupby("who").day.max()
        assert customers.recency.tolist() == (pd.Timestamp("2026-12-01") - last).dt.days.tolist()
        assert len(found.labels) == len(last)


def test_nested_and_long_cells_are_carried_along_as_text(people, tmp_path):
    frame = as_polars(people).with_columns(tags=pl.lit([1, 2]), more=pl.struct("visits"))
    frame = frame.with_columns(remark=pl.lit("Too long to be kept inside a string's own slot"))
    found = ks.cluster(frame, 3)
    found.export("workbook", tmp_path / "out.xlsx")
    assert found.columns == ("spend", "visits")
    assert found.table["tags"][0] == "[1 2]"


def test_the_workbook_has_real_dates(people, tmp_path):
    written = people.assign(joined=people.joined.dt.strftime("%d/%m/%Y"))
    written.to_csv(tmp_path / "people.csv", index=False)
    for given, columns in ((people, None), (tmp_path / "people.csv", ["spend", "joined"])):
        ks.cluster(given, 3, columns=columns).export("workbook", tmp_path / "out.xlsx")
        cells = openpyxl.load_workbook(tmp_path / "out.xlsx")["Rows"]["E"]
        assert [cell.value for cell in cells] == ["joined", *people.joined]
        assert (type(cells[1].value), cells[1].number_format) == (datetime.datetime, "yyyy-mm-dd")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"k": 0}, "whole number"),
        ({"k": 2.5}, "whole number"),
        ({"k": 3, "names": ["a"]}, "3 segments but 1 name"),
        ({"columns": "spent"}, "Is it “spend”"),
        ({"date": "joined"}, "go with per"),
        ({"data": [1, 2, 3]}, "pandas or Polars"),
        ({"data": pd.DataFrame({"a": []})}, "no rows"),
        ({"data": "missing.csv"}, "missing.csv"),
    ],
)
def test_bad_arguments_name_their_cause(people, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ks.cluster(**{"data": people} | arguments)


def test_neither_library_nor_qt_is_imported():
    code = "import sys, kmeans_studio as ks; ks.cluster; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "polars", "PySide6"} & set(loaded)
