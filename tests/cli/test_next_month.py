"""Named segments, and `apply` on a later file: its own figures, drift, and who moved."""

import json

import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from kmeans_studio.jobs.samples.pictures import balloons, phantom


@pytest.fixture
def january(cli, tmp_path):
    random = np.random.default_rng(0)
    group = np.arange(240) % 3
    frame = pd.DataFrame(
        {
            "id": [f"{at:04}" for at in range(240)],
            "spend": random.normal(100 + 200 * group, 25).round(2),
            "visits": random.poisson(np.array([30, 4, 60])[group]),
        }
    )
    frame.to_csv(tmp_path / "jan.csv", index=False)
    words = ["--save", tmp_path / "work.kmeans", "-o", tmp_path / "jan-out.csv"]
    cli("cluster", tmp_path / "jan.csv", "--names", 'Low, "Rare, rich",Top', *words)
    return frame


def applied(cli, tmp_path, frame, *words):
    frame.to_csv(tmp_path / "feb.csv", index=False)
    return cli("apply", tmp_path / "work.kmeans", tmp_path / "feb.csv", "--force", *words)


def test_names_reach_the_export_and_the_saved_work(cli, january, tmp_path):
    names = ["Low", "Rare, rich", "Top"]
    assert pd.read_csv(tmp_path / "jan-out.csv").cluster_name[:3].tolist() == names
    applied(cli, tmp_path, january, "-o", tmp_path / "feb-out.csv")
    assert (tmp_path / "feb-out.csv").read_text() == (tmp_path / "jan-out.csv").read_text()
    wrong = cli("cluster", tmp_path / "jan.csv", "-k", 4, "--names", "a,b")
    assert wrong.exit_code
    assert "4 segments but 2 names" in wrong.stderr


@pytest.mark.parametrize(("factor", "drift"), [(1.1, []), (100, ["spend"]), (0.01, ["spend"])])
def test_a_column_in_another_unit_is_named(cli, january, tmp_path, factor, drift):
    result = applied(cli, tmp_path, january.assign(spend=january.spend * factor), "--json")
    assert json.loads(result.stdout)["drift"] == drift
    assert ("spend is far" in result.stderr) == bool(drift)


def test_the_summary_has_the_new_file_s_own_means(cli, january, tmp_path):
    later = january[:200].assign(spend=january.spend + 20)
    printed = applied(cli, tmp_path, later, "-o", tmp_path / "out.csv").stdout
    means = pd.read_csv(tmp_path / "out.csv").groupby("cluster").spend.mean()
    assert all(f"{mean:.6f}" in printed for mean in means)
    told = json.loads(applied(cli, tmp_path, later, "--json").stdout)
    assert [row[0] for row in told["means"]] == pytest.approx(means.tolist())
    assert told["sizes_before"] == [80, 80, 80]


def test_the_workbook_says_who_moved_though_the_identifiers_lost_their_zeros(
    cli, january, tmp_path
):
    later = january.assign(id=np.random.default_rng(1).permutation(240) + 30)[:220]
    applied(cli, tmp_path, later, "--workbook", tmp_path / "feb.xlsx")
    sheets = pd.read_excel(tmp_path / "feb.xlsx", None, engine="openpyxl")
    was = pd.read_csv(tmp_path / "jan-out.csv").set_index("id").cluster_name
    both = pd.concat([was, sheets["Rows"].astype({"id": int}).set_index("id").cluster_name], axis=1)
    both = both.set_axis(["Was", "Now"], axis=1).fillna({"Was": "(new)", "Now": "(lapsed)"})
    moves = sheets["Moves"].astype({"id": int}).set_index("id")
    assert moves.sort_index().to_dict() == both.sort_index().to_dict()
    table = pd.read_excel(
        tmp_path / "feb.xlsx", "Migration", header=1, index_col=0, engine="openpyxl"
    )
    expected = pd.crosstab(both.Was, both.Now)
    assert (
        table.loc[expected.index, expected.columns].to_numpy().tolist()
        == expected.to_numpy().tolist()
    )


