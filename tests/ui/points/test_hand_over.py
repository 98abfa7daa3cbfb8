"""The write-up, and saved work applied to next month's file, in the real window."""

import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractButton

from kmeans_studio.jobs.samples.pictures import balloons, phantom

CONTROL = Qt.KeyboardModifier.ControlModifier
NAMES = ["Low", "Rare", "Top"]


def texts(view):
    model = view.model()
    across = range(model.columnCount())
    return [[model.index(at, each).data() for each in across] for at in range(model.rowCount())]


def apply(studio, work, file):
    studio.answers += [work, file]
    studio.action("apply").trigger()
    studio.settle()


def name_all(studio, names):
    for field, name in zip(studio.page("Segments").names, names, strict=False):
        studio.type_into(field, name)


@pytest.fixture
def january(studio, tmp_path):
    random, group = np.random.default_rng(0), np.arange(240) % 3
    frame = pd.DataFrame(
        {
            "id": [f"c{at}" for at in range(240)],
            "spend": random.normal(100 + 200 * group, 25).round(2),
            "visits": random.poisson(np.array([30, 4, 60])[group]),
        }
    )
    frame.to_csv(tmp_path / "jan.csv", index=False)
    studio.drop(tmp_path / "jan.csv")
    name_all(studio, NAMES)
    return frame


def test_the_title_and_notes_are_undone_saved_and_handed_over(studio, january, tmp_path):
    page = studio.page("Segments")
    studio.save(tmp_path / "work.kmeans")
    studio.click(page.unfold)
    studio.qtbot.keyClicks(page.report_title, "Q1 <review>")
    studio.qtbot.keyClicks(page.notes, "For the board")
    studio.click(page.distances, page.distances.rect().topLeft() + QPoint(8, 8))
    studio.qtbot.keyClick(page.total, Qt.Key.Key_Down)
    studio.settle()
    assert "of visits" in page.headlines.text()
    assert studio.window.saver.unsaved
    work = studio.save(tmp_path / "work.kmeans")
    studio.click(page.unfold)
    studio.action("undo").trigger()
    studio.settle()
    assert (page.report_title.text(), page.notes.toPlainText()) == ("", "")
    studio.answers.append("discard")
    studio.drop(work)
    report = studio.export(tmp_path / "r.html", "Report").read_text("utf-8")
    assert all(each in report for each in ("<h1>Q1 &lt;review&gt;", "For the board", "of visits"))
    book = studio.export(tmp_path / "w.xlsx", "Workbook")
    assert pd.read_excel(book, "Rows", engine="openpyxl").columns[-1] == "distance"


def test_apply_opens_the_new_file_and_shows_who_moved(studio, january, tmp_path):
    work, later = studio.save(tmp_path / "work.kmeans"), january.copy()
    later.loc[[0, 3], ["spend", "visits"]] = 500, 60
    later.loc[1, "id"] = "newcomer"
    later[:-1].to_csv(tmp_path / "feb.csv", index=False)
    studio.drop(work, tmp_path / "feb.csv")
    page = studio.workspace.pages.currentWidget()
    assert page.isVisible()
    assert "no refit" in studio.status
    assert [field.text() for field in page.names] == NAMES
    changes = [["78", "80", "-2"], ["80", "80", "0"], ["81", "80", "+1"]]
    assert [[row[1], *row[4:6]] for row in texts(page.segments)] == changes
    moved = [
        ["Low", "78", "–", "2", "–"],
        ["Rare", "–", "79", "–", "1"],
        ["Top", "–", "–", "79", "1"],
        ["(new)", "–", "1", "–", "–"],
    ]
    assert texts(page.migration) == moved
    cell = page.migration.visualRect(page.migration.model().index(0, 3)).center()
    studio.click(page.migration.viewport(), cell)
    assert texts(page.movers) == [["c0", "Low", "Top"], ["c3", "Low", "Top"]]

    labelled = studio.export(tmp_path / "out.csv").read_text()
    studio.drop(studio.save(tmp_path / "feb.kmeans"))
    assert texts(page.migration) == moved
    assert studio.export(tmp_path / "again.csv").read_text() == labelled


