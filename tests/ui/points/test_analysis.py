"""Choose K, Profiles and Rows, in the real window."""

import io

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtWidgets import QApplication, QTableView

from kmeans_studio.jobs.points.analysis.rows import CLUSTER, DISTANCE, ROW

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
MALL_NAMES = {
    "low annual income, low spending score": "Frugal",
    "low annual income, high spending score": "Keen",
    "average annual income, average spending score": "Middle",
    "high annual income, low spending score": "Careful",
    "high annual income, high spending score": "Stars <b>& co</b>",
}


@pytest.fixture
def shops(studio, tmp_path):
    """Three groups of 40 rows, in order, then an outlier; clustered with K = 3."""
    random = np.random.default_rng(0)
    points = np.repeat([[10.0, 10], [50, 80], [90, 20]], 40, 0) + random.normal(0, 3, (120, 2))
    frame = pd.DataFrame(np.r_[points, [[130, 20]]].round(2), columns=["sales", "visits"])
    frame["town"] = ["Bath"] * 40 + ["york"] * 40 + ["Hull", "<b>Ely"] * 20 + ["Hull"]
    frame.to_csv(tmp_path / "shops.csv", index=False)
    studio.drop(tmp_path / "shops.csv")
    studio.click(studio.panel("Profiles").run)
    return frame


def cell(view, row, column):
    return view.visualRect(view.model().index(row, column)).center()


def listed(view, column):
    model = view.model()
    return [model.index(at, column).data() for at in range(model.rowCount())]


def click_header(studio, view, column):
    header = view.horizontalHeader()
    x = header.sectionViewportPosition(column) + header.sectionSize(column) // 2
    studio.click(header.viewport(), QPoint(x, header.height() // 2))


def click_k(studio, curve, k):
    spot = curve.mapFromScene(curve.box.mapViewToScene(QPointF(k, 0.2)))
    studio.click(curve.viewport(), spot)


def name_all(studio, names):
    for card, name in zip(studio.panel("Profiles").cards, names, strict=False):
        studio.type_into(card.name, name)


def test_mall_from_drop_to_named_segments_export_and_report(studio, data, tmp_path):
    source = data / "tables" / "clean" / "Mall_Customers.csv"
    studio.drop(source)
    used = ("Annual_Income", "Spending_Score")
    assert studio.document.problem.columns == ("Age", *used)
    columns = studio.panel("Columns").findChild(QTableView)
    studio.click(columns.viewport(), cell(columns, listed(columns, 0).index("Age"), 0))
    assert studio.document.problem.columns == used

    choose = studio.panel("Choose K")
    assert choose.reason.text().startswith("K = 5 is recommended")
    studio.click(choose.use)
    assert "Converged" in studio.status
    cards = studio.panel("Profiles").cards
    name_all(studio, [MALL_NAMES[card.words.text()] for card in cards])

    original, labelled = pd.read_csv(source), pd.read_csv(studio.export(tmp_path / "out.csv"))
    assert labelled.iloc[:, :5].equals(original)
    groups = labelled.groupby(labelled.columns[-1])
    sizes = dict(zip(MALL_NAMES.values(), (23, 22, 81, 35, 39), strict=True))
    assert groups.size().to_dict() == pytest.approx(sizes, abs=1)
    assert groups[list(used)].mean().loc["Careful"].tolist() == pytest.approx([88, 17], abs=1)

    profiles = pd.read_csv(studio.export(tmp_path / "profiles.csv", "Profiles")).set_index("name")
    for name, members in groups:
        assert profiles.loc[name, "Age (mean)"] == pytest.approx(members.Age.mean())
    report = studio.export(tmp_path / "report.html", "Report").read_text("utf-8")
    assert report.count("<svg") == 2
    assert "Stars &lt;b&gt;&amp; co" in report
    assert "CustomerID (identifier)" in report
    assert "K = 5 is recommended" in report


def test_a_clicked_k_gives_the_fit_that_was_scored(studio, shops):
    choose = studio.panel("Choose K")
    for curve, k in ((choose.silhouette, 7), (choose.elbow, 10)):
        click_k(studio, curve, k)
        assert studio.document.result.inertia == choose.sweep.costs[k - 1]
    studio.type_into(choose.max_k, 5)
    assert choose.sweep.ks == range(2, 6)


def test_noise_is_called_noise_and_can_still_be_split(studio, shops, tmp_path):
    choose = studio.panel("Choose K")
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).uniform(size=(400, 3)))
    studio.drop(tmp_path / "noise.npy")
    assert choose.sweep is None
    assert "a continuum" in studio.panel("Choose K").verdict.text()
    studio.click(choose.use)
    assert len(studio.document.result.centers) == choose.sweep.k


def test_names_follow_their_segments_or_are_cleared(studio, shops):
    # Uncapped, the outlier takes the centre that Bath frees, and the other segments stay whole.
    studio.panel("Columns").prepare.click()
    studio.run()
    name_all(studio, ["Quiet", "Busy", "Rich"])
    rows = studio.panel("Rows")
    studio.type_into(rows.filter, "town = bath")
    studio.click(rows.leave_out)
    labels = studio.document.problem.row_labels(studio.document.result)
    names = studio.document.presentation.names
    assert "Quiet" not in names
    assert set(np.flatnonzero(labels == names.index("Rich"))) <= set(range(80, 121))
    assert [card.name.text() for card in studio.panel("Profiles").cards] == list(names)
    studio.click(studio.panel("Rows").put_back)
    assert studio.document.presentation.names == ("Quiet", "Busy", "Rich")


