"""The rows that are selected, shared by the scatter and the row table."""

from PySide6.QtCore import QObject, Signal

from kmeans_studio.arrays import Bools


class Selection(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.mask: Bools | None = None
        """Over all the table's rows, left-out ones too. Replace it; never change it in place."""

    def set(self, mask: Bools | None) -> None:
        self.mask = mask if mask is not None and mask.any() else None
        self.changed.emit()
