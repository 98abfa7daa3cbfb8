"""What is the same in every mode: opening, switching, saving, closing and failing."""

import gc
import shutil
import sys
import threading
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent, QSize, Qt, QThread
from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QScrollBar,
)

from kmeans_studio import progress
from kmeans_studio.files.atomic import writing
from kmeans_studio.jobs.compress.settings import Settings
from kmeans_studio.jobs.exports import Offer
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.samples.catalogue import SAMPLES
from kmeans_studio.jobs.samples.pictures import balloons, phantom
from kmeans_studio.ui.model import preferences
from kmeans_studio.ui.shell.app import CrashReporter
from kmeans_studio.ui.shell.window import MainWindow
from kmeans_studio.ui.widgets import theme

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(balloons(96)).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(0)
    rows = np.vstack([random.normal(mean, 1, (30, 2)) for mean in ((0, 0), (20, 0), (40, 30))])
    np.savetxt(tmp_path / "table.csv", rows, "%.3f", ",", header="<b>a</b>,b", comments="")
    return tmp_path / "table.csv"


def test_each_file_opens_in_its_mode(studio, photo, table, tmp_path):
    Image.fromarray(phantom(64)).convert("RGB").save(tmp_path / "grey.png")
    np.save(tmp_path / "array.npy", balloons(48))
    np.save(tmp_path / "volume.npy", np.random.default_rng(0).random((6, 7, 8)))
    shutil.copy(photo, tmp_path / "misnamed.csv")
    modes = {
        table: Mode.POINTS,
        photo: Mode.COMPRESS,
        tmp_path / "grey.png": Mode.SEGMENT,
        tmp_path / "array.npy": Mode.COMPRESS,
        tmp_path / "volume.npy": Mode.SEGMENT,
        tmp_path / "misnamed.csv": Mode.COMPRESS,
    }
    for path, mode in modes.items():
        studio.drop(path)
        assert (studio.document.state.source.origin.name, studio.document.state.mode) == (
            path.name,
            mode,
        )
        assert ("Converged" in studio.status) == (mode is not Mode.POINTS)
    assert studio.asked == []


def test_one_click_switches_modes_and_back(studio, photo):
    studio.drop(photo)
    studio.type_into(studio.window.run_bar.k, 9)
    buttons = studio.window.commands.modes.buttons
    studio.click(buttons[Mode.SEGMENT])
    assert len(studio.document.result.centers) == 4
    studio.click(buttons[Mode.COMPRESS])
    assert len(studio.document.result.centers) == 9


def test_only_the_modes_that_apply_are_shown(studio, photo):
    buttons = studio.window.commands.modes.buttons
    studio.sample("Three blobs")
    pages = studio.workspace.switch
    assert pages.isVisible()
    assert not any(button.isVisible() for button in buttons.values())
    studio.drop(photo)
    assert [mode for mode in Mode if buttons[mode].isVisible()] == [Mode.COMPRESS, Mode.SEGMENT]
    assert not pages.isVisible()


@pytest.mark.parametrize(
    "name", ["bad.png", "bad.mat", "bad.nii", "bad.xlsx", "bad.kmeans", "gone.csv"]
)
def test_an_unreadable_file_is_named_and_the_work_stays(studio, tmp_path, name):
    studio.lesson(0)
    before = studio.document.snapshot
    if name != "gone.csv":
        (tmp_path / name).write_bytes(bytes(range(256)))
    studio.drop(tmp_path / name)
    assert name in studio.message
    assert studio.document.snapshot is before


def test_every_sample_runs(studio):
    for name in SAMPLES[:-1]:
        studio.press(Key.Key_W, CTRL)
        studio.sample(name)
        studio.run()
        assert "Converged" in studio.status, name


def test_the_picture_lessons_wait_at_their_start(studio):
    for index, mode, k in ((1, Mode.COMPRESS, 16), (2, Mode.SEGMENT, 4)):
        studio.press(Key.Key_W, CTRL)
        studio.lesson(index)
        start = studio.document.snapshot
        assert (studio.document.state.mode, len(start.centers), start.iteration) == (mode, k, 0)
        studio.run()
        assert studio.document.result.inertia < start.inertia


