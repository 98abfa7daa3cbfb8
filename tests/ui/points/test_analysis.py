"""Choose K, Segments and Rows, in the real window."""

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
    studio.page("Segments")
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
    for field, name in zip(studio.page("Segments").names, names, strict=False):
        studio.type_into(field, name)


def column_titled(view, title):
    model = view.model()
    titles = [model.headerData(at, Qt.Orientation.Horizontal) for at in range(model.columnCount())]
    return listed(view, titles.index(title))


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
    words = column_titled(studio.page("Segments").segments, "In plain words")
    name_all(studio, [MALL_NAMES[each] for each in words])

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
    rows = studio.page("Rows")
    studio.type_into(rows.filter, "town = bath")
    studio.click(rows.leave_out)
    labels = studio.document.problem.row_labels(studio.document.result)
    names = studio.document.presentation.names
    assert "Quiet" not in names
    assert set(np.flatnonzero(labels == names.index("Rich"))) <= set(range(80, 121))
    assert [field.text() for field in studio.page("Segments").names] == list(names)
    studio.click(studio.page("Rows").put_back)
    assert studio.document.presentation.names == ("Quiet", "Busy", "Rich")


def test_the_segments_page_shows_sizes_totals_means_and_make_up(studio, shops):
    page = studio.page("Segments")
    assert page.width() > 1200
    assert column_titled(page.segments, "Rows") == ["40", "40", "41"]
    share = shops.sales[80:].sum() / shops.sales.sum()
    assert column_titled(page.segments, "Share of sales")[2] == f"{share:.0%}"
    assert f"Cluster 3: 34% of rows, {share:.0%} of sales." in page.headlines.text()
    means = dict(zip(listed(page.profiles, 0), listed(page.profiles, 2), strict=True))
    assert means == {name: f"{shops[name][40:80].mean():.1f}" for name in ("sales", "visits")}
    make_up = dict(zip(listed(page.others, 0), listed(page.others, 3), strict=True))
    assert make_up == {
        "town: <b>Ely": "49%",
        "town: Bath": "none",
        "town: Hull": "51%",
        "town: york": "none",
    }


def test_ten_segments_fit_across_the_window_and_a_panel_can_join_them(studio, data):
    studio.drop(data / "tables/business/credit_cards.csv")
    studio.type_into(studio.window.run_bar.k, 10)
    page = studio.page("Segments")
    for view in (page.segments, page.profiles):
        assert view.mapTo(page, view.rect().topRight()).x() < page.width()
    longest = page.fontMetrics().horizontalAdvance("PURCHASES_INSTALLMENTS_FREQUENCY")
    assert page.profiles.columnWidth(0) > longest
    columns = studio.panel("Columns")
    assert columns.isVisible()
    assert page.isVisible()
    assert not studio.panel("Columns").isVisible()
    studio.page("Plot")
    assert columns.isVisible()


@pytest.mark.parametrize("named", [False, True])
def test_a_click_on_a_point_shows_its_row_and_changes_nothing(studio, plot, shops, tmp_path, named):
    if named:
        shops[["sales", "visits"]].to_csv(tmp_path / "plane.csv", index=False)
        studio.drop(tmp_path / "plane.csv")
        name_all(studio, ["Quiet", "Busy", "Rich"])
    studio.page("Plot")
    result, card = studio.document.result, studio.workspace.card
    plot.click(130, 20)
    assert studio.document.result is result
    assert card.title.text() == f"Row 121 · {'Rich' if named else 'Cluster 3'}"
    assert card.cells.text().startswith("130.0\n20.0")
    studio.click(card.show_rows)
    assert listed(studio.workspace.pages.currentWidget().grid, ROW) == ["121"]


def test_looking_at_restarts_leaves_the_result_alone(studio, shops):
    studio.type_into(studio.window.run_bar.k, 6)
    result, restarts = studio.document.result, studio.panel("Restarts")
    studio.click(restarts.go)
    gallery = restarts.gallery
    studio.click(gallery.viewport(), gallery.visualItemRect(gallery.item(2)).center())
    assert studio.document.result is result
    studio.click(restarts.use)
    assert f"cost {studio.document.result.inertia:,.5g}" in gallery.item(2).text()


def test_sorting_finds_the_outlier_which_is_left_out_and_put_back(studio, shops):
    panel = studio.page("Rows")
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


