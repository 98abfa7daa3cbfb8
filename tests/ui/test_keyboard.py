"""Typing, focus and shortcuts, across the three modes."""

import re
from collections import Counter

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLabel, QMenu, QToolButton

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
PICTURES = ["Balloons", "Brain phantom"]


def begin_typing(studio, field, text):
    field.setFocus()
    field.selectAll()
    studio.qtbot.keyClicks(field, text)


def repeated(items):
    return [item for item, times in Counter(items).items() if times > 1]


def test_a_number_that_is_still_being_typed_counts_at_a_click(studio):
    studio.sample("Three blobs")
    bar = studio.window.run_bar
    begin_typing(studio, bar.k, "5")
    studio.click(next(b for b in bar.findChildren(QToolButton) if b.defaultAction() is bar.run))
    assert len(studio.document.result.centers) == 5
    restarts = studio.panel("Restarts")
    begin_typing(studio, restarts.count, "7")
    studio.click(restarts.go)
    assert " of 7 " in restarts.gallery.item(0).text()


def test_space_runs_after_k_is_entered(studio):
    studio.sample("Three blobs")
    begin_typing(studio, studio.window.run_bar.k, "4")
    studio.press(Key.Key_Return)
    studio.press(Key.Key_Space)
    assert len(studio.document.result.centers) == 4


def test_space_runs_while_a_gallery_has_the_focus(studio):
    studio.lesson(2)
    studio.workspace.gallery.setFocus()
    studio.press(Key.Key_Space)
    assert "Converged" in studio.status


@pytest.mark.parametrize("sample", PICTURES)
def test_pictures_zoom_and_pan_alike(studio, sample):
    studio.sample(sample)
    view = studio.window.focusWidget()
    fitted = view.magnification()
    studio.press(Key.Key_1, CTRL)
    assert view.magnification() == pytest.approx(1)
    for _ in range(8):
        studio.press(Key.Key_Equal, CTRL)
    middle = view.rect().center().toPointF()
    before = view.pixel_at(middle)
    studio.press(Key.Key_Right)
    assert view.pixel_at(middle).x() > before.x()
    studio.press(Key.Key_0, CTRL)
    assert view.magnification() == pytest.approx(fitted)


def test_w_changes_how_labels_show(studio):
    studio.sample("Brain phantom")
    studio.press(Key.Key_W)
    assert studio.workspace.labelled.caption == "Overlay"


@pytest.mark.parametrize("sample", ["Three blobs", *PICTURES])
def test_no_keys_clash(studio, sample):
    studio.sample(sample)
    menus = studio.window.findChildren(QMenu)
    commands = {each for menu in menus for each in menu.actions()} - {studio.action("pause")}
    assert repeated(key.toString() for each in commands for key in each.shortcuts()) == []
    for menu in menus:
        texts = " ".join(each.text().lower() for each in menu.actions())
        assert repeated(re.findall(r"&(\w)", texts)) == []


@pytest.mark.parametrize(
    ("lesson", "deed", "keys"),
    [(0, "Regions", "G"), (1, "Move the wipe", "Shift+Arrows"), (2, "Next slice", "PgUp")],
)
def test_the_shortcut_sheet_lists_the_modes_keys(studio, lesson, deed, keys):
    studio.lesson(lesson)
    studio.press(Key.Key_D)
    studio.press(Key.Key_F1)
    sheet = studio.window.findChild(QDialog)
    words = [each.text() for each in sheet.findChildren(QLabel)]
    listed = [words[words.index(each) + 1] for each in (deed, "Step", "Undo")]
    assert listed == [keys, "S or F10", "Ctrl+Z"]
    assert ("Move the crosshair" in words) == (lesson == 0)


def test_tab_reaches_the_tools_above_the_view(studio, tmp_path):
    np.save(tmp_path / "wide.npy", np.random.default_rng(0).normal(size=(50, 4)))
    studio.drop(tmp_path / "wide.npy")
    reached = set()
    for _ in range(40):
        studio.press(Key.Key_Tab, wait=False)
        reached.add(studio.window.focusWidget().accessibleName())
    assert {"X axis", "Y axis", "Zoom to fit", "Number of clusters"} <= reached


def test_enter_sorts_the_rows_by_the_current_column(studio):
    studio.lesson(0)
    grid = studio.page("Rows").grid
    grid.setFocus()
    for key in (Key.Key_Right, Key.Key_Right, Key.Key_Right):
        studio.press(key)
    x = studio.document.problem.source.columns[0].numbers
    for sign in (1, -1):
        studio.press(Key.Key_Return)
        assert grid.rows.order.tolist() == np.argsort(sign * x, kind="stable").tolist()


def test_escape_dismisses_an_error_and_lets_go_of_a_swatch(studio, tmp_path):
    studio.sample("Balloons")
    studio.drop(tmp_path / "gone.png")
    studio.qtbot.waitUntil(lambda: not studio.action("cancel").isEnabled())
    assert "gone.png" in studio.message
    studio.press(Key.Key_Escape)
    assert studio.message == ""
    swatches = studio.workspace.colours.swatches
    studio.click(swatches.viewport(), swatches.visualItemRect(swatches.item(1)).center())
    assert studio.workspace.preview.chosen == 1
    studio.press(Key.Key_Escape)
    assert studio.workspace.preview.chosen is None


def test_f6_keeps_the_focus_in_each_panel(studio):
    studio.lesson(0)
    studio.run()
    sidebar = studio.window.sidebar
    for _ in sidebar.buttons:
        studio.press(Key.Key_F6)
        assert sidebar.current.isAncestorOf(studio.window.focusWidget())
