"""One column at a time: its name, and what each of its values counts as."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QColor, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QFormLayout, QHeaderView, QLineEdit, QListView, QWidget

from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.prepare.dates import holds_dates
from kmeans_studio.jobs.points.prepare.derivation import Recoding, Unit
from kmeans_studio.jobs.points.prepare.derive import before_recoding, derivation_of
from kmeans_studio.jobs.points.prepare.editing import (
    MOST_ORDERED,
    Value,
    ValueList,
    as_recoding,
    list_values,
    numbered,
    with_entries,
    with_name,
)
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.points.prepare.orders import ReferenceDate
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import (
    Segmented,
    action,
    column,
    combo,
    label,
    named,
    row,
    tip,
    tool,
)
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.workspace import Panel

VALUE, ROWS, COUNTS_AS = range(3)
_MISSING = "missing"


class ValuesPanel(Panel):
    title = "Values"
    icon = "format-list-numbered"
    tall = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._listed: ValueList | None = None
        self._names = QStringListModel(self)
        self.chooser = combo("Column")
        self.chooser.setView(QListView(uniformItemSizes=True))
        self.chooser.view().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.chooser.setModel(self._names)
        self.chooser.activated.connect(self._show_column)
        self.name = named(QLineEdit(placeholderText="A shorter name"), "Short name")
        self.name.editingFinished.connect(self._on_name)
        self.unit = Segmented[Unit]({"days": "Days", "years": "Years"})
        self.unit.chosen.connect(self._on_unit)
        self.as_of = ReferenceDate(document)
        self._form = QFormLayout()
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.addRow("Column", self.chooser)
        self._form.addRow("Call it", self.name)
        self._form.addRow("Count in", self.unit)
        self._form.addRow("Before", self.as_of)
        self._question = label(role="muted", wrap=True)
        self._values = QWidget()
        self._make_list()
        layout = column(label("Names and values", "heading"), self._form, self._question, margin=12)
        layout.addWidget(self._values, 1)
        self.setLayout(layout)

    def _make_list(self) -> None:
        self._cells = QStandardItemModel(0, 3, self)
        self._cells.setHorizontalHeaderLabels(["Value", "Rows", "Counts as"])
        self._cells.itemChanged.connect(self._on_typed)
        self.list = Grid("Values", self)
        self.list.setModel(self._cells)
        self.list.setSelectionBehavior(Grid.SelectionBehavior.SelectRows)
        self.list.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.list.setMinimumHeight(150)
        header = self.list.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(VALUE, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(COUNTS_AS, QHeaderView.ResizeMode.Fixed)
        header.resizeSection(COUNTS_AS, self.fontMetrics().horizontalAdvance("Counts as") + 28)
        self.up, self.down = (
            tool(action(self, title, partial(self._move, step), icon=icon, hint=hint), text=False)
            for title, step, icon, hint in (
                ("Move up", -1, "arrow-up", "Move it lower on the scale"),
                ("Move down", 1, "arrow-down", "Move it higher on the scale"),
            )
        )
        hint = "Make a scale: count the values from 1, in the order of the list"
        self.scale = tool(action(self, "Scale", partial(self._move, 0), icon=self.icon, hint=hint))
        hint = "Count the chosen value as missing, or stop doing so"
        self.missing = tool(action(self, "Missing", self._mark_missing, icon="cancel", hint=hint))
        self.reset = tool(action(self, "Reset", self._reset))
        self.shared = QCheckBox()
        self._hint = label(role="muted", wrap=True)
        tools = row(self.up, self.down, self.scale, self.missing, None, self.reset, spacing=0)
        self._values.setLayout(column(tools, self.list, self.shared, self._hint))

    def wanted(self) -> bool:
        table = self.document.source_as(Table)
        return table is not None and table.understood.format != "array"

    def clear(self) -> None:
        self.document.workers.views.cancel(self)
        self._names.setStringList([])
        self._show_values(None)

    def refresh(self, change: Change) -> None:
        table = self.document.source_as(Table)
        if table is None or not change & (Change.SOURCE | Change.PROBLEM | Change.THEME):
            return
        if (names := list(table.names)) != self._names.stringList():
            at = self.chooser.currentIndex() if len(names) == self.chooser.count() else None
            self._names.setStringList(names)
            self.chooser.setCurrentIndex(_first_of_interest(table) if at is None else at)
        self._show_column()

    def _show_column(self) -> None:
        table, at = self.document.source_as(Table), self.chooser.currentIndex()
        if table is None or not 0 <= at < len(table.columns):
            return
        own, done = before_recoding(table).columns[at], derivation_of(table)
        self.name.setText(dict(self._settings.derivation.names).get(own.name, ""))
        self._question.setText(own.name[:400])
        self._question.setVisible(len(own.name) > 30 or bool(self.name.text()))
        dated = holds_dates(own)
        self.unit.select(dict(done.dates).get(own.name, "days"))
        self.as_of.refresh(table)
        self._form.setRowVisible(self.unit, dated)
        self._form.setRowVisible(self.as_of, own.name in dict(done.dates))
        if self._listed and self._listed.column != own.name:
            self._show_values(None)
        work = partial(list_values, table, at)
        self.document.workers.views.submit(work, self._show_values, key=self)

    def _show_values(self, listed: ValueList | None, chosen: str | None = None) -> None:
        before, self._listed = self._listed, listed
        if chosen is None and before and (at := self.list.currentIndex().row()) >= 0:
            chosen = before.values[at].text
        values = listed.values if listed else ()
        self._cells.setRowCount(0)
        for at, value in enumerate(values):
            texts = value.text or "(blank)", f"{value.rows:,}", value.counts_as or _MISSING
            items = [QStandardItem(text[:200]) for text in texts]
            for item in items[:COUNTS_AS]:
                item.setEditable(False)
            items[VALUE].setToolTip(tip(value.text))
            items[ROWS].setForeground(QColor(theme.current().muted))
            ink = theme.current().muted if value.new in (None, "") else theme.current().accent
            items[COUNTS_AS].setForeground(QColor(ink))
            self._cells.appendRow(items)
            if value.text == chosen:
                self.list.setCurrentIndex(self._cells.index(at, COUNTS_AS))
        self._values.setEnabled(listed is not None)
        if listed is None:
            return
        for each in (self.up, self.down, self.scale):
            each.setVisible(len(values) <= MOST_ORDERED)
        if before is None:
            # Two ratings with the same numbers are not for that the same question.
            self.shared.setChecked(
                not all(value.text[-1:].isdigit() for value in values if value.text)
            )
        self.shared.setText(f"And the {count(len(listed.alike), 'other column')} with these values")
        self.shared.setToolTip(tip("\n".join(listed.alike[:20])))
        self.shared.setVisible(bool(listed.alike))
        recoded = listed.column in dict(self._settings.derivation.recodes)
        self.reset.setEnabled(recoded or any(value.new for value in values))
        self.reset.setToolTip("Undo your changes" if recoded else "Take the values as they are")
        rarer = f" {count(listed.unlisted, 'rarer value')} not listed." if listed.unlisted else ""
        self._hint.setText(
            f"Double-click under “Counts as” to type a number or other words.{rarer}"
        )

    @property
    def _settings(self) -> Settings:
        return self.document.settings_as(Settings)

    def _change(self, verb: str, **changes: Any) -> None:
        derivation = replace(self._settings.derivation, **changes)
        self.document.edit(verb, settings=replace(self._settings, derivation=derivation))

    def _on_name(self) -> None:
        table = self.document.source_as(Table)
        if table is None or not self.name.isModified():
            return
        self.name.setModified(False)
        name = " ".join(self.name.text().split())
        try:
            settings = with_name(self._settings, table, self.chooser.currentIndex(), name)
        except InputError as error:
            self.document.refused.emit(str(error))
        else:
            self.document.edit("Rename column", settings=settings)

    def _on_unit(self) -> None:
        if table := self.document.source_as(Table):
            own = before_recoding(table).names[self.chooser.currentIndex()]
            dates = with_entries(self._settings.derivation.dates, [own], self.unit.value)
            self._change("Change date unit", dates=dates)

    def _on_typed(self, item: QStandardItem) -> None:
        text = item.text().strip()
        self._set(item.row(), "" if text.casefold() == _MISSING else text)

    def _mark_missing(self) -> None:
        if self._listed and (at := self.list.currentIndex().row()) >= 0:
            value = self._listed.values[at]
            self._set(at, "" if value.counts_as else value.text)

    def _set(self, at: int, new: str) -> None:
        assert self._listed
        values = list(self._listed.values)
        values[at] = replace(values[at], new=new)
        self._listed = replace(self._listed, values=tuple(values))
        self._recode("Recode value", as_recoding(values))

    def _move(self, step: int) -> None:
        assert self._listed
        values: list[Value] = list(self._listed.values)
        at = self.list.currentIndex().row()
        if step and not (at >= 0 and 0 <= at + step < len(values)):
            return
        chosen = values[at].text if at >= 0 else None
        if step:
            values.insert(at + step, values.pop(at))
        self._show_values(replace(self._listed, values=numbered(values)), chosen)
        self._recode("Order values", as_recoding(self._listed.values))

    def _reset(self) -> None:
        """First to what was found by itself, and from there to the values as they are."""
        assert self._listed
        recoded = self._listed.column in dict(self._settings.derivation.recodes)
        self._recode("Reset values", None if recoded else ())

    def _recode(self, verb: str, recoding: Recoding | None) -> None:
        assert self._listed
        self.document.workers.views.cancel(self)
        names = [self._listed.column, *(self._listed.alike if self.shared.isChecked() else ())]
        self._change(verb, recodes=with_entries(self._settings.derivation.recodes, names, recoding))


def _first_of_interest(table: Table) -> int:
    """A column of a few words is likelier to need recoding than the identifier that comes first."""
    few = (
        at
        for at, each in enumerate(before_recoding(table).columns[:100])
        if each.kind == "text" and 2 < len(set(each.sample)) <= MOST_ORDERED
    )
    return next(few, 0)
