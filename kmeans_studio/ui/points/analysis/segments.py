"""The Segments page: the findings, each segment with a name to edit, and the profiles."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QScrollArea,
    QWidget,
)

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.labels import WriteUp
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.analysis import exhibits
from kmeans_studio.jobs.points.analysis.exhibits import MOST_TRAITS, Exhibit
from kmeans_studio.jobs.points.analysis.findings import Findings
from kmeans_studio.jobs.points.clustering import presented
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.points.analysis.exhibit_view import MARKER, ExhibitModel, ExhibitView, Index
from kmeans_studio.ui.widgets.controls import button, column, label, named, row
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.workspace import Panel

_MOST_SEGMENTS = 30
_MOVERS_IN_SIGHT = 7
_MARGIN = 14
_UNFINISHED = "These segments are from a run that has not finished. Press Run."
_CUT = (
    f"This page shows up to {_MOST_SEGMENTS} segments and {MOST_TRAITS} columns. "
    "The workbook has all, and any segment can be named under Centres."
)


@dataclass(frozen=True, eq=False)
class _Sheet:
    """What the page shows, made on a worker."""

    findings: Findings
    headlines: str
    segments: Exhibit
    profiles: Exhibit
    others: Exhibit
    migration: Exhibit
    totals: list[str]
    total: str


def _tabulate(findings: Findings) -> _Sheet:
    profiles = partial(exhibits.profiles, findings, most=_MOST_SEGMENTS)
    migration = exhibits.migration(findings) if findings.k <= _MOST_SEGMENTS else exhibits.EMPTY
    total = findings.total
    return _Sheet(
        findings,
        " ".join(findings.headlines()),
        exhibits.segments(findings).head(_MOST_SEGMENTS),
        profiles(clustered=True).head(MOST_TRAITS),
        profiles(clustered=False).head(MOST_TRAITS),
        migration.head(migration.height),
        [trait.column for trait in findings.summable[:MOST_TRAITS]],
        total.column if total else "",
    )


class SegmentsPage(Panel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.names: list[QLineEdit] = []
        self._asked: Snapshot | None = None
        self._findings: Findings | None = None
        self._sheet: _Sheet | None = None
        self.run = button("Find segments", self._find, icon="play", primary=True)
        self._invitation = label("", "muted", wrap=True)
        self._invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._empty = QWidget()
        self._empty.setLayout(column(None, self._invitation, row(None, self.run, None), None))
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._scroll.setWidget(self._build_body())
        self._scroll.viewport().installEventFilter(self)
        self._scroll.verticalScrollBar().valueChanged.connect(self._pin_headers)
        self.setLayout(column(self._empty, self._scroll))
        self._show()

    def _build_body(self) -> QWidget:
        self.headlines, self.warnings = label(wrap=True), label("", "warning", wrap=True)
        self.total = named(QComboBox(), "Column to share out")
        self.total.setMaximumWidth(240)
        self.total.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.total.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.total.setToolTip("Show each segment's share of this column's total")
        self.total.view().setMinimumWidth(280)
        self.total.activated.connect(lambda: self._write_up(total=self.total.currentData()))
        self.unfold = button("Title and notes", self._unfold, icon="note-edit-outline")
        self.unfold.setCheckable(True)
        self.unfold.setToolTip("For the report and the workbook")
        self.segments = ExhibitView("Segments", even=False)
        self.migration = ExhibitView("Who moved where")
        self.migration.cells.modelReset.connect(self._list_movers)
        self.migration.selectionModel().currentChanged.connect(self._list_movers)
        self.movers = Grid("Who moved")
        self.movers.setModel(ExhibitModel(self.movers))
        self.movers.horizontalHeader().setDefaultSectionSize(180)
        self.movers.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.profiles, self.others = ExhibitView("Profiles"), ExhibitView("Other columns")
        self._moved, self._others = label("", "heading"), label("Not clustered", "heading")
        self._who, self._more = label("", "muted"), label("", "muted", wrap=True)
        self._top = QWidget()
        top = row(self.headlines, label("Share of", "muted"), self.total, self.unfold, spacing=8)
        top.setStretchFactor(self.headlines, 1)
        self._top.setLayout(column(top, self.warnings, self._build_form()))
        self._key = label(f"{exhibits.PROFILE_KEY} {exhibits.SPREAD_KEY}", "muted", wrap=True)
        self._rule_key = label("", "muted", wrap=True)
        layout = column(
            *(self._top, self.segments, self._rule_key, self._more),
            *(self._moved, self.migration, self._who, self.movers),
            *(label("What sets them apart", "heading"), self._key, self.profiles),
            *(self._others, self.others, None),
            margin=_MARGIN,
        )
        body = QWidget()
        body.setLayout(layout)
        return body

    def _build_form(self) -> QWidget:
        self.report_title = named(QLineEdit(maxLength=300), "Title of the report")
        self.report_title.textEdited.connect(lambda text: self._write_up(title=text))
        self.notes = named(QPlainTextEdit(tabChangesFocus=True), "Notes for the report")
        self.notes.setPlaceholderText("Notes for the reader of the report and the workbook")
        self.notes.setFixedHeight(76)
        self.notes.textChanged.connect(lambda: self._write_up(notes=self.notes.toPlainText()))
        self.distances = QCheckBox("Give each row's distance to its centre in the workbook")
        self.distances.clicked.connect(lambda on: self._write_up(distances=on))
        for field in (self.report_title, self.notes):
            field.setAcceptDrops(False)
        self._form = QWidget(visible=False)
        self._form.setLayout(column(self.report_title, self.notes, self.distances))
        return self._form

    def refresh(self, change: Change) -> None:
        document = self.document
        state, shown = document.state, document.result and document.shown
        if state and shown and shown.snapshot is not self._asked:
            self._asked = shown.snapshot
            outcome = presented(shown, document.presentation, state.write_up)
            document.workers.analysis.submit(
                lambda: outcome.findings,
                self._studied,
                key="findings",
                ended=partial(self._ended, shown.snapshot),
                doing="Profiling segments",
            )
        elif not (document.snapshot or document.player.pending):
            self._forget()
        elif Change.LOOKS in change and self._findings:
            self._studied(self._findings)
        self._show_write_up()
        self._show()

    def clear(self) -> None:
        self._forget()
        self.unfold.setChecked(False)
        self._form.hide()
        self._scroll.verticalScrollBar().setValue(0)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fill()
        return False

    def _forget(self) -> None:
        self.document.workers.analysis.cancel("findings")
        self.document.workers.views.cancel(self)
        self._asked = self._findings = self._sheet = None
        for view in (self.segments, self.migration, self.profiles, self.others):
            view.display(exhibits.EMPTY, (), 0)
        self._show()

    def _find(self) -> None:
        self.document.player.play()
        self.refresh(Change(0))

    def _ended(self, asked: Snapshot) -> None:
        """After Cancel, the button is back."""
        if asked is self._asked and not (self._findings and self._findings.snapshot is asked):
            self._forget()

    def _studied(self, findings: Findings) -> None:
        self._findings = findings
        document = self.document
        if document.state and findings.snapshot is document.snapshot:
            latest = replace(
                findings, presentation=document.presentation, write_up=document.state.write_up
            )
            self.document.workers.views.submit(partial(_tabulate, latest), self._receive, key=self)

    def _receive(self, sheet: _Sheet) -> None:
        self._sheet, first = sheet, self._sheet is None
        self._show()
        self._fill()
        if first and self.isVisible() and self.names and not any(sheet.findings.presentation.names):
            self.names[0].setFocus()

    def _show(self) -> None:
        document, sheet = self.document, self._sheet
        self._empty.setVisible(sheet is None)
        self._scroll.setVisible(sheet is not None)
        self._scroll.setEnabled(sheet is not None and sheet.findings.snapshot is document.snapshot)
        busy = document.player.pending or self._asked is not None
        self.run.setVisible(document.problem is not None and not busy)
        waiting = (
            "Finding segments…" if busy else "Once k-means has run, each segment is described here."
        )
        self._invitation.setText(document.trouble or waiting)

    def _fill(self) -> None:
        if (sheet := self._sheet) is None:
            return
        findings, room = sheet.findings, self._scroll.viewport().width() - 2 * _MARGIN
        markers = list(
            zip(findings.presentation.colours, findings.snapshot.ids.tolist(), strict=True)
        )
        for view, exhibit in (
            *((self.segments, sheet.segments), (self.migration, sheet.migration)),
            *((self.profiles, sheet.profiles), (self.others, sheet.others)),
        ):
            view.display(exhibit, markers, room)
        for part in (self._top, self._key, self._rule_key, self._more, self.movers):
            part.setMaximumWidth(max(room, 0))
        self._fill_words(sheet)
        self._place_names(sheet.segments.height)
        self._list_movers()

    def _fill_words(self, sheet: _Sheet) -> None:
        findings, changes = sheet.findings, sheet.findings.changes
        warnings = " ".join(changes.warnings) if changes else ""
        moved = f"Who moved since {changes.since}" if changes and sheet.migration.height else ""
        longest = max(sheet.profiles.height, sheet.others.height)
        for text_label, text in (
            (self.headlines, sheet.headlines),
            (self._rule_key, exhibits.segments_key(findings)),
            (self.warnings, warnings if findings.snapshot.stop else _UNFINISHED),
            (self._moved, moved),
            (self._more, _CUT * (findings.k > _MOST_SEGMENTS or longest == MOST_TRAITS)),
        ):
            text_label.setText(text)
            text_label.setVisible(bool(text))
        self._others.setVisible(bool(sheet.others.height))
        self.total.clear()
        for name in ("", *sheet.totals):
            self.total.addItem(name or "no column", name)
        self.total.setCurrentIndex(self.total.findData(sheet.total))
        self.report_title.setPlaceholderText(f"Title: {findings.title}")

    def _place_names(self, shown: int) -> None:
        """The fields lie over the table's first column."""
        view, names = self.segments, self.document.presentation.names
        while len(self.names) < shown:
            field = named(
                QLineEdit(view.viewport(), maxLength=200), f"Name of cluster {len(self.names) + 1}"
            )
            field.setObjectName("segmentName")
            field.setPlaceholderText(f"Name cluster {len(self.names) + 1}")
            field.setAcceptDrops(False)
            # At every key, so that an export made in mid-name has the name too.
            field.textEdited.connect(partial(self._name, len(self.names)))
            field.returnPressed.connect(self.focusNextChild)
            self.setTabOrder(self.names[-1] if self.names else self.distances, field)
            self.names.append(field)
        for at, field in enumerate(self.names):
            field.setVisible(at < shown)
            if at < shown:
                box = view.visualRect(view.cells.index(at, 0)).adjusted(MARKER + 4, 2, 0, -2)
                spare = max(0, box.height() - field.sizeHint().height()) // 2
                field.setGeometry(box.adjusted(0, spare, 0, -spare))
                if at < len(names) and field.text().strip() != names[at]:
                    field.setText(names[at])

    def _list_movers(self, *_: Index) -> None:
        findings, at = self._sheet and self._sheet.findings, self.migration.currentIndex()
        moves, listed = findings and findings.moves, exhibits.EMPTY
        self._who.setText("Click a number to list who is behind it.")
        if findings and moves and at.column() > 0:
            listed = exhibits.movers(findings, moves, (at.row(), at.column() - 1))
            self._who.setText(
                f"{count(listed.height, findings.member)}. The workbook lists everyone."
            )
        model = self.movers.model()
        assert isinstance(model, ExhibitModel)
        model.load(listed)
        lines = min(listed.height, _MOVERS_IN_SIGHT) + 1.3
        self.movers.setFixedHeight(round(lines * self.movers.verticalHeader().defaultSectionSize()))
        self.movers.viewport().update()
        self.movers.setVisible(bool(listed.height))
        self._who.setVisible(bool(moves) and not self.migration.isHidden())

    def _pin_headers(self, scrolled: int) -> None:
        for view in (self.profiles, self.others):
            view.pin_header(scrolled - view.y())

    def _unfold(self) -> None:
        self._form.setVisible(self.unfold.isChecked())
        self.report_title.setFocus()

    def _name(self, index: int, name: str) -> None:
        if self._sheet and self._sheet.findings.snapshot is self.document.snapshot:
            self.document.mark(index, name=name.strip(), merge=True)

    def _write_up(self, **changes: Any) -> None:
        if state := self.document.state:
            self.document.describe(replace(state.write_up, **changes))

    def _show_write_up(self) -> None:
        write_up = self.document.state.write_up if self.document.state else WriteUp()
        if self.report_title.text() != write_up.title:
            self.report_title.setText(write_up.title)
        if self.notes.toPlainText() != write_up.notes:
            with QSignalBlocker(self.notes):
                self.notes.setPlainText(write_up.notes)
        self.distances.setChecked(write_up.distances)