def test_drift_stays_on_the_page_until_the_file_is_fitted_afresh(studio, january, tmp_path):
    january.assign(spend=january.spend * 100).to_csv(tmp_path / "pence.csv", index=False)
    apply(studio, studio.save(tmp_path / "work.kmeans"), tmp_path / "pence.csv")
    page = studio.workspace.pages.currentWidget()
    assert page.warnings.isVisible()
    assert "spend is far higher" in page.warnings.text()
    assert studio.document.result.sizes.max() > 150
    studio.action("reset").trigger()
    studio.settle()
    studio.run()
    assert studio.document.result.sizes.tolist() == [80, 80, 80]
    assert not page.warnings.isVisible()
    studio.press(Qt.Key.Key_Z, CONTROL)
    assert "spend is far higher" in page.warnings.text()


def test_a_scan_and_a_picture_open_under_the_saved_result_with_a_warning(studio, tmp_path):
    volume = np.dstack([phantom(40)] * 4).astype(np.float32)
    for name, gain in (("a", 1), ("b", 0.2)):
        nibabel.save(nibabel.Nifti1Image(volume * gain, np.eye(4)), tmp_path / f"{name}.nii")
        Image.fromarray((balloons(60) * gain).astype(np.uint8)).save(tmp_path / f"{name}.png")
    for suffix in (".nii", ".png"):
        studio.drop(tmp_path / f"a{suffix}")
        centers = np.array(studio.document.centers()[0])
        apply(studio, studio.save(tmp_path / "work.kmeans"), tmp_path / f"b{suffix}")
        assert studio.document.state.source.origin.name == f"b{suffix}"
        assert np.array(studio.document.centers()[0]) == pytest.approx(centers, abs=0.6)
        assert "is far lower than in the saved work" in studio.message
        assert studio.export(tmp_path / f"out{suffix}").exists()


def rfm(lines):
    lines = lines.dropna(subset="CustomerID").astype({"CustomerID": int})
    lines = lines.assign(day=lines.when.dt.normalize(), paid=lines.Quantity * lines.UnitPrice)
    each = lines.groupby("CustomerID")
    recency = (lines.day.max() - each.day.max()).dt.days + 1
    columns = {
        "recency": recency,
        "frequency": each.InvoiceNo.nunique(),
        "monetary": each.paid.sum(),
    }
    return pd.DataFrame(columns)


def test_retail_from_the_drop_to_a_deliverable_and_on_to_next_month(studio, data, tmp_path):
    lines = pd.read_csv(data / "tables/business/online_retail.csv.gz", dtype={"InvoiceNo": str})
    lines = lines.assign(when=pd.to_datetime(lines.InvoiceDate))
    months = {"autumn": ("2011-07", "2011-11"), "later": ("2011-08", "2011-12")}
    for name, (first, after) in months.items():
        months[name] = lines[lines.when.between(first, after, "left")]
        months[name].drop(columns="when").to_csv(tmp_path / f"{name}.csv", index=False)

    studio.drop(tmp_path / "autumn.csv")
    buttons = studio.window.findChildren(QAbstractButton)
    studio.click(
        next(b for b in buttons if b.text() == "One row for each customer" and b.isVisible())
    )
    studio.type_into(studio.window.run_bar.k, 4)
    names = ["Champions", "New", "Loyal", "Lost"]
    name_all(studio, names)
    page, labelled = studio.workspace.pages.currentWidget(), {}
    for name in months:
        if name == "later":
            apply(studio, studio.save(tmp_path / "work.kmeans"), tmp_path / "later.csv")
        book = studio.export(tmp_path / f"{name}.xlsx", "Workbook")
        report = studio.export(tmp_path / f"{name}.html", "Report").read_text("utf-8")
        rows = pd.read_excel(book, "Rows", index_col=0, engine="openpyxl").sort_index()
        expected, labelled[name] = rfm(months[name]), rows.cluster_name
        assert rows.index.tolist() == expected.index.tolist()
        assert rows[expected.columns].to_numpy() == pytest.approx(expected.to_numpy(), abs=0.005)
        groups = expected.groupby(labelled[name]).monetary
        monetary = next(row for row in texts(page.profiles) if row[0] == "monetary")
        assert monetary[1:5] == [f"{mean:,.0f}" for mean in groups.mean()[names]]
        share = groups.sum()["Champions"] / expected.monetary.sum()
        people = groups.size()["Champions"] / len(expected)
        assert f"Champions: {people:.0%} of customers, {share:.0%} of monetary value" in report

    both = pd.DataFrame(labelled).fillna({"autumn": "new", "later": "lapsed"})
    moved = pd.crosstab(both.autumn, both.later).loc[[*names, "new"], [*names, "lapsed"]]
    shown = [[f"{n:,}" if n else "–" for n in row] for row in moved.to_numpy()]
    assert [row[1:] for row in texts(page.migration)] == shown
    assert not page.warnings.isVisible()
