"""Nothing that a user has done is lost: each test reads the saved file back."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.samples.pictures import balloons, phantom
from kmeans_studio.jobs.work.reopen import reopen
from kmeans_studio.ui.shell import recovery
from tests.scan_files import SECRETS, save_series, tissues
from tests.ui.conftest import PATIENCE_MS

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def grey(studio, tmp_path):
    Image.fromarray(phantom(64)).save(tmp_path / "grey.png")
    studio.drop(tmp_path / "grey.png")
    return tmp_path / "grey.png"


@pytest.fixture
def table(studio, tmp_path):
    random = np.random.default_rng(0)
    rows = np.vstack([random.normal(mean, 1, (20, 2)) for mean in ((0, 0), (20, 0), (40, 30))])
    lines = (f"person{at},{a:.3f},{b:.3f}\n" for at, (a, b) in enumerate(rows))
    (tmp_path / "table.csv").write_text("who,a,b\n" + "".join(lines))
    studio.drop(tmp_path / "table.csv")
    studio.run()
    return tmp_path / "table.csv"


@pytest.fixture
def named(studio, table, tmp_path):
    studio.rename(2, "far")
    return studio.save(tmp_path / "work.kmeans")


def saved_result(path, mode):
    return json.loads(path.read_text())["modes"][mode]["result"]


def dotted(studio):
    return studio.window.windowTitle().startswith("•")


def switch(studio):
    studio.press(Key.Key_M, CTRL)


def leave_out_first_row(studio):
    rows = studio.page("Rows")
    first = rows.grid.visualRect(rows.grid.model().index(0, 0))
    studio.click(rows.grid.viewport(), first.center())
    studio.click(rows.leave_out)


def test_names_in_the_other_mode_are_saved_on_closing(studio, grey, tmp_path):
    studio.rename(1, "fluid")
    switch(studio)
    studio.answers += ["save", tmp_path / "w.kmeans"]
    studio.window.close()
    studio.qtbot.waitUntil(lambda: not studio.window.isVisible(), timeout=PATIENCE_MS)
    assert saved_result(tmp_path / "w.kmeans", "segment")["names"] == ["", "fluid", "", ""]


def test_a_look_at_the_other_mode_overwrites_nothing(studio, grey, tmp_path):
    work = studio.save(tmp_path / "w.kmeans")
    before = saved_result(work, "segment")["centers"]
    studio.drop(work)
    switch(studio)
    assert not dotted(studio)
    studio.press(Key.Key_S, CTRL)
    assert saved_result(work, "segment")["centers"] == before
    assert reopen(work).work.mode is Mode.SEGMENT


def test_both_modes_reopen_and_undo_crosses_a_switch(studio, grey, tmp_path):
    studio.rename(0, "air")
    switch(studio)
    studio.type_into(studio.window.run_bar.k, 5)
    studio.drop(studio.save(tmp_path / "w.kmeans"))
    assert (studio.document.state.mode, len(studio.document.result.centers)) == (Mode.COMPRESS, 5)
    switch(studio)
    assert (studio.document.presentation.names[0], dotted(studio)) == ("air", False)
    studio.press(Key.Key_Z, CTRL)
    assert (studio.document.state.mode, dotted(studio)) == (Mode.COMPRESS, False)


@pytest.mark.parametrize("change", ["clear", "k", "seed"])
def test_saving_before_a_new_result_keeps_the_last_one(studio, table, tmp_path, change):
    studio.window.focus_view()
    studio.press(Key.Key_D)
    studio.run()
    studio.rename(2, "far")
    work = studio.save(tmp_path / "w.kmeans")
    before = saved_result(work, "points")
    studio.window.focus_view()
    if change == "clear":
        studio.press(Key.Key_X)
    else:
        studio.type_into(getattr(studio.window.run_bar, change), 5)
        assert dotted(studio)
    assert not studio.document.player.finished
    studio.press(Key.Key_S, CTRL)
    after = saved_result(work, "points")
    assert (after["names"], after["centers"]) == (["", "", "far"], before["centers"])
    studio.drop(work)
    assert (studio.document.presentation.names[2], dotted(studio)) == ("far", False)
    if change == "k":
        studio.run()
        assert len(studio.document.result.centers) == 5


def test_a_start_that_was_placed_after_a_run_is_what_reopens(studio, table, tmp_path):
    studio.window.focus_view()
    studio.press(Key.Key_X)
    studio.document.place("Place", [[1, 1], [30, 20]])
    studio.settle()
    studio.drop(studio.save(tmp_path / "w.kmeans"))
    assert np.array(studio.document.centers()[0]) == pytest.approx(np.array([[1, 1], [30, 20]]))


def test_running_reopened_work_again_is_no_edit(studio, named):
    studio.drop(named)
    studio.run()
    assert (studio.document.presentation.names[2], dotted(studio)) == ("far", False)
    studio.rename(0, "near")
    assert dotted(studio)
    studio.window.focus_view()
    studio.press(Key.Key_Z, CTRL)
    assert not dotted(studio)


@pytest.mark.parametrize("leaving", ["save", "close"])
def test_a_name_that_is_still_being_typed_is_saved(studio, named, leaving):
    grid = studio.panel("Centres").table
    studio.click(grid.viewport(), grid.visualRect(grid.model().index(0, 0)).center())
    studio.press(Key.Key_F2)
    studio.qtbot.keyClicks(QApplication.focusWidget(), "near")
    if leaving == "save":
        studio.press(Key.Key_S, CTRL)
        assert QApplication.focusWidget() is grid
    else:
        studio.answers.append("save")
        studio.window.close()
        studio.qtbot.waitUntil(lambda: not studio.window.isVisible(), timeout=PATIENCE_MS)
    assert saved_result(named, "points")["names"] == ["near", "", "far"]


def test_a_seed_that_is_still_being_typed_is_the_one_that_runs(studio, table):
    studio.window.run_bar.seed.setFocus()
    studio.qtbot.keyClicks(studio.window.run_bar.seed, "7")
    studio.press(Key.Key_F5)
    assert (studio.document.state.run.seed, studio.document.player.finished) == (7, True)


def test_a_run_that_never_finished_is_saved_as_far_as_it_has_got(studio, tmp_path):
    studio.lesson(0)
    studio.drop(studio.save(tmp_path / "w.kmeans"))
    studio.press(Key.Key_S)
    studio.press(Key.Key_S, CTRL)
    assert saved_result(tmp_path / "w.kmeans", "points")["iteration"] == 1


@pytest.mark.parametrize(("key", "centers"), [(Key.Key_R, [3, 3, 6, 2, 8, 5]), (Key.Key_X, [])])
def test_an_exercise_that_was_tried_does_not_open_at_its_answer(studio, tmp_path, key, centers):
    studio.lesson(0)
    studio.action("note").trigger()
    studio.qtbot.keyClicks(studio.window.note.field, "Where does it end?")
    studio.run()
    studio.press(key)
    studio.drop(studio.save(tmp_path / "w.kmeans"))
    assert np.ravel(studio.document.centers()[0]).tolist() == pytest.approx(centers)
    assert (studio.message, dotted(studio)) == ("", False)
    assert saved_result(tmp_path / "w.kmeans", "points")["stop"] == "converged"


def test_a_stray_paste_asks_about_left_out_rows(studio, table, tmp_path):
    assert not dotted(studio)
    leave_out_first_row(studio)
    assert dotted(studio)
    QApplication.clipboard().setText("42")
    studio.window.focus_view()
    studio.answers += ["save", tmp_path / "w.kmeans"]
    studio.press(Key.Key_V, CTRL)
    assert reopen(tmp_path / "w.kmeans").work.modes[Mode.POINTS].recipe.settings.left_out == (0,)


def test_opening_asks_about_a_setting_of_a_scan(studio, grey, tmp_path):
    studio.type_into(studio.panel("Options").smooth, 1)
    Image.fromarray(balloons(32)).save(tmp_path / "next.png")
    studio.answers.append("cancel")
    studio.drop(tmp_path / "next.png")
    assert (studio.document.state.source.origin.name, dotted(studio)) == ("grey.png", True)


def test_a_source_that_gains_a_column_and_a_row_keeps_its_work(studio, table, tmp_path):
    leave_out_first_row(studio)
    studio.rename(2, "far")
    work, centers = studio.save(tmp_path / "w.kmeans"), studio.document.centers()[0]
    header, *rows = table.read_text().splitlines()
    grown = [f"{row},{at * 7 % 11}.5" for at, row in enumerate(["newcomer,1.0,1.0", *rows])]
    table.write_text("\n".join([f"{header},c", *grown]))
    studio.drop(work)
    assert "has changed" in studio.message
    assert np.array(studio.document.centers()[0]) == pytest.approx(np.array(centers))
    assert studio.document.presentation.names == ("", "", "far")
    assert studio.document.problem.settings.left_out == (1,)
    assert "person0" not in work.read_text()


def test_applying_the_open_work_takes_the_names_that_it_then_saves(studio, named, table):
    studio.rename(0, "near")
    studio.answers += [named, table, "save"]
    studio.action("apply").trigger()
    studio.settle()
    assert studio.document.state.run.held
    assert studio.document.presentation.names == ("near", "", "far")


def test_the_report_is_the_same_after_reopening(studio, named, tmp_path):
    studio.panel("Choose K")
    before = studio.export(tmp_path / "before.html", "Report").read_text()
    assert "Choosing K" in before
    studio.press(Key.Key_S, CTRL)
    studio.press(Key.Key_W, CTRL)
    studio.drop(named)
    assert studio.window.run_bar.start.currentText() == "Best"
    assert studio.export(tmp_path / "after.html", "Report").read_text() == before


def test_a_file_that_changed_on_disk_is_replaced_only_if_agreed(studio, named):
    studio.press(Key.Key_S, CTRL, wait=False)
    studio.press(Key.Key_S, CTRL)
    theirs = named.read_text().replace("far", "theirs")
    named.write_text(theirs)
    studio.rename(0, "near")
    studio.answers.append(False)
    studio.press(Key.Key_S, CTRL)
    assert (named.read_text(), dotted(studio)) == (theirs, True)
    studio.answers.append(True)
    studio.press(Key.Key_S, CTRL)
    assert saved_result(named, "points")["names"] == ["near", "", "far"]


def test_pasted_cells_are_stored_once(studio, tmp_path):
    (tmp_path / "w.tsv").write_text("someone else's")
    QApplication.clipboard().setText("p\tq\n1.5\t2\n3.5\t7\n9.1\t4\n2.2\t8\n")
    studio.press(Key.Key_V, CTRL)
    studio.save(tmp_path / "w.kmeans")
    studio.run()
    studio.press(Key.Key_S, CTRL)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["w-2.tsv", "w.kmeans", "w.tsv"]
    assert reopen(tmp_path / "w.kmeans").work.source.row_count == 4


def test_a_seed_of_the_command_line_shows_whole(studio, table, tmp_path, cli):
    cli("cluster", table, "--seed", 2**40, "--save", tmp_path / "w.kmeans")
    studio.drop(tmp_path / "w.kmeans")
    assert studio.window.run_bar.seed.text() == str(2**40)


def recovery_copy(studio, state_folder, holding):
    def copies():
        found = state_folder.rglob("[!.]*.kmeans")
        return [path for path in found if holding in path.read_text()]

    studio.qtbot.waitUntil(lambda: bool(copies()), timeout=PATIENCE_MS)
    return copies()[0]


def crash(studio, copy):
    """Leaves the copy as a dead process does, with a lock in its name, and the window empty."""
    left = shutil.copy(copy, copy.with_stem("left"))
    holder = "from PySide6.QtCore import QLockFile as L; import os, sys; "
    holder += "lock = L(sys.argv[1]); lock.lock(); os._exit(1)"
    subprocess.run([sys.executable, "-c", holder, left.with_suffix(".lock")], env=os.environ)
    studio.answers.append("discard")
    studio.press(Key.Key_W, CTRL)
    studio.qtbot.waitUntil(lambda: not copy.exists(), timeout=PATIENCE_MS)
    studio.window.offer_recovery()
    studio.settle()
    return left


def test_work_is_recovered_after_a_crash_and_saves_to_its_own_file(studio, named, state_folder):
    studio.rename(0, "near")
    copy = recovery_copy(studio, state_folder, "near")
    assert "person" not in copy.read_text()
    assert recovery.abandoned() is None, "a running window's copy is not offered"
    left = crash(studio, copy)
    assert "table.csv" in studio.message
    studio.click(studio.window.banner.remedy)
    assert (studio.document.presentation.names, dotted(studio)) == (("near", "", "far"), True)
    studio.press(Key.Key_S, CTRL)
    assert saved_result(named, "points")["names"] == ["near", "", "far"]
    studio.qtbot.waitUntil(lambda: not list(left.parent.glob("*.kmeans")), timeout=PATIENCE_MS)


def test_a_recovery_copy_names_no_patient_and_can_be_discarded(studio, tmp_path, state_folder):
    save_series(tmp_path / SECRETS[0], tissues())
    studio.drop(tmp_path / SECRETS[0])
    studio.rename(0, "bone")
    copy = recovery_copy(studio, state_folder, "bone")
    assert not any(secret in copy.read_text() for secret in SECRETS)
    left = crash(studio, copy)
    studio.click(studio.window.banner.alternative)
    assert (left.exists(), studio.message) == (False, "")


def test_a_recovery_copy_holds_no_pasted_cells(studio, state_folder):
    QApplication.clipboard().setText("who\tp\nann\t1.5\nbob\t3.5\ncyd\t9.1\ndee\t2.2\n")
    studio.press(Key.Key_V, CTRL)
    studio.run()
    studio.rename(0, "low")
    recovery_copy(studio, state_folder, '"low"')
    assert not any("bob" in path.read_text() for path in state_folder.rglob("*.*"))