def test_the_engine_runs_off_the_gui_thread_with_a_signal_per_iteration(studio):
    engine, heard = studio.document.workers.engine, []
    engine.yielded.connect(
        lambda _, snapshot: heard.append((QThread.currentThread(), snapshot.iteration)),
        Qt.ConnectionType.DirectConnection,
    )
    studio.lesson(0)
    studio.run()
    assert {thread for thread, _ in heard} == {engine}
    assert {at for _, at in heard} == set(range(studio.document.snapshot.iteration + 1))


def test_the_last_of_many_hurried_changes_wins(studio, photo, table):
    studio.drop(photo)
    for _ in range(5):
        studio.press(Key.Key_BracketRight, wait=False)
    studio.drop(photo, wait=False)
    studio.drop(table)
    assert studio.document.problem.source.origin.name == "table.csv"
    assert studio.document.snapshot is None


def test_names_follow_a_refit_and_survive_saving(studio, table, tmp_path):
    studio.drop(table)
    studio.run()
    studio.rename(2, "<i>far</i>")
    studio.type_into(studio.window.run_bar.k, 2)
    assert studio.document.presentation.names == ("", "<i>far</i>")
    centers = studio.document.centers()[0]
    work = studio.save(tmp_path / "work.kmeans")
    studio.press(Key.Key_W, CTRL)
    assert studio.document.state is None
    studio.drop(work)
    assert studio.document.presentation.names == ("", "<i>far</i>")
    assert np.array(studio.document.centers()[0]) == pytest.approx(np.array(centers))
    assert "Converged" in studio.status
    assert studio.asked == ["save_file"]


@pytest.mark.parametrize("sample", ["Balloons", "Brain phantom"])
def test_pictures_reopen_as_they_were_saved(studio, tmp_path, sample):
    studio.sample(sample)
    studio.type_into(studio.window.run_bar.k, 5)
    saved, centers = studio.document.result, studio.document.centers()[0]
    studio.drop(studio.save(tmp_path / "work.kmeans"))
    assert studio.document.result is not saved
    assert np.array(studio.document.centers()[0]) == pytest.approx(np.array(centers), abs=1e-3)
    assert studio.document.result.sizes == pytest.approx(saved.sizes, rel=1e-3)


def test_a_moved_source_can_be_located(studio, table, tmp_path):
    studio.drop(table)
    studio.run()
    work = studio.save(tmp_path / "work.kmeans")
    moved = table.rename(tmp_path / "renamed.csv")
    studio.drop(work)
    assert "table.csv" in studio.message
    studio.answers.append(moved)
    studio.click(studio.window.banner.remedy)
    assert studio.document.state.source.origin.name == "renamed.csv"
    assert "changed" not in studio.message


def test_saved_work_applies_to_another_file(studio, table, tmp_path):
    studio.drop(table)
    studio.run()
    work = studio.save(tmp_path / "work.kmeans")
    (tmp_path / "next.csv").write_text("b,<b>a</b>\n30,40\n0,1\n")
    studio.answers += [work, tmp_path / "next.csv"]
    studio.action("apply").trigger()
    studio.settle()
    studio.export(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "b,<b>a</b>,cluster\n30,40,3\n0,1,1\n"


def test_closing_asks_only_about_unsaved_edits(studio, table, tmp_path):
    studio.drop(table)
    studio.run()
    assert not studio.window.saver.unsaved
    studio.rename(0, "near")
    studio.answers.append("cancel")
    assert not studio.window.close()
    studio.answers += ["save", tmp_path / "work.kmeans"]
    studio.window.close()
    studio.qtbot.waitUntil(lambda: not studio.window.isVisible())
    assert "near" in (tmp_path / "work.kmeans").read_text()


def test_a_pin_left_in_the_other_mode_still_counts_as_unsaved(studio, photo):
    studio.drop(photo)
    studio.document.edit("Pin", settings=Settings(keep=("#e60078",)))
    studio.click(studio.window.commands.modes.buttons[Mode.SEGMENT])
    studio.answers.append("cancel")
    assert not studio.window.close()
    assert studio.asked == ["ask_to_save"]


def slow_export(studio, target, gate):
    def write(path):
        with writing(path) as scratch:
            scratch.write_text("half")
            while not gate.wait(0.01):
                progress.report()
            scratch.write_text("whole")

    studio.answers.append(target)
    studio.window.saver.export(Offer("Slow", target.stem, (".txt",), write))


def test_closing_in_mid_export_finishes_it_first(studio, tmp_path):
    gate = threading.Event()
    slow_export(studio, tmp_path / "out.txt", gate)
    assert not studio.window.close()
    assert "out.txt" in studio.message
    gate.set()
    studio.qtbot.waitUntil(lambda: not studio.window.isVisible())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "whole")]


