"""The Columns and File panels, in the real window."""

import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLabel
from scipy.io import savemat

from kmeans_studio.ui.points.prepare.columns import CAP, LOG, NAME, REMARK

CONTROL = Qt.KeyboardModifier.ControlModifier
MARKUP = "<b>town</b> & co"
AGES = [20, 31, 45, 52, 61, 33, 27, 70, 48, 39, 25, 66]
TEXT = f"Survey\nid;age;spend;{MARKUP}\n" + "".join(
    f"{at + 1};{age};{-999 if at in (2, 5) else f'{age},5'};{'ab'[at % 2]}\n"
    for at, age in enumerate(AGES)
)


@pytest.fixture
def survey(studio, tmp_path):
    (tmp_path / "survey.csv").write_text(TEXT)
    studio.drop(tmp_path / "survey.csv")
    return tmp_path / "survey.csv"


def click_cell(studio, view, row, column, modifier=Qt.KeyboardModifier.NoModifier):
    spot = view.visualRect(view.model().index(row, column)).center()
    studio.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, modifier, spot)
    studio.settle()


def listed(view, column, role=Qt.ItemDataRole.DisplayRole):
    return [view.model().index(at, column).data(role) for at in range(view.model().rowCount())]


def choose(studio, box, text):
    """Open a combo box and walk to an entry with the keyboard."""
    box.showPopup()
    view = box.view()
    studio.qtbot.keyClick(view, Qt.Key.Key_Home)
    for _ in range(box.findText(text)):
        studio.qtbot.keyClick(view, Qt.Key.Key_Down)
    studio.qtbot.keyClick(view, Qt.Key.Key_Return)
    studio.window.activateWindow()
    studio.qtbot.waitUntil(studio.window.isActiveWindow)
    studio.settle()


def test_columns_show_their_reasons_and_can_be_ticked(studio, survey):
    panel, document = studio.panel("Columns"), studio.document
    assert not studio.asked
    assert listed(panel.list, NAME) == ["id", "age", "spend", MARKUP]
    assert listed(panel.list, REMARK) == ["identifier", "", "2 missing", "category"]
    assert "&lt;b&gt;town" in listed(panel.list, NAME, Qt.ItemDataRole.ToolTipRole)[3]
    assert panel.summary.text() == "Clustering 10 of 12 rows by 2 columns."
    click_cell(studio, panel.list, 3, NAME)
    click_cell(studio, panel.list, 2, NAME)
    assert document.problem.columns == ("age", f"{MARKUP}=a", f"{MARKUP}=b")
    studio.press(Qt.Key.Key_Space)
    assert "spend" in document.problem.columns
    studio.press(Qt.Key.Key_Z, CONTROL)
    assert listed(panel.list, NAME, Qt.ItemDataRole.CheckStateRole)[2] is Qt.CheckState.Unchecked
    studio.click(panel.automatic)
    assert document.problem.columns == ("age", "spend")
    assert all(each.textFormat() is Qt.TextFormat.PlainText for each in panel.findChildren(QLabel))


def test_scaling_logs_and_gaps(studio, survey):
    panel = studio.panel("Columns")
    assert panel.standardise.isChecked()
    studio.click(
        panel.standardise,
        panel.standardise.rect().topLeft() + panel.standardise.rect().center() / 8,
    )
    click_cell(studio, panel.list, 1, LOG)
    studio.click(panel.gaps.buttons[True])
    points = studio.document.problem.dataset.points
    np.testing.assert_allclose(points[:, 0], np.log1p(AGES))
    assert points[2, 1] == np.median(np.delete(AGES, [2, 5])) + 0.5


def test_with_nothing_ticked_the_panel_says_so_and_recovers(studio, survey):
    panel = studio.panel("Columns")
    studio.click(panel.none)
    assert studio.document.problem is None
    assert "No column is ticked" in panel.notes.text()
    assert not studio.action("run").isEnabled()
    click_cell(studio, panel.list, 1, NAME)
    assert studio.document.problem.columns == ("age",)


def test_the_reading_is_shown_and_can_be_overruled(studio, survey):
    panel, document = studio.panel("File"), studio.document
    shown = [box.currentText().removesuffix(" (found)") for box in panel.choices.values()]
    assert shown[:5] == ["1", "1", "Semicolon", "Comma: 1.234,5", "UTF-8"]
    assert "-999" in panel.notes.text()
    studio.click(panel.stand_ins)
    assert document.problem.values[2].tolist() == [45, -999]
    studio.type_into(panel.missing, "20; 70")
    assert document.problem.rows.tolist() == [*range(1, 7), *range(8, 12)]
    choose(studio, panel.choices["header_rows"], "2")
    assert document.problem.source.row_count == 11
    studio.click(panel.automatic)
    assert (document.problem.columns, len(document.problem.rows)) == (("age", "spend"), 10)
    studio.press(Qt.Key.Key_Z, CONTROL)
    assert panel.choices["header_rows"].currentText() == "2"


def test_a_reading_that_fails_keeps_the_work(studio, survey):
    panel, problem = studio.panel("File"), studio.document.problem
    survey.unlink()
    choose(studio, panel.choices["separator"], "Tab")
    assert "survey.csv: there is no such file" in studio.message
    assert studio.document.problem is problem
    assert panel.choices["separator"].currentText() == "Semicolon (found)"


def test_a_table_with_nothing_to_cluster_opens_so_that_it_can_be_mended(studio, tmp_path):
    (tmp_path / "odd.csv").write_text(
        "a,b\nred,none\nblue,1.5\ngreen,void\npink,void\ngrey,void\nteal,4\n"
    )
    studio.drop(tmp_path / "odd.csv")
    assert "no column of measurements" in studio.panel("Columns").notes.text()
    studio.type_into(studio.panel("File").missing, "void")
    assert studio.document.problem.values.tolist() == [[1.5], [4]]


