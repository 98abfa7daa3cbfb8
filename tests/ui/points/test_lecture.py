"""Comparing, presenting and homework."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication
from sklearn.metrics import adjusted_rand_score

from kmeans_studio.jobs.recipe import parse_centers

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
START = ((3, 3), (6, 2), (8, 5))


def shoppers(folder, columns):
    """Two kinds that differ in all but income, which has by far the largest numbers."""
    random = np.random.default_rng(0)
    kinds = np.arange(80) % 2
    cells = np.column_stack(
        [random.uniform(2e4, 9e4, 80), *random.normal(10 + 6 * kinds, 0.6, (columns - 1, 80))]
    )
    rows = (
        f"{'ab'[kind]},{','.join(f'{n:.2f}' for n in row)}\n"
        for kind, row in zip(kinds, cells, strict=True)
    )
    header = ",".join(["kind", "income", *(f"score{n}" for n in range(columns - 1))])
    (folder / "shoppers.csv").write_text(header + "\n" + "".join(rows))
    return folder / "shoppers.csv", kinds


@pytest.mark.parametrize("columns", [2, 4])
def test_a_kept_result_is_compared_across_a_change_of_scaling(studio, plot, tmp_path, columns):
    studio.drop(shoppers(tmp_path, columns)[0])
    studio.document.edit("Tick", settings=replace(studio.document.state.recipe.settings, raw=True))
    studio.type_into(studio.window.run_bar.k, 2)
    studio.run()
    kept = studio.document.result.labels
    studio.click(studio.panel("Compare").keep)
    plots = studio.workspace.plots
    assert plots.summary.text() == "They agree on all 80 points."
    scale = studio.panel("Columns").standardise
    points, extent = plot.points, plot.view.extent
    studio.click(scale, QPoint(8, scale.height() // 2))
    now = studio.document.result.labels
    assert np.array_equal(plot.points, points)
    assert plot.view.extent == pytest.approx(extent)
    assert plots.reference.axes.x_range == pytest.approx(extent[:2])
    means = [points[now == at].mean(0) for at in range(2)]
    assert plot.view.centroids.at == pytest.approx(np.array(means))
    differing = min((kept != now).sum(), (kept == now).sum())
    assert plot.view.ringed.sum() == differing > 20
    assert f"{differing} ringed points" in plots.summary.text()
    assert f"index {adjusted_rand_score(kept, now):.2f}" in plots.summary.text()
    assert ("not standardised" in plots.now.text(), "not" in plots.kept.text()) == (True, False)
    studio.click(studio.panel("Compare").stop)
    assert (plots.reference.isVisible(), plot.view.ringed) == (False, None)


def test_a_result_is_compared_with_known_classes(studio, tmp_path):
    path, kinds = shoppers(tmp_path, 4)
    studio.drop(path)
    panel = studio.panel("Compare")
    studio.qtbot.keyClick(panel.classes, Key.Key_Down)
    studio.settle()
    labels, plots = studio.document.result.labels, studio.workspace.plots
    assert plots.reference.drawing.names == ("a", "b")
    assert f"index {adjusted_rand_score(kinds, labels):.2f}" in plots.summary.text()
    shown = [panel.counts.model().index(0, at + 1).data() for at in range(3)]
    assert shown == [str((labels[kinds == 0] == at).sum()) for at in range(3)]


def test_painting_ends_a_comparison(studio, plot):
    studio.lesson(0)
    studio.run()
    studio.click(studio.panel("Compare").keep)
    studio.window.focus_view()
    studio.press(Key.Key_P)
    plot.drag((4, 4), (5, 4))
    assert not studio.workspace.plots.reference.isVisible()


def test_presenting_enlarges_the_marks_and_captions_each_step(studio, plot):
    def badge_width():
        spot, image = plot.pixel(8, 5), plot.view.viewport().grab().toImage()
        colour = studio.document.presentation.colours[2]
        return sum(image.pixelColor(spot + QPoint(x, 0)).name() == colour for x in range(-16, 17))

    studio.lesson(0)
    window, usual = studio.window, badge_width()
    studio.press(Key.Key_F11)
    assert (window.isFullScreen(), window.sidebar.isVisible()) == (True, False)
    assert badge_width() > 1.6 * usual
    window.activateWindow()
    studio.qtbot.waitUntil(window.isActiveWindow)
    studio.press(Key.Key_S)
    assert window.caption.standing.text().startswith("Iteration 1")
    assert window.caption.sentence.text() == studio.story != ""
    assert window.caption.sentence.fontInfo().pixelSize() >= 28
    studio.press(Key.Key_Escape)
    assert (window.isFullScreen(), window.sidebar.isVisible()) == (False, True)


def test_a_note_is_saved_and_shown_on_opening(studio, tmp_path):
    studio.lesson(0)
    note = studio.window.note
    assert not note.isVisible()
    studio.action("note").trigger()
    studio.qtbot.keyClicks(note.field, "Step twice. Is <b> closer?")
    work = studio.save(tmp_path / "homework.kmeans")
    studio.action("home").trigger()
    studio.lesson(0)
    assert not note.isVisible()
    studio.drop(work)
    assert (note.isVisible(), note.field.toPlainText()) == (True, "Step twice. Is <b> closer?")
    assert np.array(studio.document.centers()[0]) == pytest.approx(np.array(START))


@pytest.mark.parametrize(
    "text",
    [
        "[[3, 3], [6, 2], [8, 5]]",
        "[3 3; 6 2; 8 5]",
        "initial_centroids = [3 3; 6 2; 8 5];",
        "initial_centroids = np.array([[3, 3], [6, 2], [8, 5]])",
        "[[3. 3.]\n [6. 2.]\n [8. 5.]]\n",
        "[(3, 3), (6, 2), (8, 5)]",
        "array([[3., 3.],\n       [6., 2.],\n       [8., 5.]], dtype=float32)",
        "(3, 3), (6, 2), (8, 5)",
        "3,3;6,2;8,5",
    ],
)
def test_centroids_are_read_as_courses_print_them(text):
    assert parse_centers(text) == START


@pytest.mark.parametrize(
    "text", ["", "[]", "[[1, 2], [3]]", "[a b; c d]", "[nan 1]", "x[1]\ty\n1\t2"]
)
def test_other_text_is_no_list_of_centroids(text):
    assert parse_centers(text) is None


def test_centroids_paste_into_the_window_and_the_field(studio, plot):
    studio.sample("Twelve blobs")
    QApplication.clipboard().setText("[[3, 3], [6, 2], [8, 5]]")
    studio.press(Key.Key_V, CTRL)
    assert plot.centers == pytest.approx(np.array(START))
    studio.type_into(studio.panel("Centres").entry, "[1 2 3; 4 5 6]")
    assert "2 numbers" in studio.message
    studio.type_into(studio.panel("Centres").entry, "[1 2; 4 5]")
    assert plot.centers == pytest.approx(np.array([[1, 2], [4, 5]]))
    assert studio.message == "", "an error goes once it is mended"


def test_centres_copy_as_a_course_has_them(studio):
    studio.lesson(1)
    panel = studio.panel("Centres")
    studio.action("from_zero").trigger()
    studio.settle()
    panel.table.copy()
    copied = np.loadtxt(QApplication.clipboard().text().splitlines()[1:])
    assert copied[:, 0].tolist() == list(range(16))
    assert copied[:, 2:] == pytest.approx(np.array(studio.document.centers()[0]) / 255, abs=1e-6)


@pytest.mark.parametrize("presenting", [False, True])
def test_a_long_message_shows_whole_and_covers_nothing(studio, presenting):
    studio.sample("Outliers")
    window, message = studio.window, studio.window.banner.message
    if presenting:
        studio.press(Key.Key_F11)
    window.banner.hide()
    studio.settle()
    height = studio.workspace.height()
    studio.document.refused.emit("That went wrong, for many reasons. " * 19)
    studio.qtbot.waitUntil(lambda: message.height() >= message.heightForWidth(message.width()))
    studio.qtbot.waitUntil(
        lambda: window.rect().contains(message.mapTo(window, message.rect().bottomRight()))
    )
    lowest = window.run_bar.mapTo(window, window.run_bar.rect().bottomLeft()).y()
    assert message.mapTo(window, QPoint()).y() > lowest
    window.banner.hide()
    studio.qtbot.waitUntil(lambda: studio.workspace.height() == height)


def test_a_long_caption_shows_whole(studio):
    studio.lesson(0)
    studio.press(Key.Key_F11)
    sentence = studio.window.caption.sentence
    studio.window.caption.say(
        "Iteration 2", "Each centroid moved to the mean. " * (sentence.width() // 240)
    )
    assert sentence.heightForWidth(sentence.width()) <= sentence.height()


def test_the_rail_fits_the_smallest_window(studio):
    studio.sample("Shop orders")
    studio.window.resize(studio.window.minimumSize())
    studio.action("note").trigger()
    studio.settle()
    shown = [each for each in studio.window.sidebar.buttons.values() if each.isVisible()]
    assert all(each.height() >= each.sizeHint().height() - 4 for each in shown)


def test_the_lesson_on_scaling_goes_as_its_note_says(studio, plot):
    studio.lesson(4)
    assert "Standardise" in studio.window.note.field.toPlainText()
    bands = plot.points[:, 1] > 4
    assert adjusted_rand_score(bands, studio.document.result.labels) < 0.05
    studio.click(studio.panel("Compare").keep)
    standardise = studio.panel("Columns").standardise
    studio.click(standardise, QPoint(8, standardise.height() // 2))
    assert adjusted_rand_score(bands, studio.document.result.labels) == 1
    assert "differ" in studio.workspace.plots.summary.text()
