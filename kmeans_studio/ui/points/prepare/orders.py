"""From order lines to one row for each customer."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import get_args

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QDateEdit, QFormLayout, QWidget

from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.prepare.derivation import Orders, Total
from kmeans_studio.jobs.points.prepare.derive import derivation_of
from kmeans_studio.jobs.points.prepare.editing import with_orders
from kmeans_studio.jobs.points.prepare.order_columns import WIDEST, guess_orders
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.widgets.controls import (
    ElidedLabel,
    action,
    button,
    column,
    combo,
    label,
    named,
    row,
    tool,
)
from kmeans_studio.ui.widgets.workspace import Panel

# Each choice of a column: its title, and what choosing none means.
_FIELDS = {
    "customer": ("Customer", ""),
    "date": ("Date", ""),
    "order": ("Order", "Each line is one"),
    "amount": ("Amount", ""),
    "factor": ("times", "Nothing"),
}


class ReferenceDate(QWidget):
    """The date from which recency, days and ages are counted back."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.field = named(QDateEdit(), "Reference date")
        self.field.setDisplayFormat("yyyy-MM-dd")
        self.field.setKeyboardTracking(False)
        self.field.dateChanged.connect(self._on_date)
        hint = "Count back from the day after the table's last"
        self.automatic = tool(action(self, "Automatic", partial(self._set, None), hint=hint))
        self.setLayout(row(self.field, self.automatic))

    def refresh(self, table: Table) -> None:
        chosen = self._document.settings_as(Settings).derivation.as_of
        shown = chosen or derivation_of(table).as_of or date.today()
        self.field.blockSignals(True)
        self.field.setDate(QDate(shown.year, shown.month, shown.day))
        self.field.blockSignals(False)
        self.automatic.setVisible(chosen is not None)

    def _on_date(self, day: QDate) -> None:
        self._set(date(day.year(), day.month(), day.day()))

    def _set(self, as_of: date | None) -> None:
        settings = self._document.settings_as(Settings)
        settings = replace(settings, derivation=replace(settings.derivation, as_of=as_of))
        if settings.derivation.orders:
            # An earlier date has fewer customers, so the rows would be other people's.
            settings = replace(settings, left_out=())
        self._document.edit("Change reference date", settings=settings, merge=True)


