"""Chooses what the scatter shows, where more than two columns are clustered."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from kmeans_studio.jobs.points.scatter.projection import Projection
from kmeans_studio.ui.widgets.controls import label, named, row


class AxesChooser(QWidget):
    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.wish: tuple[str, str] | None = None
        """The columns across and up; None for principal components."""
        self._columns: tuple[str, ...] = ()
        self.across, self.up = (
            named(QComboBox(), "X axis"),
            named(QComboBox(), "Y axis"),
        )
        for box in (self.across, self.up):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.setMinimumWidth(96)
            box.setMaximumWidth(170)
            box.view().setMinimumWidth(240)
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            box.setMinimumContentsLength(12)
            box.activated.connect(self._on_activated)
        self.setLayout(row(label("  X", "muted"), self.across, label("Y", "muted"), self.up))
        self.hide()

    def forget(self) -> None:
        self.wish = None

    def show_for(self, projection: Projection) -> None:
        self._columns = projection.problem.columns
        self.setVisible(len(self._columns) > 2)
        for number, box in enumerate((self.across, self.up)):
            box.clear()
            box.addItems([f"Component {number + 1}", *self._columns])
            box.setCurrentIndex(projection.axes[number] + 1 if len(projection.axes) == 2 else 0)

    def _on_activated(self, index: int) -> None:
        other = self.up if self.sender() is self.across else self.across
        if index and other.currentIndex() in (0, index):
            other.setCurrentIndex(2 if index == 1 else 1)
        across, up = self.across.currentText(), self.up.currentText()
        self.wish = (across, up) if index else None
        self.chosen.emit()
