"""The list of columns: which are clustered, and how."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QHeaderView,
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
    is_standardised,
)
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import (
    Segmented,
    action,
    button,
    column,
    label,
    row,
    tip,
    tool,
)
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.workspace import Panel

_Index = QModelIndex | QPersistentModelIndex
_Data = Qt.ItemDataRole
_Check = Qt.CheckState
NAME, REMARK, LOG = range(3)

_ONE_HOT = "Ticked, each of its values becomes a yes or no, and together they weigh as one column."
_WHY = {
    Role.IDENTIFIER: "It names rows instead of measuring them.",
    Role.DATE: "It holds dates or times.",
    Role.TEXT: "It holds text that seldom repeats.",
    Role.CATEGORY: _ONE_HOT,
    Role.CODE: f"Its numbers look like names of groups. {_ONE_HOT}",
    Role.CONSTANT: "Every row has the same value.",
    Role.EMPTY: "Most rows have no value, so using it would leave them out.",
    Role.GAPPY: "Its gaps, on top of the other columns', would leave out most rows.",
    Role.CLUSTER: "It is the result of an earlier clustering.",
}
_LOG_HINT = "Cluster its logarithm, so that a few very large values do not decide everything."


def _remark(role: ColumnRole) -> str:
    if role.reason:
        return role.reason
    return f"{role.missing:,} missing" if role.missing else "skewed" if role.skewed else ""


class _Columns(QAbstractTableModel):
    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self._document = document
        self.roles: tuple[ColumnRole, ...] = ()
        self._logged: frozenset[str] = frozenset()

    def reload(self) -> None:
        table, settings = self._document.source_as(Table), self._document.settings_as(Settings)
        self.show(column_roles(table, settings) if table and has_roles(table) else (), settings.log)

    def show(self, roles: tuple[ColumnRole, ...], logged: tuple[str, ...] = ()) -> None:
        reshaped = len(roles) != len(self.roles)
        if reshaped:
            self.beginResetModel()
        self.roles, self._logged = roles, frozenset(logged)
        if reshaped:
            self.endResetModel()
        elif roles:
            self.dataChanged.emit(self.index(0, NAME), self.index(len(roles) - 1, LOG))

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.roles)

    def columnCount(self, parent: _Index | None = None) -> int:
        return 3

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation is Qt.Orientation.Horizontal and role == _Data.DisplayRole:
            return ("Use", "", "Log")[section]
        return _LOG_HINT if role == _Data.ToolTipRole and section == LOG else None

    def _tick(self, index: _Index) -> bool | None:
        """None where the cell has no box."""
        role = self.roles[index.row()]
        if index.column() == NAME:
            return role.ticked
        if index.column() == LOG and role.ticked and not role.one_hot:
            return role.name in self._logged
        return None

    def flags(self, index: _Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        role = self.roles[index.row()]
        if index.column() == NAME and not (role.usable or role.ticked):
            return Qt.ItemFlag.NoItemFlags
        flags = Qt.ItemFlag.ItemIsEnabled
        return flags if self._tick(index) is None else flags | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: _Index, role: int = 0) -> Any:
        each, across = self.roles[index.row()], index.column()
        if role == _Data.DisplayRole:
            return (each.name, _remark(each), None)[across]
        if role == _Data.CheckStateRole and (tick := self._tick(index)) is not None:
            return _Check.Checked if tick else _Check.Unchecked
        if role == _Data.ForegroundRole and across == REMARK:
            return QColor(theme.current().muted)
        if role == _Data.ToolTipRole:
            skewed = "It has a long tail of large values: try Log." if each.skewed else ""
            why = _LOG_HINT if across == LOG else _WHY.get(each.role, skewed)
            return tip(f"{each.name}\n{why}".strip())
        return None

    def setData(self, index: _Index, value: Any, role: int = 0) -> bool:
        if role != _Data.CheckStateRole:
            return False
        name, on = self.roles[index.row()].name, _Check(value) is _Check.Checked
        if index.column() == LOG:
            logged = tuple(sorted(self._logged | {name} if on else self._logged - {name}))
            self.change("Change log transform", log=logged)
        else:
            ticked = (r.name for r in self.roles if (on if r.name == name else r.ticked))
            self.change("Use column" if on else "Leave out column", columns=tuple(ticked))
        return True

    def change(self, verb: str, **changes: Any) -> None:
        self._document.edit(verb, settings=replace(self._document.settings_as(Settings), **changes))
        self.reload()


class _WholeCellTicks(QStyledItemDelegate):
    """A click on the name ticks its box, as with any check box."""

    def editorEvent(
        self, event: QEvent, model: QAbstractItemModel, option: QStyleOptionViewItem, index: _Index
    ) -> bool:
        if not isinstance(event, QMouseEvent):
            return super().editorEvent(event, model, option, index)
        released = event.type() is QEvent.Type.MouseButtonRelease
        tickable = index.flags() & Qt.ItemFlag.ItemIsUserCheckable
        if released and tickable and event.button() is Qt.MouseButton.LeftButton:
            on = index.data(_Data.CheckStateRole) in (_Check.Checked, _Check.Checked.value)
            return model.setData(
                index, _Check.Unchecked if on else _Check.Checked, _Data.CheckStateRole
            )
        return False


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
        header.resizeSection(REMARK, self.fontMetrics().horizontalAdvance(Role.CODE) + 16)
        header.resizeSection(LOG, self.fontMetrics().horizontalAdvance("Log") + 16)
        self.automatic = tool(
            action(
                self,
                "Automatic",
                self._tick_automatically,
                hint="Tick the columns that hold measurements",
            )
        )
        self.none = tool(action(self, "None", self._untick_all, hint="Untick every column"))
        self.log_skewed = button("", self._log_skewed)
        self.log_skewed.setToolTip(_LOG_HINT)
        self.standardise = QCheckBox("Standardise")
        self.standardise.clicked.connect(self._on_standardise)
        self._scaling = label(role="muted", wrap=True)
        self.gaps = Segmented({False: "Leave rows out", True: "Fill with median"})
        self.gaps.chosen.connect(self._on_gaps)
        self._gaps_title = label("Missing values", "heading")
        self.summary = label(wrap=True)
        self.notes = label(role="warning", wrap=True)
        heading = row(
            label("Columns to cluster", "heading"), None, self.automatic, self.none, spacing=0
        )
        self.setLayout(
            column(
                heading,
                self.list,
                self.log_skewed,
                self.standardise,
                self._scaling,
                self._gaps_title,
                self.gaps,
                self.summary,
                self.notes,
                margin=12,
            )
        )

    def wanted(self) -> bool:
        table = self.document.source_as(Table)
        return table is not None and table.origin.kind != "generated"

    def clear(self) -> None:
        self._model.show(())

    def refresh(self, change: Change) -> None:
        table, settings = self.document.source_as(Table), self.document.settings_as(Settings)
        if table is None or not change & (Change.SOURCE | Change.RECIPE | Change.PROBLEM):
            return
        self._model.reload()
        problem = self.document.problem_as(PointsProblem)
        scaled = is_standardised(table, settings)
        self.standardise.setChecked(scaled)
        self._scaling.setText(
            "Every column weighs the same. Centres are shown in original units."
            if scaled
            else "Numbers are used as they are, so columns with larger numbers weigh more."
        )
        skewed = len(self._skewed())
        self.log_skewed.setText(f"Take the log of {count(skewed, 'skewed column')}")
        self.log_skewed.setVisible(skewed > 0)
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
            self.notes.setVisible(bool(self.notes.text()))

    def _skewed(self) -> set[str]:
        used = (role for role in self._model.roles if role.ticked and not role.one_hot)
        logged = self.document.settings_as(Settings).log
        return {role.name for role in used if role.skewed and role.name not in logged}

    def _log_skewed(self) -> None:
        logged = self._skewed().union(self.document.settings_as(Settings).log)
        self._model.change("Change log transform", log=tuple(sorted(logged)))

    def _tick_automatically(self) -> None:
        self._model.change("Tick columns automatically", columns=None)

    def _untick_all(self) -> None:
        self._model.change("Untick columns", columns=())

    def _on_standardise(self, checked: bool) -> None:
        self._model.change("Change scaling", scale=checked)

    def _on_gaps(self) -> None:
        self._model.change("Change missing values", fill_median=self.gaps.value)


def _summary(problem: PointsProblem) -> str:
    rows, columns = len(problem.rows), len(problem.features)
    of = f" of {problem.source.row_count:,}" if problem.skipped else ""
    return f"Clustering {rows:,}{of} rows by {columns:,} column{'s' * (columns != 1)}."