class OrdersPanel(Panel):
    title = "Orders"
    icon = "cart-outline"
    tall = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.asked = False
        """Whether the user wants it for a table that does not look like orders."""
        self._lines: Table | None = None
        self._guess: Orders | None = None
        self._draft: Orders | None = None
        self.story = label(role="muted", wrap=True)
        self._form = QFormLayout()
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.boxes = {name: combo(title) for name, (title, _) in _FIELDS.items()}
        for box in self.boxes.values():
            box.activated.connect(self._on_choice)
            self._form.addRow(box.accessibleName(), box)
        self.as_of = ReferenceDate(document)
        self._form.addRow("As of", self.as_of)
        self.group = button("One row for each customer", self.make_customers, primary=True)
        self.ungroup = tool(action(self, "Back to lines", partial(self._use, None)))
        self.how, self.other = combo("How to add it up", 10), combo("Column to add", 6)
        for how in get_args(Total):
            self.how.addItem(how.capitalize(), how)
        self.other.activated.connect(self._suggest_how)
        self.add = button("Add", self._add)
        self._extras = column(spacing=0)
        self._more = QWidget()
        adding = row(self.how, self.other, self.add)
        adding.setStretchFactor(self.other, 1)
        self._more.setLayout(
            column(label("More about each customer", "heading"), self._extras, adding)
        )
        self.notes, self.trouble = label(role="muted", wrap=True), label(role="warning", wrap=True)
        heading = row(label("Orders to customers", "heading"), None, self.ungroup)
        parts = self.story, self._form, self.group, self.trouble, self._more, self.notes
        self.setLayout(column(heading, *parts, None, margin=12))

    @property
    def _active(self) -> Orders | None:
        return self.document.settings_as(Settings).derivation.orders

    def wanted(self) -> bool:
        table = self.document.source_as(Table)
        lines = table.as_read if table and table.understood.format != "array" else None
        if lines is not self._lines:
            self._lines = lines
            self._guess = self._draft = guess_orders(lines) if lines else None
        return bool(lines and (self.asked or self._active or self._guess))

    def clear(self) -> None:
        self.asked, self._lines, self._guess, self._draft = False, None, None, None

    def refresh(self, change: Change) -> None:
        table, active = self.document.source_as(Table), self._active
        if not (
            change & (Change.SOURCE | Change.RECIPE | Change.PROBLEM) and table and self.wanted()
        ):
            return
        names = table.as_read.names[:WIDEST]
        orders = self._draft = active or self._draft or Orders(names[0], names[0], names[-1:])
        chosen = (orders.customer, orders.date, orders.order, *orders.amount, None)
        for (name, box), current in zip(self.boxes.items(), chosen, strict=False):
            box.clear()
            if none := _FIELDS[name][1]:
                box.addItem(none)
            for each in names:
                box.addItem(each, each)
            box.setCurrentIndex(max(0, box.findData(current)))
        if names != tuple(map(self.other.itemText, range(self.other.count()))):
            self.other.clear()
            self.other.addItems(names)
            spare = (at for at, name in enumerate(names) if name not in chosen)
            self.other.setCurrentIndex(max(spare, default=0))
            self._suggest_how()
        self.story.setText(
            f"Each {orders.customer} has several lines. To segment customers rather than lines, "
            "add them up: how recently each one ordered, how often, and for how much."
        )
        self.as_of.refresh(table)
        self._form.setRowVisible(self.as_of, bool(active))
        for part in (self.ungroup, self._more, self.notes):
            part.setVisible(bool(active))
        for part in (self.story, self.group):
            part.setVisible(not active)
        self._list_extras(orders)
        self.notes.setText("\n".join(table.notes) if derivation_of(table).orders else "")
        self.trouble.setText(self.document.trouble if active else "")
        self.trouble.setVisible(bool(self.trouble.text()))

    def make_customers(self) -> None:
        if self.wanted() and self._draft:
            self._use(self._draft)

    def _list_extras(self, orders: Orders) -> None:
        while item := self._extras.takeAt(0):
            if line := item.widget():
                line.hide()
                line.deleteLater()
        for extra in orders.extras:
            line, words = QWidget(), ElidedLabel()
            words.setText(f"{extra[0]}: {extra[1]}")
            rest = replace(orders, extras=tuple(each for each in orders.extras if each != extra))
            remove = action(line, "Remove", partial(self._use, rest), icon="close")
            line.setLayout(row(words, tool(remove, text=False)))
            self._extras.addWidget(line)

    def _on_choice(self) -> None:
        customer, day, order, *amount = (box.currentData() for box in self.boxes.values())
        extras = self._draft.extras if self._draft else ()
        self._draft = Orders(customer, day, tuple(filter(None, amount)), order, extras)
        if self._active:
            self._use(self._draft)

    def _suggest_how(self) -> None:
        if self._lines:
            words = self._lines.columns[self.other.currentIndex()].numbers is None
            self.how.setCurrentIndex(self.how.findData("commonest" if words else "sum"))

    def _add(self) -> None:
        if orders := self._active:
            extras = dict.fromkeys(
                [*orders.extras, (self.other.currentText(), self.how.currentData())]
            )
            self._use(replace(orders, extras=tuple(extras)))

    def _use(self, orders: Orders | None) -> None:
        verb = "Change orders" if self._active else "One row for each customer"
        settings = with_orders(self.document.settings_as(Settings), orders)
        self.document.edit(verb if orders else "Back to lines", settings=settings)
