"""A card for each segment, with a name to edit, above heat maps of what sets it apart."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QLineEdit, QWidget

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.analysis.profiles import HEAT_KEY, Profiles, profile
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.points.analysis.heat_map import HeatMap
from kmeans_studio.ui.widgets.controls import button, column, label, row
from kmeans_studio.ui.widgets.symbols import swatch
from kmeans_studio.ui.widgets.workspace import Panel

_MOST_CARDS = 30
_MARKER = 18


class Card(QWidget):
    named = Signal(int, str)

    def __init__(self, index: int) -> None:
        super().__init__()
        self._index = index
        self.marker = QLabel()
        self.marker.setFixedWidth(_MARKER)
        self.name = QLineEdit(maxLength=200)
        self.name.setAccessibleName(f"Name of cluster {index + 1}")
        self.name.setPlaceholderText(f"Name cluster {index + 1}")
        self.name.setAcceptDrops(False)
        # At every key, so that an export made in mid-name has the name too.
        self.name.textEdited.connect(self._commit)
        self.count = label("", "muted")
        self.count.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.words = label(wrap=True)
        self.words.setContentsMargins(_MARKER + 12, 0, 0, 2)
        self.words.setMinimumWidth(1)
        self.setLayout(column(row(self.marker, self.name, self.count), self.words, spacing=2))

    def _commit(self, text: str) -> None:
        self.named.emit(self._index, text.strip())


class ProfilesPanel(Panel):
    title = "Profiles"
    icon = "account-group-outline"
    preferred_width = 460
    tall = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.cards: list[Card] = []
        self._asked: Snapshot | None = None
        self._shown: tuple[Snapshot, Profiles] | None = None
        self._hint = QWidget()
        self.run = button("Find segments", document.player.play, icon="play", primary=True)
        invitation = label(
            "Once k-means has run, each segment is described here.", "muted", wrap=True
        )
        self._hint.setLayout(column(invitation, row(self.run, None)))
        self._stack = column(spacing=8)
        self._more = label("", "muted", wrap=True)
        self.means, self.make_up = HeatMap("Clustered columns"), HeatMap("Other columns")
        self._make_up_title = label("Columns that were not clustered", "heading")
        self._body = QWidget()
        self._body.setLayout(
            column(
                self._stack,
                self._more,
                label("How each differs from the whole", "heading"),
                self.means,
                self._make_up_title,
                self.make_up,
                label(HEAT_KEY, "muted", wrap=True),
            )
        )
        self.setLayout(column(self._hint, self._body, None, margin=12))
        self._show()

    def refresh(self, change: Change) -> None:
        document = self.document
        problem, result = document.problem_as(PointsProblem), document.result
        if problem and result and result is not self._asked:
            self._asked = result
            work, done = partial(profile, problem, result), partial(self._receive, result)
            document.workers.analysis.submit(work, done, key="profiles", doing="Profiling segments")
        elif not (document.snapshot or document.player.pending):
            self.clear()
        if change & (Change.LOOKS | Change.SNAPSHOT | Change.PROBLEM):
            self._show()

    def clear(self) -> None:
        self.document.workers.analysis.cancel("profiles")
        self._asked = self._shown = None
        self._show()

    def _receive(self, result: Snapshot, profiles: Profiles) -> None:
        self._shown, waiting = (result, profiles), self.run.hasFocus()
        self._show()
        if waiting and self.cards:
            self.cards[0].name.setFocus()

    def _show(self) -> None:
        self._hint.setVisible(self._shown is None)
        self.run.setEnabled(self.document.problem is not None)
        self._body.setVisible(self._shown is not None)
        current = self._shown is not None and self._shown[0] is self.document.snapshot
        self._body.setEnabled(current)
        if self._shown and current:
            self._fill(*self._shown)

    def _fill(self, snapshot: Snapshot, profiles: Profiles) -> None:
        looks, ids, shares = self.document.presentation, snapshot.ids.tolist(), profiles.shares
        while len(self.cards) < min(len(ids), _MOST_CARDS):
            self._add_card()
        sizes = [
            f"{count(size, 'row')} · {share:.0%}"
            for size, share in zip(profiles.sizes, shares, strict=True)
        ]
        widest = self.fontMetrics().horizontalAdvance(max(sizes, key=len)) + 6
        for at, card in enumerate(self.cards):
            card.setVisible(at < len(ids))
            if at < len(ids):
                card.marker.setPixmap(swatch(looks.colours[at], ids[at]).pixmap(_MARKER))
                card.count.setText(sizes[at])
                card.count.setMinimumWidth(widest)
                card.words.setText(profiles.descriptions[at])
                if card.name.text().strip() != looks.names[at]:
                    card.name.setText(looks.names[at])
        self._more.setVisible(len(ids) > _MOST_CARDS)
        self._more.setText(f"Name the other {len(ids) - _MOST_CARDS:,} under Centres.")
        others = [trait for trait in profiles.traits if not trait.clustered]
        self.means.display([trait for trait in profiles.traits if trait.clustered], looks, ids)
        self.make_up.display(others, looks, ids)
        for part in (self._make_up_title, self.make_up):
            part.setVisible(bool(others))

    def _add_card(self) -> None:
        card = Card(len(self.cards))
        card.named.connect(self._name)
        card.name.returnPressed.connect(self.focusNextChild)
        self._stack.addWidget(card)
        before = self.cards[-1].name if self.cards else self.run
        self.setTabOrder(before, card.name)
        self.cards.append(card)

    def _name(self, index: int, name: str) -> None:
        if self._shown and self._shown[0] is self.document.snapshot:
            self.document.mark(index, name=name, merge=True)
