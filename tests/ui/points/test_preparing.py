"""Orders, values and dates, in the real window."""

import io
from datetime import date

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from kmeans_studio.jobs.samples.orders import order_lines
from kmeans_studio.ui.points.prepare.values import COUNTS_AS, VALUE
from kmeans_studio.ui.shell import loading

RFM = ("recency", "frequency", "monetary")


def choose(studio, box, text):
    step = box.findText(text) - box.currentIndex()
    for _ in range(abs(step)):
        studio.qtbot.keyClick(box, Qt.Key.Key_Down if step > 0 else Qt.Key.Key_Up)
        studio.settle()
    assert box.currentText() == text


def listed(panel):
    model = panel.list.model()
    return {
        model.index(at, VALUE).data(): model.index(at, COUNTS_AS).data()
        for at in range(model.rowCount())
    }


def cell(panel, text):
    return panel.list.visualRect(panel.list.model().index([*listed(panel)].index(text), COUNTS_AS))


def column(studio, name):
    table = studio.document.problem.source
    return table.columns[table.names.index(name)].numbers


def test_the_lesson_goes_from_orders_to_a_report(studio, tmp_path):
    studio.lesson(3)
    lesson = studio.workspace.lesson
    studio.click(lesson.next)
    lines = pd.read_csv(io.StringIO(order_lines()))
    spent = (lines.Quantity * lines.Price).groupby(lines.Customer).sum()
    np.testing.assert_allclose(column(studio, "monetary"), spent)
    studio.click(lesson.next)
    assert (lesson.count.text(), len(studio.document.result.centers)) == ("Step 3 of 3", 4)
    studio.type_into(studio.workspace.pages.currentWidget().names[0], "Loyal")
    studio.answers.append(tmp_path / "report.html")
    studio.click(lesson.next)
    assert "Loyal" in (tmp_path / "report.html").read_text("utf-8")
    studio.drop(studio.save(tmp_path / "shop.kmeans"))
    assert (studio.document.problem.columns, studio.document.presentation.names[0]) == (
        RFM,
        "Loyal",
    )


def test_orders_are_offered_edited_undone_and_reopened_as_of_the_same_date(studio, tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text(order_lines())
    lines = pd.read_csv(path)
    studio.drop(path)
    panel = studio.window.sidebar.current
    studio.click(panel.group)
    assert studio.document.problem.columns == RFM
    assert "with no Customer" in panel.notes.text()
    choose(studio, panel.boxes["order"], "Each line is one")
    choose(studio, panel.other, "Quantity")
    studio.click(panel.add)
    groups = lines.groupby("Customer")
    assert column(studio, "frequency").tolist() == groups.size().tolist()
    assert column(studio, "total Quantity").tolist() == groups.Quantity.sum().tolist()
    studio.click(panel.ungroup)
    assert studio.document.problem.source.row_count == len(lines)
    studio.window.focus_view()
    studio.press(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    studio.run()
    recency, work = column(studio, "recency"), studio.save(tmp_path / "w.kmeans")
    path.write_text(order_lines() + "99999,2027-03-01,C10001,web,Tea,1,4.50\n")
    studio.drop(work)
    assert column(studio, "recency").tolist() == recency.tolist()
    assert "later than 2027-01-01" in studio.message
    assert studio.panel("Orders").as_of.field.date().toPython() == date(2027, 1, 1)


def test_a_huge_file_of_orders_opens_as_its_customers(studio, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "_HUGE_BYTES", 1000)
    header, lines = order_lines().split("\n", 1)
    (tmp_path / "orders.csv").write_text(f"{header}\n{lines * 3}")
    studio.drop(tmp_path / "orders.csv")
    problem = studio.document.problem
    assert (problem.columns, problem.source.as_read.whole) == (RFM, False)
    studio.click(studio.workspace.orders.ungroup)
    assert studio.document.problem.source.row_count == 3 * lines.count("\n")


def test_orders_under_unknown_names_are_chosen_by_hand(studio, tmp_path):
    rows = "".join(f"c{at % 5},2025-03-{at + 1:02},{at}\n" for at in range(30))
    (tmp_path / "o.csv").write_text("kdo,kdy,kolik\n" + rows)
    studio.drop(tmp_path / "o.csv")
    panel = studio.workspace.orders
    assert not panel.isVisible()
    next(each for each in studio.workspace.commands if "customer" in each.text()).trigger()
    studio.settle()
    choose(studio, panel.boxes["date"], "kdy")
    studio.click(panel.group)
    assert column(studio, "monetary").tolist() == [75, 81, 87, 93, 99]


def test_dates_in_doubt_are_settled_in_the_file_panel(studio, tmp_path):
    rows = "".join(f"c{at % 5},0{at % 7 + 1}/03/2025,{at}.5\n" for at in range(30))
    (tmp_path / "o.csv").write_text("customer,date,total\n" + rows)
    studio.drop(tmp_path / "o.csv")
    studio.click(studio.workspace.orders.group)
    assert "day or its month first" in studio.workspace.orders.trouble.text()
    choose(studio, studio.panel("File").choices["day_first"], "Day first: 31/12")
    assert column(studio, "recency").max() <= 7


@pytest.fixture
def survey(studio, tmp_path):
    sizes = np.random.default_rng(0).choice(["mittel", "klein", "gross", "egal"], (40, 2))
    rows = (f"{a},{b},{at}.5,2024-01-{at % 28 + 1:02}\n" for at, (a, b) in enumerate(sizes))
    (tmp_path / "s.csv").write_text("How big is it at home,work,n,joined\n" + "".join(rows))
    studio.drop(tmp_path / "s.csv")
    return sizes


def test_words_are_put_in_order_once_for_all_columns(studio, survey, tmp_path):
    panel = studio.panel("Values")
    studio.click(panel.list.viewport(), cell(panel, "egal").center())
    studio.click(panel.missing)
    studio.click(panel.list.viewport(), cell(panel, "gross").center())
    studio.click(panel.down)
    studio.click(panel.down)
    assert listed(panel) == {"klein": "1", "mittel": "2", "gross": "3", "egal": "missing"}
    studio.type_into(panel.name, "home")
    studio.run()
    studio.drop(studio.save(tmp_path / "w.kmeans"))
    points = np.vectorize({"klein": 1.0, "mittel": 2.0, "gross": 3.0, "egal": np.nan}.get)(survey)
    np.testing.assert_equal([column(studio, "home"), column(studio, "work")], points.T)


def test_a_value_is_recoded_by_typing_and_reset(studio, survey):
    panel = studio.panel("Values")
    studio.click(panel.shared)
    studio.click(panel.list.viewport(), cell(panel, "egal").center())
    studio.qtbot.keyClick(panel.list, Qt.Key.Key_F2)
    studio.type_into(QApplication.focusWidget(), "mittel")
    table = studio.document.problem.source
    assert [len(table.categories(at)[1]) for at in (0, 1)] == [3, 4]
    studio.click(panel.reset)
    assert listed(panel)["egal"] == "egal"


def test_a_date_is_ticked_and_counted_in_years_from_a_chosen_day(studio, survey):
    grid = studio.panel("Columns").list
    studio.click(grid.viewport(), grid.visualRect(grid.model().index(3, 0)).center())
    assert column(studio, "Days since joined")[:2].tolist() == [28, 27]
    panel = studio.panel("Values")
    choose(studio, panel.chooser, "Days since joined")
    studio.click(panel.unit.buttons["years"])
    studio.qtbot.keyClick(panel.as_of.field, Qt.Key.Key_Up)
    studio.settle()
    assert studio.document.problem.columns[-1] == "Years since joined"
    assert column(studio, "Years since joined")[0] == pytest.approx(394 / 365.25)