def test_an_array_s_numbers_are_listed_whole_to_six_figures(studio, tmp_path):
    np.save(tmp_path / "points.npy", np.array([[1, -2], [4e4, 5], [7, 8]]) / 3)
    studio.drop(tmp_path / "points.npy")
    grid = studio.page("Rows").grid
    studio.qtbot.waitUntil(lambda: bool(grid.model().index(0, 3).data()))
    assert listed(grid, 3) == ["0.333333", "13333.33", "2.33333"]
    assert grid.columnWidth(3) > grid.fontMetrics().horizontalAdvance("-0.333333") + 12


def test_a_birth_year_is_listed_and_profiled_as_an_age(studio, tmp_path):
    lines = (f"{1960 + at},{at * 7 % 11},{at * 5 % 13},2026-03-0{at % 9 + 1}\n" for at in range(30))
    (tmp_path / "born.csv").write_text("birth year,sales,visits,joined\n" + "".join(lines))
    studio.drop(tmp_path / "born.csv")
    grid = studio.page("Rows").grid
    studio.qtbot.waitUntil(lambda: bool(grid.model().index(0, 3).data()))
    assert listed(grid, 3)[:2] == ["66", "65"]
    others = studio.page("Segments").others
    assert column_titled(others, "All rows")[
        listed(others, 0).index("Age from birth year")
    ].startswith("51.5")


def test_profiling_that_was_cancelled_can_be_asked_for_again(studio):
    studio.lesson(0)
    studio.run()
    studio.click(studio.workspace.switch.buttons["Segments"], wait=False)
    studio.document.workers.analysis.cancel()
    studio.settle()
    page = studio.workspace.pages.currentWidget()
    assert page.run.isVisible()
    studio.click(page.run)
    assert len(listed(page.segments, 0)) == 3


def test_the_segments_page_of_a_table_with_no_numbers_waits_for_nothing(studio, tmp_path):
    (tmp_path / "words.csv").write_text("a,b\nsome,words\nmore,text\n")
    studio.drop(tmp_path / "words.csv")
    assert not studio.page("Segments").run.isVisible()
    assert not studio.document.player.pending


def test_the_segments_of_an_unfinished_run_say_so(studio):
    studio.lesson(0)
    warnings = studio.page("Segments").warnings
    assert "not finished" in warnings.text()
    studio.run()
    assert not warnings.isVisible()


def test_rows_are_selected_by_mouse_and_keys_and_copied(studio, shops):
    grid = studio.page("Rows").grid
    studio.drag(grid.viewport(), cell(grid, 1, 1), cell(grid, 3, 1))
    studio.qtbot.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, CONTROL, cell(grid, 7, 1))
    grid.setFocus()
    studio.press(Qt.Key.Key_Down, SHIFT)
    assert np.flatnonzero(studio.workspace.selection.mask).tolist() == [1, 2, 3, 7, 8]
    studio.press(Qt.Key.Key_C, CONTROL)
    copied = pd.read_csv(io.StringIO(QApplication.clipboard().text()), sep="\t")
    assert copied.sales.tolist() == shops.sales[[1, 2, 3, 7, 8]].tolist()


def test_a_box_on_the_plot_lists_its_rows(studio, shops):
    studio.page("Plot")
    view = studio.workspace.view
    corners = [view.box.mapViewToScene(QPointF(*spot)) for spot in ((35, 65), (50, 75), (65, 91))]
    studio.drag(view.viewport(), *map(view.mapFromScene, corners))
    panel = studio.page("Rows")
    assert listed(panel.grid, ROW) == [str(number) for number in range(41, 81)]
    assert panel.leave_out.text() == "Leave out 40 rows"


def test_a_bad_filter_and_leaving_out_everything_are_explained(studio, shops):
    panel = studio.page("Rows")
    studio.type_into(panel.filter, "profit > 3")
    assert "No column has “profit”" in panel.fault.text()
    studio.type_into(panel.filter, " ")
    panel.grid.setFocus()
    studio.press(Qt.Key.Key_A, CONTROL)
    studio.click(panel.leave_out)
    assert "every row" in studio.message
    assert len(studio.document.problem.rows) == 121


def test_a_name_counts_before_enter_is_pressed_and_is_undone_whole(studio, shops, tmp_path):
    field = studio.page("Segments").names[1]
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
    studio.page("Plot")
    view = studio.workspace.view
    unnamed, ids = view.grab().toImage(), view.centroids.ids
    assert ids != sorted(ids)
    name_all(studio, ["Quiet"])
    studio.page("Plot")
    assert view.grab().toImage() != unnamed
    studio.drop(studio.save(tmp_path / "shops.kmeans"))
    assert (view.centroids.ids, view.centroids.names[0]) == (ids, "Quiet")
    assert studio.workspace.switch.value == "Segments"
