import json

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    group = np.arange(90) % 3
    return pd.DataFrame(
        {
            "id": np.arange(90),
            "age": (np.array([25, 45, 65])[group] + random.normal(0, 2, 90)).round(1),
            "income, net": (np.array([9e4, 2e4, 6e4])[group] + random.normal(0, 3e3, 90)).round(),
            "town": np.array(["Oslo", "Rome", "Lima"])[group],
        }
    )


@pytest.fixture
def table(frame, tmp_path):
    frame.to_csv(tmp_path / "people.csv", index=False)
    return tmp_path / "people.csv"


def fields(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_course_exercise(cli, data):
    start = ("cluster", data / "course/ex7data2.mat", "-k", 3, "--init", "3,3;6,2;8,5", "--json")
    once, end = fields(cli(*start, "--max-iter", 1)), fields(cli(*start))
    first = [(2.428301, 3.157924), (5.813503, 2.633656), (7.119387, 3.616684)]
    last = [(1.953995, 5.025570), (3.043671, 1.015410), (6.033667, 3.000525)]
    np.testing.assert_allclose(once["centers"], first, atol=1e-6)
    np.testing.assert_allclose(end["centers"], last, atol=1e-6)
    assert (once["iterations"], end["inertia"]) == (1, pytest.approx(266.6585, abs=1e-4))


def test_it_agrees_with_scikit_learn_on_standardised_columns(cli, frame, table, tmp_path):
    frame.loc[4, "age"] = np.nan
    frame.to_csv(table, index=False)
    complete = frame[["age", "income, net"]].dropna().to_numpy()
    scaler, start = StandardScaler().fit(complete), [[60, 50000], [30, 80000]]
    peer = KMeans(2, init=scaler.transform(start), tol=0).fit(scaler.transform(complete))
    out = tmp_path / "out.csv"
    found = fields(cli("cluster", table, "--init", "60,50000;30,80000", "-o", out, "--json"))
    np.testing.assert_allclose(
        found.pop("centers"), scaler.inverse_transform(peer.cluster_centers_)
    )
    assert found.pop("iterations") >= 1
    assert found == {
        "k": 2,
        "columns": ["age", "income, net"],
        "sizes": np.bincount(peer.labels_).tolist(),
        "inertia": pytest.approx(peer.inertia_),
        "rows_used": 89,
        "rows_skipped": 1,
        "outliers": 0,
        "outlier_rows": [],
    }
    labelled = pd.read_csv(out)
    pd.testing.assert_frame_equal(labelled.iloc[:, :-1], frame)
    np.testing.assert_array_equal(labelled["cluster"], np.insert(peer.labels_ + 1.0, 4, np.nan))


def test_columns_may_hold_commas_and_differ_in_case(cli, table):
    found = fields(cli("cluster", table, "--columns", "income, net,AGE, town", "--json"))
    assert found["columns"] == ["income, net", "age", "town=Lima", "town=Oslo", "town=Rome"]
    assert [np.argmax(center[2:]) for center in found["centers"]] == [2, 0, 1]


def test_auto_chooses_k_and_writes_every_output(cli, table, tmp_path):
    outputs = {"--report": tmp_path / "r.html", "--profiles": tmp_path / "p.csv"}
    words = [word for pair in outputs.items() for word in pair]
    found = fields(cli("cluster", table, "-k", "auto", "--max-k", 6, "--json", *words))
    assert (found["k"], found["structure"], found["sizes"]) == (3, True, [30, 30, 30])
    assert all("income, net" in path.read_text("utf-8") for path in outputs.values())


def test_the_plain_output_says_what_was_done(cli, frame, table):
    result = cli("cluster", table, "--restarts", 3, "--init", "random", "--seed", 5)
    assert f"{frame['age'][::3].mean():.6f}" in result.stdout.splitlines()[1]
    assert "id (identifier), town (category)" in result.stderr
    assert "standardised" in result.stderr


def test_the_reading_can_be_overruled(cli, tmp_path):
    path = tmp_path / "odd.txt"
    path.write_bytes("5:6\nżar:2020\n1.000:1\n3.000:0\n5.000:4\n".encode("cp1250"))
    reading = ("--separator", ":", "--encoding", "cp1250", "--decimal", ",", "--missing", "0")
    layout = ("--skip-rows", 1, "--header-rows", 1, "--fill-median", "--no-scale")
    found = fields(cli("cluster", path, "-k", 1, "--json", *reading, *layout))
    assert (found["columns"], found["centers"]) == (["żar", "2020"], [[3000, 2.5]])


def test_nothing_is_replaced_without_force_and_an_input_never(cli, table, tmp_path):
    out, before = tmp_path / "out.csv", table.read_bytes()
    out.write_text("mine")
    refused = cli("cluster", table, "-o", out)
    assert (refused.exit_code, out.read_text()) == (1, "mine")
    assert "--force" in refused.stderr
    assert cli("cluster", table, "-o", out, "--force").exit_code == 0
    assert out.read_text().startswith("id,")
    for option in ("-o", "--report", "--save", "--profiles"):
        assert cli("cluster", table, option, table, "--force").exit_code == 1
    assert table.read_bytes() == before


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (("-k", "0"), 2, "whole number"),
        (("-k", "many"), 2, "whole number"),
        (("-k", "auto", "--init", "1,1;2,2"), 2, "own starts"),
        (("--separator", "::"), 2, "one character"),
        (("--columns", "height"), 1, "no column “height”"),
        (("--log", "height"), 1, "no column “height”"),
        (("--init", "1;2"), 1, "needs 2 numbers"),
    ],
)
def test_mistakes_get_a_message(cli, table, words, status, cause):
    result = cli("cluster", table, "--json", *words)
    assert (result.exit_code, result.stdout) == (status, "")
    assert cause in result.stderr


def test_saved_work_applies_to_next_months_file(cli, frame, table, tmp_path):
    work, later, out = tmp_path / "w.kmeans", tmp_path / "later.csv", tmp_path / "out.csv"
    options = ("--columns", "age,income, net,town", "--log", "income, net")
    fields(cli("cluster", table, *options, "--save", work, "--json"))
    # Only the oldest: scaling them afresh would scatter them over all three clusters.
    oldest = frame[2::3].rename(columns={"age": "Age"}).iloc[:, ::-1].reset_index(drop=True)
    oldest.loc[0, "Age"], oldest.loc[1, "town"] = np.nan, "Kyiv"
    oldest.to_csv(later, sep=";", decimal=",", index=False)
    result = cli("apply", work, later, "-o", out, "--json")
    assert (fields(result)["sizes"], fields(result)["rows_skipped"]) == ([0, 0, 29], 1)
    assert "Kyiv" in result.stderr
    np.testing.assert_array_equal(pd.read_csv(out, sep=";")["cluster"], [np.nan] + [3] * 29)
    frame.drop(columns="age").to_csv(later, index=False)
    failed = cli("apply", work, later)
    assert failed.exit_code == 1
    assert "no column “age”" in failed.stderr