def test_another_sheet_is_chosen_and_exported(studio, tmp_path):
    book = openpyxl.Workbook()
    for sheet, scale in ((book.active, 1), (book.create_sheet("May"), 10)):
        for row in [(f"v{scale}",), *((age * scale,) for age in AGES)]:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    studio.drop(tmp_path / "book.xlsx")
    choose(studio, studio.panel("File").sheet, "May")
    studio.run()
    assert studio.workspace.exports()[0].suffixes[0] == ".xlsx"
    header, *rows = openpyxl.load_workbook(studio.export(tmp_path / "out.xlsx"))["May"].values
    assert header == ("v10", "cluster")
    assert rows == [(age * 10, 1 + (age > 35) + (age > 55)) for age in AGES]


def test_another_variable_is_chosen_and_not_standardised(studio, tmp_path):
    other = np.arange(12.0).reshape(4, 3)
    savemat(tmp_path / "two.mat", {"X": np.eye(5, 2), "other": other})
    studio.drop(tmp_path / "two.mat")
    choose(studio, studio.panel("File").sheet, "other")
    np.testing.assert_array_equal(studio.document.problem.dataset.points, other)
    assert not studio.panel("Columns").standardise.isChecked()


def test_pasted_cells_can_be_read_again_and_the_export_counts_apostrophes(studio, tmp_path):
    QApplication.clipboard().setText("n\tv\n=A1\t1.250\nb\t2.500\nc\t9.000\n")
    studio.press(Qt.Key.Key_V, CONTROL)
    choose(studio, studio.panel("File").choices["decimal"], "Comma: 1.234,5")
    assert studio.document.problem.values.ravel().tolist() == [1250, 2500, 9000]
    studio.run()
    assert studio.export(tmp_path / "out.csv").read_text().splitlines()[1] == "'=A1,1.250,1"
    assert "1 cell got a leading apostrophe" in studio.message


@pytest.fixture
def sales(studio, tmp_path):
    """Milk is skewed, tea has a slip in row 8, and age has nothing to do with either."""
    random = np.random.default_rng(0)
    thirst = random.normal(size=(300, 1)) + random.normal(size=(300, 2))
    numbers = np.c_[np.exp(3 + thirst[:, 0]), 50 + 5 * thirst[:, 1], random.uniform(20, 60, 300)]
    numbers[7, 1] = 5000
    np.savetxt(tmp_path / "sales.csv", numbers, "%.3f", ",", header="milk,tea,age", comments="")
    studio.drop(tmp_path / "sales.csv")
    return studio.panel("Columns")


def steps(studio):
    features = studio.document.problem.features
    return [each.name + " log" * bool(each.log_unit) + " cap" * each.capped for each in features]


def test_each_automatic_step_is_shown_and_can_be_overruled(studio, sales):
    assert listed(sales.list, REMARK) == ["skewed", "1 outlier", "unrelated"]
    assert "row 8 (tea 5,000)" in sales.steps.toolTip()
    assert sales.steps.text() == "1 unrelated column left out, 1 column logged, 1 outlier capped."
    assert steps(studio) == ["milk log", "tea cap"]
    click_cell(studio, sales.list, 1, CAP)
    click_cell(studio, sales.list, 2, NAME)
    click_cell(studio, sales.list, 2, LOG)
    assert steps(studio) == ["milk log", "tea", "age log"]
    click_cell(studio, sales.list, 0, LOG)
    assert steps(studio)[0] == "milk cap"
    for row, column in ((0, LOG), (1, CAP), (2, LOG)):
        click_cell(studio, sales.list, row, column)
    assert steps(studio) == ["milk log", "tea cap", "age"]


def test_one_switch_takes_the_columns_as_they_are(studio, sales):
    box = QPoint(8, sales.prepare.height() // 2)
    studio.click(sales.prepare, box)
    assert (steps(studio), sales.steps.isVisible()) == (["milk", "tea", "age"], False)
    click_cell(studio, sales.list, 1, LOG)
    assert steps(studio) == ["milk", "tea log", "age"]
    studio.click(sales.prepare, box)
    assert steps(studio) == ["milk log", "tea log cap"]


def test_search_ranges_and_all(studio, tmp_path):
    names = ["age", "q1", "q2", "q3", "spend", "Q4"]
    numbers = np.random.default_rng(0).normal(size=(30, 6))
    np.savetxt(tmp_path / "wide.csv", numbers, "%.3f", ",", header=",".join(names), comments="")
    studio.drop(tmp_path / "wide.csv")
    panel, document = studio.panel("Columns"), studio.document
    studio.type_into(panel.search, "q")
    assert listed(panel.list, NAME) == ["q1", "q2", "q3", "Q4"]
    studio.click(panel.none)
    assert document.problem.columns == ("age", "spend")
    click_cell(studio, panel.list, 3, NAME)
    click_cell(studio, panel.list, 1, NAME, modifier=Qt.KeyboardModifier.ShiftModifier)
    assert document.problem.columns == ("age", "q2", "q3", "spend", "Q4")
    studio.click(panel.all)
    assert list(document.problem.columns) == names


def test_a_workbook_of_several_sheets_opens_with_the_choice_in_sight(studio, tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Later")):
        for line in (("age", "spend"), *zip(AGES, reversed(AGES), strict=True)):
            sheet.append(line)
    book.save(tmp_path / "years.xlsx")
    studio.drop(tmp_path / "years.xlsx")
    assert studio.workspace.reading.sheet.isVisible()
