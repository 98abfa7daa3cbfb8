"""Under the pictures, and only where they apply: an animation's player, and the backdrop."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from kmeans_studio.ui.compress.preview import Preview
from kmeans_studio.ui.compress.stage import Stage
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import Segmented, action, label, row, slider, tool

_BACKDROPS = {"": "Checks", "white": "White", "black": "Black"}


class ViewBar(QWidget):
    def __init__(self, preview: Preview, stage: Stage, parent: QWidget) -> None:
        super().__init__(parent)
        self._preview, self._stage = preview, stage
        self.play = action(parent, "Play or pause the animation", self._toggle, keys=("A",))
        self.position = slider("Frame", 0, 0, 0)
        self.position.valueChanged.connect(self._seek)
        self._count = label(role="muted")
        self._count.setMinimumWidth(self.fontMetrics().horizontalAdvance("Frame 000 of 000"))
        self.backdrop = Segmented(_BACKDROPS)
        self.backdrop.setToolTip("What shows through the transparent parts. It is not exported.")
        self.backdrop.chosen.connect(self._set_backdrop)
        self._player, self._backdrops = QWidget(), QWidget()
        self._player.setLayout(row(tool(self.play, text=False), self.position, self._count))
        self._backdrops.setLayout(row(None, label("Backdrop", "muted"), self.backdrop))
        layout = row(self._player, self._backdrops, spacing=16)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        preview.changed.connect(self._show)
        preview.ticked.connect(self._show_position)
        self.hide()

    def _show(self) -> None:
        if (frame := self._preview.frame) is None:
            return
        animation, see_through = frame.problem.animation, len(frame.problem.columns) == 4
        self._player.setVisible(bool(animation))
        self._backdrops.setVisible(see_through)
        self.setVisible(bool(animation) or see_through)
        self.play.setEnabled(bool(animation))
        self.play.setIcon(theme.icon("pause" if self._preview.playing else "play"))
        self.position.setEnabled(bool(frame.stills))
        with QSignalBlocker(self.position):
            self.position.setMaximum(len(animation.frames) - 1 if animation else 0)
        self._show_position()

    def _show_position(self) -> None:
        with QSignalBlocker(self.position):
            self.position.setValue(self._preview.position)
        self._count.setText(f"Frame {self._preview.position + 1} of {self.position.maximum() + 1}")

    def _toggle(self) -> None:
        self._preview.play(not self._preview.playing)

    def _seek(self, position: int) -> None:
        self._preview.position = position
        self._preview.play(False)

    def _set_backdrop(self) -> None:
        self._stage.set_backdrop(QColor(name) if (name := self.backdrop.value) else None)
