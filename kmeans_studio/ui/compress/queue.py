"""The rows of a batch, and how each has fared."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from kmeans_studio.jobs.compress.batch import Done, Failed
from kmeans_studio.jobs.compress.sizes import size_text
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import tip

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_TITLES = ("Picture", "Before", "After")


@dataclass(frozen=True)
class Entry:
    source: Path
    sizes: tuple[int, int] | None = None
    """Bytes of the result and of the source, once it is done."""
    failed: bool = False
    story: str = ""

    @classmethod
    def of(cls, outcome: Done | Failed) -> "Entry":
        if isinstance(outcome, Failed):
            message = outcome.message.replace("add --force", "tick “Replace earlier results”")
            return cls(outcome.source, failed=True, story=message)
        story = "\n".join([outcome.line(), *outcome.notes()])
        return cls(outcome.source, (outcome.size, outcome.source_size), story=story)


class Queue(QAbstractTableModel):
    entries: tuple[Entry, ...] = ()

    def list_afresh(self, sources: list[Path]) -> None:
        self.beginResetModel()
        self.entries = tuple(map(Entry, sources))
        self.endResetModel()

    def record(self, at: int, entry: Entry) -> None:
        self.entries = (*self.entries[:at], entry, *self.entries[at + 1 :])
        self.dataChanged.emit(self.index(at, 0), self.index(at, len(_TITLES) - 1))

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.entries)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == _Role.TextAlignmentRole:
            return _alignment(section)
        across = orientation is Qt.Orientation.Horizontal
        return _TITLES[section] if across and role == _Role.DisplayRole else None

    def data(self, index: _Index, role: int = 0) -> Any:
        entry, across = self.entries[index.row()], index.column()
        match role:
            case _Role.DisplayRole:
                after, before = map(size_text, entry.sizes) if entry.sizes else ("", "")
                return (entry.source.name, before, "Failed" if entry.failed else after)[across]
            case _Role.ToolTipRole:
                return tip(entry.story or str(entry.source))
            case _Role.TextAlignmentRole:
                return _alignment(across)
            case _Role.ForegroundRole if entry.failed:
                return QColor(theme.current().danger)
            case _Role.ForegroundRole if entry.sizes and entry.sizes[0] > entry.sizes[1]:
                return QColor(theme.current().warning)
        return None


def _alignment(across: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if across else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter
