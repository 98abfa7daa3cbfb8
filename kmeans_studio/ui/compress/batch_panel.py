"""Many pictures, compressed with the settings on screen."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QHeaderView, QProgressBar, QWidget

from kmeans_studio.files.images import SUFFIXES
from kmeans_studio.files.targets import Destination
from kmeans_studio.jobs.compress.batch import BatchOptions, Done, Failed, compress_all
from kmeans_studio.jobs.compress.settings import DEFAULT_QUALITY, Settings
from kmeans_studio.jobs.compress.sizes import Total, size_text
from kmeans_studio.jobs.compress.targets import find_pictures, name_targets
from kmeans_studio.jobs.narration import count
from kmeans_studio.ui.compress.figures import QUALITY_HINT
from kmeans_studio.ui.compress.preview import Preview
from kmeans_studio.ui.model.workers import Job
from kmeans_studio.ui.widgets import dialogs, theme
from kmeans_studio.ui.widgets.controls import (
    ElidedLabel,
    action,
    button,
    column,
    label,
    named,
    row,
    spin,
    tip,
    tool,
)
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.workspace import Panel

_FILTERS = (f"Pictures ({' '.join('*' + suffix for suffix in SUFFIXES)})", "All files (*)")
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
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.list_afresh([])

    def list_afresh(self, sources: list[Path]) -> None:
        self.beginResetModel()
        self.entries, self.total, self.failures = list(map(Entry, sources)), Total(len(sources)), 0
        self.endResetModel()

    def record(self, at: int, entry: Entry) -> None:
        self.entries[at] = entry
        self.failures += entry.failed
        if entry.sizes:
            self.total.add(*entry.sizes)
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


def _entries(
    sources: list[Path], folder: Path | None, options: BatchOptions
) -> Iterator[tuple[int, Entry]]:
    with closing(
        compress_all(name_targets(sources, Destination(folder) if folder else None), options)
    ) as outcomes:
        yield from enumerate(map(Entry.of, outcomes))


class BatchPanel(Panel):
    """It holds only paths, so a batch carries on while other work is opened."""

    title = "Batch"
    icon = "image-multiple-outline"
    tall = True

    def __init__(self, preview: Preview, parent: QWidget) -> None:
        super().__init__(preview.document, parent)
        self._preview = preview
        self._folder: Path | None = None
        self._job: Job | None = None
        self.queue = Queue(self)
        self.table = Grid("Batch", self)
        self.table.setModel(self.queue)
        self.table.setSelectionBehavior(Grid.SelectionBehavior.SelectRows)
        self.table.horizontalHeader().setDefaultSectionSize(82)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.clicked.connect(self._tell)
        self.table.activated.connect(self._tell)
        self._add = action(self, "Add", self._choose_files, icon="plus", hint="Add pictures")
        self._empty = action(self, "Clear", partial(self._list, []), icon="close")
        self.shared = QCheckBox("One palette for all")
        self.fitted = QCheckBox("Fit each in")
        self.budget = spin("Size to fit each picture in", 1, 1_000_000)
        self.budget.setSuffix(" KB")
        self.budget.setValue(200)
        self.aimed = QCheckBox("Each at quality")
        self.quality = spin("Quality for each picture to reach", 0, 100, QUALITY_HINT)
        self.quality.setValue(DEFAULT_QUALITY)
        self.quality.setMinimumWidth(self.budget.sizeHint().width())
        self.replacing = QCheckBox("Replace earlier results")
        self._place = ElidedLabel("muted")
        self.choose = button("Folder…", self._choose_folder, icon="folder-outline")
        self.bar = named(QProgressBar(textVisible=False), "Batch progress")
        self.total = label(wrap=True)
        self.go = button("", self._start_or_stop, primary=True)
        destination = row(self._place, self.choose)
        destination.setStretch(0, 1)
        self.setLayout(
            column(
                row(label("Batch", "heading"), None, tool(self._add), tool(self._empty)),
                *(self.table, self.bar, self.total, self.shared),
                row(self.aimed, None, self.quality),
                *(row(self.fitted, None, self.budget), self.replacing, destination, self.go),
                margin=12,
                spacing=6,
            )
        )
        for aim, other in ((self.fitted, self.aimed), (self.aimed, self.fitted)):
            aim.clicked.connect(lambda _, other=other: other.setChecked(False))
            aim.toggled.connect(self._show)
        self._show()

    def take(self, paths: list[Path]) -> None:
        """Queue files and folders in place of those that were listed."""
        if self._job:
            self.document.told.emit("A batch is still running. Drop these again when it has ended.")
            return
        work = partial(find_pictures, paths, self._folder, self.document.told.emit)
        self.document.workers.tasks.submit(work, self._list, key="queue", doing="Listing pictures")

    def _sources(self) -> list[Path]:
        return [entry.source for entry in self.queue.entries]

    def _list(self, sources: list[Path]) -> None:
        if not self._job:
            self.queue.list_afresh(sources)
            self._show()

    def _choose_files(self) -> None:
        if paths := dialogs.open_files(self, "Add pictures to the batch", _FILTERS):
            self.take([*self._sources(), *paths])

    def _choose_folder(self) -> None:
        self._folder = dialogs.choose_folder(self, "Save the results in") or self._folder
        self._show()

    def _tell(self, index: QModelIndex) -> None:
        entry = self.queue.entries[index.row()]
        if entry.story:
            (self.document.refused if entry.failed else self.document.told).emit(entry.story)

    def _start_or_stop(self) -> None:
        if self._job:
            self._job.cancel()
        elif state := self.document.state:
            options = BatchOptions(
                replace(state.recipe.run, k=state.run.k, placed=()),
                self.document.settings_as(Settings),
                self._preview.chosen_kind,
                1000 * self.budget.value() if self.fitted.isChecked() else None,
                self.quality.value() if self.aimed.isChecked() else None,
                shared=self.shared.isChecked(),
                force=self.replacing.isChecked(),
            )
            self._list(self._sources())
            entries = _entries(self._sources(), self._folder, options)
            self._job = self.document.workers.batch.stream(
                entries, self._record, ended=self._on_ended, doing="Compressing"
            )
            self._show()

    def _record(self, numbered: tuple[int, Entry]) -> None:
        self.queue.record(*numbered)
        self.table.scrollTo(self.queue.index(numbered[0], 0))
        self._show()

    def _on_ended(self) -> None:
        self._job = None
        self._show()

    def _show(self) -> None:
        entries, idle = self.queue.entries, self._job is None
        total, failures = self.queue.total, self.queue.failures
        self.bar.setVisible(bool(entries))
        self.bar.setRange(0, max(1, len(entries)))
        self.bar.setValue(total.done + failures)
        if total.done or failures or not idle:
            failed = f" {failures:,} failed: click a red row for the cause." if failures else ""
            self.total.setText(f"{total}.{failed}")
        elif entries:
            self.total.setText("Each takes the K and options on screen.")
        else:
            self.total.setText("Drop several pictures or a folder on the window.")
        self._place.setText(f"In {self._folder}" if self._folder else "Saved beside each picture")
        pictures = count(len(entries), "picture") if entries else "all"
        self.go.setText(f"Compress {pictures}" if idle else "Stop")
        self.go.setEnabled(bool(entries))
        self.budget.setEnabled(idle and self.fitted.isChecked())
        self.quality.setEnabled(idle and self.aimed.isChecked())
        for control in (self.shared, self.aimed, self.fitted, self.replacing, self.choose):
            control.setEnabled(idle)
        self._add.setEnabled(idle)
        self._empty.setEnabled(idle and bool(entries))