def test_profiles_show_means_and_make_up(studio, shops):
    panel = studio.panel("Profiles")
    assert panel.cards[0].count.text() == "40 rows · 33%"
    assert listed(panel.means, 2) == [f"{mean:.1f}" for mean in shops[40:80].iloc[:, :2].mean()]
    make_up = dict(zip(listed(panel.make_up, 0), listed(panel.make_up, 3), strict=True))
    assert make_up == {
        "town: <b>Ely": "49%",
        "town: Bath": "0%",
        "town: Hull": "51%",
        "town: york": "0%",
    }


def test_sorting_finds_the_outlier_which_is_left_out_and_put_back(studio, shops):
    panel = studio.panel("Rows")
    grid = panel.grid
    for _ in range(2):
        click_header(studio, grid, DISTANCE)
    # A cell is fetched in the background once it is first asked for, and is blank until then.
    studio.qtbot.waitUntil(lambda: bool(grid.model().index(0, 3).data()))
    assert [grid.model().index(0, at).data() for at in (ROW, 3, 5)] == ["121", "130.0", "Hull"]
    studio.click(grid.viewport(), cell(grid, 0, DISTANCE))
    assert np.flatnonzero(studio.workspace.selection.mask).tolist() == [120]
    studio.click(panel.leave_out)
    centres = studio.document.centers()[0]
    assert centres[2] == pytest.approx(shops[80:120].iloc[:, :2].mean().tolist())
    assert listed(grid, CLUSTER)[-1] == "left out"
    studio.click(panel.put_back)
    assert len(studio.document.problem.rows) == 121
    studio.press(Qt.Key.Key_Z, CONTROL)
    assert len(studio.document.problem.rows) == 120


def test_rows_are_selected_by_mouse_and_keys_and_copied(studio, shops):
    grid = studio.panel("Rows").grid
    studio.drag(grid.viewport(), cell(grid, 1, 1), cell(grid, 3, 1))
    studio.qtbot.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, CONTROL, cell(grid, 7, 1))
    grid.setFocus()
    studio.press(Qt.Key.Key_Down, SHIFT)
    assert np.flatnonzero(studio.workspace.selection.mask).tolist() == [1, 2, 3, 7, 8]
    studio.press(Qt.Key.Key_C, CONTROL)
    copied = pd.read_csv(io.StringIO(QApplication.clipboard().text()), sep="\t")
    assert copied.sales.tolist() == shops.sales[[1, 2, 3, 7, 8]].tolist()


def test_a_box_on_the_plot_lists_its_rows(studio, shops):
    panel, view = studio.panel("Rows"), studio.workspace.view
    studio.window.focus_view()
    studio.press(Qt.Key.Key_V)
    corners = [view.box.mapViewToScene(QPointF(*spot)) for spot in ((35, 65), (50, 75), (65, 91))]
    studio.drag(view.viewport(), *map(view.mapFromScene, corners))
    assert listed(panel.grid, ROW) == [str(number) for number in range(41, 81)]
    assert panel.leave_out.text() == "Leave out 40 rows"


def test_a_bad_filter_and_leaving_out_everything_are_explained(studio, shops):
    panel = studio.panel("Rows")
    studio.type_into(panel.filter, "profit > 3")
    assert "No column has “profit”" in panel.fault.text()
    studio.type_into(panel.filter, " ")
    panel.grid.setFocus()
    studio.press(Qt.Key.Key_A, CONTROL)
    studio.click(panel.leave_out)
    assert "every row" in studio.message
    assert len(studio.document.problem.rows) == 121


def test_a_name_counts_before_enter_is_pressed_and_is_undone_whole(studio, shops, tmp_path):
    field = studio.panel("Profiles").cards[1].name
    studio.click(field)
    for letter in "Busy shops":
        studio.qtbot.keyClicks(field, letter)
        studio.settle()
    assert "Busy shops" in studio.export(tmp_path / "out.csv").read_text()
    studio.window.focus_view()
    studio.press(Qt.Key.Key_Z, CONTROL)
    assert (field.text(), studio.document.presentation.names) == ("", ("", "", ""))


def test_names_show_on_the_plot_and_reopen_with_their_markers(studio, shops, tmp_path):
    studio.document.place("Place", [[90, 20], [10, 10], [50, 80]], [2, 0, 1])
    studio.run()
    view = studio.workspace.view
    unnamed, ids = view.grab().toImage(), view.centroids.ids
    assert ids != sorted(ids)
    name_all(studio, ["Quiet"])
    assert view.grab().toImage() != unnamed
    studio.drop(studio.save(tmp_path / "shops.kmeans"))
    assert (view.centroids.ids, view.centroids.names[0]) == (ids, "Quiet")
    assert studio.window.sidebar.current.title == "Profiles"
