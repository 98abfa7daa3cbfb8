"""A seeded walk over the real window. Set WALK_STEPS and WALK_SEED for a longer or another one."""

import os
import random

import nibabel
import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QToolButton,
)

from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.samples.catalogue import LESSONS, SAMPLES
from kmeans_studio.jobs.samples.pictures import balloons, phantom
from kmeans_studio.ui.widgets import dialogs
from kmeans_studio.ui.widgets.controls import finish_typing

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
STEPS, SEED = int(os.environ.get("WALK_STEPS", 200)), int(os.environ.get("WALK_SEED", 0))
KEYS = [
    *(Key.Key_S, Key.Key_S, Key.Key_F5, Key.Key_F5, Key.Key_B, Key.Key_R, Key.Key_D, Key.Key_I),
    *(Key.Key_H, Key.Key_G, Key.Key_C, Key.Key_P, Key.Key_E, Key.Key_V, Key.Key_W, Key.Key_X),
    *(Key.Key_BracketLeft, Key.Key_BracketRight, Key.Key_Escape, Key.Key_Delete, Key.Key_F6),
    *(Key.Key_A, Key.Key_Up, Key.Key_Return, Key.Key_F2, Key.Key_F11),
]


def make_files(folder):
    numbers = np.random.default_rng(0).gamma(2, 1, (150, 4)).round(3)
    rows = "".join(f"{'xyz'[n % 3]},{','.join(map(str, row))}\n" for n, row in enumerate(numbers))
    (folder / "wide.csv").write_text("kind,a,b,c,d\n" + rows + "x,,1,2,3\n")
    (folder / "words.csv").write_text("a,b\nsome,words\nmore,text\n")
    lines = (
        f"c{n % 9},{n % 7 + 11}/03/2025,{n}.5,{'Agree' if n % 4 else 'Neutral'}\n"
        for n in range(40)
    )
    (folder / "orders.csv").write_text("customer,date,total,q\n" + "".join(lines))
    (folder / "broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    np.save(folder / "column.npy", numbers[:, 0])
    np.save(folder / "same.npy", np.ones((5, 2)))
    Image.fromarray(balloons(120)).save(folder / "photo.jpg")
    Image.fromarray(np.dstack([balloons(40), phantom(60)[:40]])).save(folder / "alpha.png")
    first, *rest = (Image.fromarray(np.roll(balloons(40), 5 * at, 1)) for at in range(4))
    first.save(folder / "moving.gif", save_all=True, append_images=rest, duration=30)
    Image.fromarray(phantom(90)).save(folder / "grey.png")
    volume = np.dstack([phantom(30) * np.int16(at) for at in range(1, 9)])
    nibabel.save(nibabel.Nifti1Image(volume, np.diag([1, 1, 3, 1])), folder / "volume.nii")
    return sorted(folder.iterdir())


class Walker:
    def __init__(self, studio, files, outputs, scratch):
        self.studio, self.window, self.files, self.outputs = studio, studio.window, files, outputs
        self.random = random.Random(SEED)
        self.scratch, self.next_file = scratch, None

    def drop(self):
        saved = sorted(self.outputs.glob("*.kmeans"))
        self.studio.drop(self.random.choice([*self.files, *saved[:3]]), wait=False)

    def sample(self):
        choice = self.random.choice([*SAMPLES, *LESSONS])
        (self.window.opener.sample if choice in SAMPLES else self.window.opener.lesson)(choice)

    def key(self):
        self.window.focus_view()
        self.studio.press(self.random.choice(KEYS), wait=False)

    def command(self):
        self.window.focus_view()
        keys = (Key.Key_Z, Key.Key_Z, Key.Key_Z, Key.Key_Y, Key.Key_M, Key.Key_S, Key.Key_C)
        self.studio.press(self.random.choice(keys), CTRL, wait=False)

    def export(self):
        if offered := self.window.saver.exports(self.window.workspace):
            self.window.saver.export(self.random.choice(offered))

    def apply(self):
        if saved := sorted(self.outputs.glob("*.kmeans")):
            self.studio.drop(self.random.choice(saved), self.random.choice(self.files), wait=False)

    def paste(self):
        texts = ("[[3, 3], [6, 2]]", "[9 9 9; 200 90 0]", "[40 120]", "p\tq\n1\t2\n5\t7\n9\t4\n")
        QApplication.clipboard().setText(self.random.choice(texts))
        self.window.focus_view()
        self.studio.press(Key.Key_V, CTRL, wait=False)

    def menu(self):
        """Any entry of the menu bar, or of a button's menu."""
        buttons = self.usable(QPushButton, QToolButton)
        menus = [each.menu() for each in (*self.window.menuBar().actions(), *buttons)]
        entries = [each for menu in filter(None, menus) for each in menu.actions()]
        usable = [each for each in entries if each.isEnabled() and each.objectName() != "quit"]
        self.random.choice(usable).trigger()
        for sheet in self.window.findChildren(QDialog):
            sheet.close()
        self.window.activateWindow()

    def turn(self):
        """To another panel or page."""
        switch = self.window.workspace and self.window.workspace.switch
        tabs = [*self.window.sidebar.buttons.values(), *(switch.buttons.values() if switch else ())]
        if tabs := [each for each in tabs if each.isVisible()]:
            self.studio.click(self.random.choice(tabs), wait=False)

    def write(self):
        """Into a field or the note, and not always to the end."""
        if fields := self.usable(QLineEdit, QPlainTextEdit):
            (field := self.random.choice(fields)).setFocus()
            self.studio.qtbot.keyClicks(field, self.random.choice("a25"))
            self.studio.press(self.random.choice([Key.Key_Return, Key.Key_End]), wait=False)

    def name(self):
        if self.studio.document.result:
            self.studio.document.mark(0, name=self.random.choice(["Ann", "<b>", "=1"]))

    def round_trip(self):
        """Saved work opens with its note and names, and exports what it did."""
        document, saved = self.studio.document, self.outputs / "trip.kmeans"
        finish_typing()
        self.studio.settle()
        if document.state is None:
            return
        if not document.player.finished and self.random.random() < 0.7:
            self.studio.run()
        finished, mode = document.player.finished, document.state.mode

        def facts():
            if not finished:
                return document.state.write_up
            offer = self.window.saver.exports(self.window.workspace)[0]
            suffix = max(offer.suffixes, key=(".tsv", ".png").__contains__)
            offer.write(target := self.scratch / f"trip{suffix}")
            return document.state.write_up, document.presentation, target.read_bytes()

        before, source = facts(), document.state.source
        self.next_file = saved
        self.studio.action("save_as").trigger()
        self.studio.settle()
        assert not self.window.saver.unsaved, self.studio.message
        self.studio.drop(saved)
        assert document.state.source is not source, self.studio.message
        assert not self.window.saver.unsaved
        if document.state.mode is not mode:
            self.studio.action("switch").trigger()
            self.studio.settle()
        assert facts() == before

    def save_file(self, _parent, _title, stem, suffixes):
        chosen, self.next_file = self.next_file, None
        return chosen or self.outputs / (stem + self.random.choice(suffixes))

    def usable(self, *kinds):
        found = (each for kind in kinds for each in self.window.findChildren(kind))
        return [each for each in found if each.isVisible() and each.isEnabled()]

    def mouse(self):
        area = self.random.choice([self.window.workspace] * 3 + [self.window.sidebar.current])
        if area is None:
            return
        spot = QPoint(self.random.randrange(area.width()), self.random.randrange(area.height()))
        target = area.childAt(spot)
        if target is None or self.opens_a_popup(target):
            return
        start = target.mapFrom(area, spot)
        end = start + QPoint(*self.random.choice([(0, 0), (0, 0), (40, 25), (-70, 10)]))
        button = self.random.choice([Qt.MouseButton.LeftButton] * 4 + [Qt.MouseButton.RightButton])
        qtbot = self.studio.qtbot
        qtbot.mousePress(target, button, pos=start)
        qtbot.mouseMove(target, end)
        qtbot.mouseRelease(target, button, pos=end)

    def control(self):
        controls = self.usable(QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox)
        control = self.random.choice(controls)
        if not isinstance(control, QAbstractButton):
            self.studio.qtbot.keyClick(control, self.random.choice([Key.Key_Up, Key.Key_Down]))
        elif not self.opens_a_popup(control):
            self.studio.click(control, wait=False)

    @staticmethod
    def opens_a_popup(widget):
        has_menu = hasattr(widget, "menu") and widget.menu() is not None
        return has_menu or isinstance(widget, QComboBox)

    def check(self):
        """Once all is quiet, what is on screen is what the document holds."""
        self.studio.settle()
        document = self.studio.document
        snapshot = document.snapshot
        if snapshot is None:
            return
        # A reopened result outlives its problem, which undo or a switch prepares again.
        assert np.array_equal(snapshot.dataset.points, document.problem.dataset.points)
        assert document.problem.source is document.state.source
        if snapshot.stop not in ("optimal", "held"):
            assert self.studio.status.startswith(f"Iteration {snapshot.iteration}")
        if document.state.mode is Mode.POINTS:
            assert self.studio.workspace.view.shown.order.moment.snapshot is snapshot


def test_a_random_walk_breaks_nothing(studio, tmp_path_factory, tmp_path, monkeypatch):
    outputs = tmp_path_factory.mktemp("outputs")
    walker = Walker(studio, make_files(tmp_path_factory.mktemp("inputs")), outputs, tmp_path)
    before = [path.read_bytes() for path in walker.files]
    for name, answer in {
        "save_file": walker.save_file,
        "choose_folder": lambda *_: outputs,
        "open_file": lambda *_: walker.random.choice(walker.files),
        "open_files": lambda *_: [walker.random.choice(walker.files)],
        "pick_colour": lambda *_: "#e60078",
        "confirm": lambda *_: True,
        "ask_to_save": lambda *_: "discard",
    }.items():
        monkeypatch.setattr(dialogs, name, answer)
    moves = {
        "drop": 2,
        "sample": 1,
        "key": 12,
        "command": 5,
        "export": 1,
        "apply": 1,
        "paste": 1,
        "menu": 4,
        "turn": 5,
        "write": 3,
        "name": 1,
        "round_trip": 2,
        "mouse": 8,
        "control": 10,
    }
    for move in walker.random.choices(list(moves), list(moves.values()), k=STEPS):
        getattr(walker, move)()
        QApplication.processEvents()
        if popup := QApplication.activePopupWidget():
            popup.close()
        if walker.random.random() < 0.45:
            walker.check()
    walker.check()
    assert [path.read_bytes() for path in walker.files] == before
    assert [path.name for path in outputs.rglob(".*")] == []