def test_cancelling_an_export_keeps_the_old_file(studio, tmp_path):
    (tmp_path / "out.txt").write_text("old")
    slow_export(studio, tmp_path / "out.txt", threading.Event())
    studio.qtbot.waitUntil(studio.window.status_line.activity.isVisible)
    studio.press(Key.Key_Escape)
    assert "out.txt" in studio.message
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "old")]


def test_an_export_never_replaces_its_input(studio, table):
    before = table.read_bytes()
    studio.drop(table)
    studio.run()
    for title in (None, "History"):
        studio.export(table, title)
        assert "is an input" in studio.message
    assert table.read_bytes() == before


def test_pasted_work_is_saved_with_its_source_beside_it(studio, tmp_path):
    picture = QImage(8, 6, QImage.Format.Format_RGB32)
    picture.fill(0xFF336699)
    clipboard = QApplication.clipboard()
    for name, copy in (
        ("cells.tsv", lambda: clipboard.setText("p\tq\n1.5\t2\n3.5\t7\n9.1\t4\n2.2\t8\n")),
        ("picture.png", lambda: clipboard.setImage(picture)),
    ):
        copy()
        studio.press(Key.Key_V, CTRL)
        studio.drop(studio.save((tmp_path / name).with_suffix(".kmeans")))
        assert studio.document.problem.source.origin.paths == (tmp_path / name,)


def test_an_unexpected_error_offers_to_save(studio, tmp_path, monkeypatch):
    studio.lesson(0)
    monkeypatch.setattr(sys, "__excepthook__", lambda *_: None)
    studio.answers += [True, tmp_path / "rescued.kmeans"]
    CrashReporter(studio.window).hook(RuntimeError, RuntimeError("boom"), None)
    studio.settle()
    assert studio.asked == ["unexpected_error", "save_file"]
    assert "Three blobs" in (tmp_path / "rescued.kmeans").read_text()


def test_recent_files_theme_and_speed_are_remembered(studio, table, qtbot):
    studio.answers.append([table])
    studio.press(Key.Key_O, CTRL)
    studio.window.set_theme("dark")
    studio.window.run_bar.speed.setValue(2)
    studio.window.close()
    qtbot.waitUntil(
        lambda: (
            '"speed":2' in preferences._path().read_text()
            if preferences._path().exists()
            else False
        )
    )
    preferences._known.clear()
    again = MainWindow()
    qtbot.addWidget(again)
    assert (again.opener.recent(), again.run_bar.speed.value()) == ([table], 2)
    assert theme.current() is theme.DARK
    again.set_theme("system")


@pytest.mark.parametrize("sample", ["Three blobs", "Balloons", "Brain phantom"])
def test_every_control_has_a_name_for_screen_readers(studio, sample):
    studio.sample(sample)
    for tab in filter(QAbstractButton.isVisible, studio.window.sidebar.buttons.values()):
        studio.click(tab)
        nameless = [
            (type(control).__name__, tab.text())
            for kind in (QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox)
            for control in studio.window.centralWidget().findChildren(kind)
            if control.isVisible()
            and not (control.accessibleName() or (kind is QAbstractButton and control.text()))
            and not isinstance(control, QScrollBar)
            and control.focusPolicy() != Qt.FocusPolicy.NoFocus
        ]
        assert nameless == []


def test_the_first_window_leaves_room_for_its_frame(studio, qtbot):
    first = MainWindow()
    qtbot.addWidget(first)
    assert first.height() < first.screen().availableSize().height()
    # 1280 x 720 at 125%, less a title bar.
    assert first.minimumSize().boundedTo(QSize(1024, 550)) == first.minimumSize()


def test_opening_work_again_and_again_leaks_no_widget(studio):
    def tour():
        for name in ("Three blobs", "Shop orders", "Balloons", "Brain phantom"):
            studio.action("home").trigger()
            studio.sample(name)
            studio.run()
            for tab in filter(QAbstractButton.isVisible, studio.window.sidebar.buttons.values()):
                studio.click(tab)
        studio.action("home").trigger()
        studio.settle()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        return Counter(type(widget).__name__ for widget in QApplication.allWidgets())

    first = tour()
    assert tour() - first == Counter()