@pytest.mark.parametrize("title", ["", "Unnamed: 0", "index", "Row ID", "#", "S.No", "response_id"])
def test_rows_are_matched_by_who_they_are_and_not_by_their_place(cli, january, tmp_path, title):
    january = january.assign(id="c" + january.id + "@example.org")
    january.to_csv(tmp_path / "jan.csv", index_label=title)
    cli("cluster", tmp_path / "jan.csv", "-k", 3, "--save", tmp_path / "work.kmeans", "--force")
    later = january.sample(frac=1, random_state=0).assign(id=january.id.str.upper())
    later.iloc[0, 1] = None
    later.insert(0, title, np.arange(240) + 1000 * (title == "response_id"))
    applied(cli, tmp_path, later, "--report", tmp_path / "feb.html")
    report = (tmp_path / "feb.html").read_text("utf-8")
    assert "239 rows in 3 segments, and 1 left out." in report
    assert "By id, 239 rows stayed in the same segment, 0 moved, 0 joined and 1 lapsed or" in report


@pytest.mark.parametrize("fault", ["no longer", "has changed", "share no identifier", "repeats"])
def test_without_earlier_rows_the_report_has_sizes_and_says_why(cli, january, tmp_path, fault):
    if fault == "no longer":
        (tmp_path / "jan.csv").unlink()
    if fault == "has changed":
        january[1:].to_csv(tmp_path / "jan.csv", index=False)
    later = january.assign(id="7") if fault == "repeats" else january
    later = later.drop(columns="id") if "identifier" in fault else later
    applied(cli, tmp_path, later[:-3], "--report", tmp_path / "feb.html")
    report = (tmp_path / "feb.html").read_text("utf-8")
    assert fault in report
    assert "<td>79</td>" in report
    assert "<td>80</td><td>-1</td>" in report
    assert "Who moved" not in report


def test_version_1_work_is_checked_against_its_source(cli, tmp_path, request):
    saved = request.config.rootpath / "tests/jobs/saved"
    work = saved / "v1-table.kmeans"
    told = json.loads(cli("apply", work, saved / "orders.csv", "--json").stdout)
    frame = pd.read_csv(saved / "orders.csv", sep=";", decimal=",")
    frame.assign(spend=frame.spend * 100).to_csv(tmp_path / "next.csv", index=False)
    later = json.loads(cli("apply", work, tmp_path / "next.csv", "--json").stdout)
    assert (told["drift"], later["drift"]) == ([], ["spend"])


@pytest.mark.parametrize(("gain", "drifts"), [(1.05, False), (4, True), (0.2, True)])
def test_a_scan_with_another_gain_is_named(cli, tmp_path, gain, drifts):
    volume = np.dstack([phantom(40)] * 4).astype(np.float32)
    for name, values in (("a.nii", volume), ("b.nii", volume * np.float32(gain))):
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), tmp_path / name)
    cli("segment", tmp_path / "a.nii", "-k", 3, "--save", tmp_path / "scan.kmeans")
    result = cli("apply", tmp_path / "scan.kmeans", tmp_path / "b.nii", "--json")
    assert bool(json.loads(result.stdout)["drift"]) == drifts
    assert ("than in the saved work" in result.stderr) == drifts


def test_a_far_darker_picture_is_named(cli, tmp_path):
    pixels = balloons(80)
    for name, each in (("a", pixels), ("like", pixels[:, ::-1]), ("dark", pixels // 5)):
        Image.fromarray(each).save(tmp_path / f"{name}.png")
    cli("compress", tmp_path / "a.png", "--save", tmp_path / "palette.kmeans")
    like, dark = (
        json.loads(cli("apply", tmp_path / "palette.kmeans", tmp_path / name, "--json").stdout)
        for name in ("like.png", "dark.png")
    )
    assert (like["drift"], dark["drift"]) == ([], ["Red", "Green", "Blue"])
