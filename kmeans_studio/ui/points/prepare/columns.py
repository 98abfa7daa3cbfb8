"""The list of columns: which are clustered, and how."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtGui import QColor, QInputEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QHeaderView,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.prepare.roles import (
    ColumnRole,
    Role,
    column_roles,
    has_roles,
    is_automatic,
    is_standardised,
)
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.samples.catalogue import is_drawn
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import (
    Segmented,
    action,
    column,
    label,
    named,
    row,
    tip,
    tool,
)
from kmeans_studio.ui.widgets.grid import MOST_FITTED, Grid
from kmeans_studio.ui.widgets.workspace import Panel

_Index = QModelIndex | QPersistentModelIndex
_Data = Qt.ItemDataRole
_Check = Qt.CheckState
NAME, REMARK, LOG, CAP = range(4)

_ONE_HOT = "Ticked, each of its values becomes a yes or no, and together they weigh as one column."
_WHY = {
    Role.IDENTIFIER: "It names rows instead of measuring them.",
    Role.DATE: "It holds dates or times. Ticked, a date counts as the days since then.",
    Role.TEXT: "It holds text that seldom repeats.",
    Role.CATEGORY: _ONE_HOT,
    Role.CODE: f"Its numbers look like names of groups. {_ONE_HOT}",
    Role.CONSTANT: "Every row has the same value.",
    Role.EMPTY: "Most rows have no value, so using it would leave them out.",
    Role.GAPPY: "Its gaps, on top of the other columns', would leave out most rows.",
    Role.CLUSTER: "It is the result of an earlier clustering.",
    Role.RECORD: "The survey tool noted it, so it is no answer.",
}
_UNRELATED = "It has no groups of its own and no tie to any other column, so it only blurs them."
_YES_NO = "It counts as 1 or 0. Such columns start ticked where they outnumber the measurements."
_HINTS = {
    LOG: "Cluster its logarithm, so that a few very large values do not decide everything.",
    CAP: "Treat its outliers as the nearest ordinary value, so that they cannot claim a centre.",
}


def _with(names: tuple[str, ...], name: str, present: bool) -> tuple[str, ...]:
    return tuple(sorted({*names, name} if present else {*names} - {name}))


class _Columns(QAbstractTableModel):
    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self._document = document
        self.roles: tuple[ColumnRole, ...] = ()
        self.found: list[ColumnRole] = []
        """The rows of the list: the columns that match the search."""
        self.automatic = False
        self._search, self._settings = "", Settings()
        self._logged: set[str] = set()
        self._outliers: dict[str, int] = {}

    def reload(self) -> None:
        table, settings = self._document.source_as(Table), self._document.settings_as(Settings)
        self._settings, self.automatic = settings, bool(table and is_automatic(table, settings))
        # While the next problem is being prepared, the last one's steps stay on show.
        if problem := self._document.problem_as(PointsProblem):
            self._logged = {feature.name for feature in problem.features if feature.log_unit}
            self._outliers = problem.outlier_counts
        self.show(column_roles(table, settings) if table and has_roles(table) else ())

    @property
    def has_caps(self) -> bool:
        return self.automatic and bool(self._outliers or self._settings.never_cap)

    def search(self, text: str) -> None:
        self._search = text.strip().casefold()
        self.show(self.roles)

    def show(self, roles: tuple[ColumnRole, ...]) -> None:
        found = [role for role in roles if self._search in role.name.casefold()]
        reshaped = len(found) != len(self.found)
        if reshaped:
            self.beginResetModel()
        self.roles, self.found = roles, found
        if reshaped:
            self.endResetModel()
        elif found:
            self.dataChanged.emit(self.index(0, NAME), self.index(len(found) - 1, CAP))

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.found)

    def columnCount(self, parent: _Index | None = None) -> int:
        return 4

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation is Qt.Orientation.Horizontal and role == _Data.DisplayRole:
            return ("Use", "", "Log", "Cap")[section]
        return _HINTS.get(section) if role == _Data.ToolTipRole else None

    def _tick(self, role: ColumnRole, across: int) -> bool | None:
        """None where the cell has no box."""
        settings, name = self._settings, role.name
        if across == NAME:
            return role.ticked
        if across == REMARK or not role.ticked or role.one_hot or role.yes_no:
            return None
        if not self.automatic:
            return name in settings.log if across == LOG else None
        if across == LOG:
            logged = name in self._logged or name in settings.also_log
            return logged and name not in settings.never_log
        return False if name in settings.never_cap else name in self._outliers or None

    def _remarks(self, role: ColumnRole) -> Iterator[tuple[str, str]]:
        """A word for the list and a sentence for its tooltip, the weightiest first."""
        if role.reason:
            why = _UNRELATED if role.unrelated else _YES_NO if role.yes_no else _WHY[role.role]
            yield role.reason, why
        if self._tick(role, CAP):
            outliers = count(self._outliers[role.name], "outlier")
            yield outliers, f"It has {outliers} far from its other values, capped for the fit."
        if role.missing:
            yield f"{role.missing:,} missing", f"It lacks {count(role.missing, 'value')}."
        if self.automatic and self._tick(role, LOG) and role.name not in self._settings.also_log:
            yield "skewed", "It has a long tail, so its logarithm is clustered."

    def flags(self, index: _Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        role, across = self.found[index.row()], index.column()
        if across == NAME and not (role.usable or role.ticked):
            return Qt.ItemFlag.NoItemFlags
        flags = Qt.ItemFlag.ItemIsEnabled
        return (
            flags if self._tick(role, across) is None else flags | Qt.ItemFlag.ItemIsUserCheckable
        )

    def data(self, index: _Index, role: int = 0) -> Any:
        each, across = self.found[index.row()], index.column()
        if role == _Data.DisplayRole and across in (NAME, REMARK):
            return each.name if across == NAME else next(self._remarks(each), ("",))[0]
        if role == _Data.CheckStateRole and (tick := self._tick(each, across)) is not None:
            return _Check.Checked if tick else _Check.Unchecked
        if role == _Data.ForegroundRole and across == REMARK:
            return QColor(theme.current().muted)
        if role == _Data.ToolTipRole:
            why = [_HINTS[across]] if across in _HINTS else [why for _, why in self._remarks(each)]
            return tip("\n".join([each.name, *why]))
        return None

    def setData(self, index: _Index, value: Any, role: int = 0) -> bool:
        if role != _Data.CheckStateRole:
            return False
        each, on = self.found[index.row()], _Check(value) is _Check.Checked
        settings, name = self._settings, each.name
        if index.column() == NAME:
            self.tick([each], on)
        elif index.column() == CAP:
            self.change("Change outlier cap", never_cap=_with(settings.never_cap, name, not on))
        elif not self.automatic:
            self.change("Change log transform", log=_with(settings.log, name, on))
        else:
            # A second click takes the overruling back.
            fresh = name not in settings.also_log + settings.never_log
            self.change(
                "Change log transform",
                also_log=_with(settings.also_log, name, fresh and on),
                never_log=_with(settings.never_log, name, fresh and not on),
            )
        return True

    def tick(self, roles: Sequence[ColumnRole], on: bool) -> None:
        names = {role.name for role in roles if role.usable or not on}
        ticked = (role.name for role in self.roles if (on if role.name in names else role.ticked))
        verb = ("Use column" if on else "Leave out column") + "s" * (len(names) > 1)
        self.change(verb, columns=tuple(ticked))

    def change(self, verb: str, **changes: Any) -> None:
        self._document.edit(verb, settings=replace(self._document.settings_as(Settings), **changes))
        self.reload()


class _WholeCellTicks(QStyledItemDelegate):
    """A click on the name ticks its box. With Shift, so it does all since the last one clicked."""

    _last = ""

    def editorEvent(
        self, event: QEvent, model: QAbstractItemModel, option: QStyleOptionViewItem, index: _Index
    ) -> bool:
        clicked = (
            isinstance(event, QMouseEvent)
            and event.type() is QEvent.Type.MouseButtonRelease
            and event.button() is Qt.MouseButton.LeftButton
        )
        pressed = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space
        if not ((clicked or pressed) and index.flags() & Qt.ItemFlag.ItemIsUserCheckable):
            return False
        assert isinstance(model, _Columns)
        assert isinstance(event, QInputEvent)
        on = index.data(_Data.CheckStateRole) not in (_Check.Checked, _Check.Checked.value)
        if index.column() != NAME:
            state = _Check.Checked if on else _Check.Unchecked
            return model.setData(index, state, _Data.CheckStateRole)
        names, ends = [role.name for role in model.found], [index.row()]
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and self._last in names:
            ends.append(names.index(self._last))
        self._last = names[index.row()]
        model.tick(model.found[min(ends) : max(ends) + 1], on)
        return True


class ColumnsPanel(Panel):
    title = "Columns"
    icon = "table-column"
    tall = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._model = _Columns(document, self)
        self.list = Grid("Columns", self)
        self.list.setModel(self._model)
        self.list.setItemDelegate(_WholeCellTicks(self))
        self.list.setSelectionMode(Grid.SelectionMode.NoSelection)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setMinimumHeight(150)
        header = self.list.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        for section in (LOG, CAP):
            header.resizeSection(section, self.fontMetrics().horizontalAdvance("Cap") + 14)
        self.search = named(QLineEdit(placeholderText="Search", clearButtonEnabled=True), "Search")
        self.search.textChanged.connect(self._model.search)
        self.automatic = tool(
            action(
                self,
                "Automatic",
                self._tick_automatically,
                hint="Tick the columns that hold measurements",
            )
        )
        every = "every column that is listed. Shift-click ticks a range"
        self.all = tool(action(self, "All", partial(self._tick_all, True), hint=f"Tick {every}"))
        self.none = tool(
            action(self, "None", partial(self._tick_all, False), hint=f"Untick {every}")
        )
        self.prepare = QCheckBox("Prepare automatically")
        self.prepare.setToolTip(
            "Log skewed columns, cap outliers, leave out unrelated columns and count yes/no answers"
        )
        self.prepare.clicked.connect(self._on_prepare)
        self.steps = label(role="muted", wrap=True)
        self.standardise = QCheckBox("Standardise")
        self.standardise.clicked.connect(self._on_standardise)
        self.standardise.setToolTip("Every column weighs the same. Centres keep original units.")
        self.gaps = Segmented({False: "Leave rows out", True: "Fill with median"})
        self.gaps.chosen.connect(self._on_gaps)
        self._gaps_title = label("Missing values", "heading")
        self.summary = label(wrap=True)
        self.notes = label(role="warning", wrap=True)
        self.setLayout(
            column(
                label("Columns to cluster", "heading"),
                row(self.search, self.automatic, self.all, self.none, spacing=0),
                self.list,
                row(self.standardise, self.prepare, None, spacing=16),
                self.steps,
                self._gaps_title,
                self.gaps,
                self.summary,
                self.notes,
                margin=12,
            )
        )

    @property
    def preferred_width(self) -> int:  # type: ignore[override]
        """Room for long names to be read whole."""
        table = self.document.source_as(Table)
        names = table.names[:MOST_FITTED] if table else ()
        return min(max(self._widest(names) + 250, Panel.preferred_width), 520)

    def _widest(self, texts: Iterable[str]) -> int:
        return max(map(self.fontMetrics().horizontalAdvance, texts), default=0)

    def wanted(self) -> bool:
        table = self.document.source_as(Table)
        scale_matters = self.document.settings_as(Settings).scale is not None
        return table is not None and (scale_matters or not is_drawn(table))

    def clear(self) -> None:
        self.search.clear()
        self._model.show(())

    def refresh(self, change: Change) -> None:
        table, settings = self.document.source_as(Table), self.document.settings_as(Settings)
        if table is None or not change & (Change.SOURCE | Change.RECIPE | Change.PROBLEM):
            return
        self._model.reload()
        problem = self.document.problem_as(PointsProblem)
        scaled = is_standardised(table, settings)
        self.standardise.setChecked(scaled)
        remarks = (self._model.index(at, REMARK).data() for at in range(MOST_FITTED))
        self.list.setColumnWidth(REMARK, self._widest(filter(None, remarks)) + 14)
        self.prepare.setChecked(self._model.automatic)
        self.prepare.setVisible(scaled and table.understood.format != "array")
        self.list.setColumnHidden(CAP, not self._model.has_caps)
        self.automatic.setEnabled(settings.columns is not None)
        self.none.setEnabled(settings.columns != ())
        self.gaps.select(settings.fill_median)
        gappy = any(role.missing for role in self._model.roles if role.ticked)
        gappy = gappy or settings.fill_median or bool(problem and problem.incomplete)
        self._gaps_title.setVisible(gappy)
        self.gaps.setVisible(gappy)
        if problem or self.document.trouble:
            self.summary.setText(_summary(problem) if problem else "")
            self.notes.setText("\n".join(problem.notes[-4:]) if problem else self.document.trouble)
            self.steps.setText(_steps(problem) if problem else "")
            self.steps.setToolTip(tip("\n\n".join(problem.preparation)) if problem else "")
            for each in (self.notes, self.steps):
                each.setVisible(bool(each.text()))

    def _on_prepare(self, checked: bool) -> None:
        """The logs that the user asked for are kept, either way."""
        settings = self.document.settings_as(Settings)
        logs = settings.log + settings.also_log
        log, also_log = ((), logs) if checked else (logs, ())
        self._model.change("Change preparation", raw=not checked, log=log, also_log=also_log)

    def _tick_automatically(self) -> None:
        self._model.change("Tick columns automatically", columns=None)

    def _tick_all(self, on: bool) -> None:
        self._model.tick(self._model.found, on)

    def _on_standardise(self, checked: bool) -> None:
        self._model.change("Change scaling", scale=checked)

    def _on_gaps(self) -> None:
        self._model.change("Change missing values", fill_median=self.gaps.value)


def _steps(problem: PointsProblem) -> str:
    if not problem.standardised:
        return "Numbers are used as they are, so columns with larger numbers weigh more."
    unrelated = sum(role.unrelated and not role.ticked for role in problem.roles)
    steps = (
        (sum(feature.yes_no for feature in problem.features), "yes/no column", "counted"),
        (unrelated, "unrelated column", "left out"),
        (sum(bool(feature.log_unit) for feature in problem.features), "column", "logged"),
        (int(problem.outliers.sum()), "outlier", "capped"),
    )
    taken = [f"{count(number, what)} {done}" for number, what, done in steps if number]
    return ", ".join(taken) + "." * bool(taken)


def _summary(problem: PointsProblem) -> str:
    rows, columns = len(problem.rows), len(problem.features)
    of = f" of {problem.source.row_count:,}" if problem.skipped else ""
    return f"Clustering {rows:,}{of} rows by {columns:,} column{'s' * (columns != 1)}."
