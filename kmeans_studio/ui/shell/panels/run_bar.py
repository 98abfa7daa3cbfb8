"""K, the start and the transport: the same in every mode."""

import math
import secrets
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit, QWidget

from kmeans_studio.limits import MAX_SEED
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.model.player import DEFAULT_STEP_MS, Goal
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import (
    Toolbar,
    action,
    divider,
    label,
    named,
    row,
    slider,
    spin,
    tool,
)

_STARTS = {
    "best": ("Best", "Search for the cheapest clustering; exact for a single column or greys"),
    "k-means++": ("k-means++", "Spread-out starting centres, then plain k-means"),
    "random": ("Random points", "K of the points, then plain k-means"),
    "uniform": ("Anywhere", "K random positions within the data's bounds, then plain k-means"),
}
_NOTCHES = 10
_USUAL_NOTCH = 4
_MOST_ITERATIONS = 100_000


class _SeedField(QLineEdit):
    """A spin box holds only 32 bits, and saved work or a command may have a longer seed."""

    valueChanged = Signal(object)  # noqa: N815

    def __init__(self) -> None:
        super().__init__("0")
        self._value = 0
        self.setValidator(QRegularExpressionValidator("[0-9]{0,19}", self))
        self.setToolTip("The same seed always gives the same start")
        self.setAccessibleName("Seed")
        self.editingFinished.connect(self._on_typed)

    def value(self) -> int:
        return self._value

    def setValue(self, seed: int) -> None:
        self._value = seed
        self.setText(str(seed))

    def _on_typed(self) -> None:
        before = self._value
        self.setValue(min(int(self.text() or before), MAX_SEED))
        if self._value != before:
            self.valueChanged.emit(self._value)


class RunBar(QFrame):
    entered = Signal()
    """Enter was pressed in a field, which would otherwise go on swallowing the run's keys."""

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("runBar")
        self._document = document
        self._make_actions(parent)
        self.k = spin("Number of clusters", 1, 1, "K, the number of clusters")
        self.seed = _SeedField()
        self.limit = spin("Iteration limit", 0, _MOST_ITERATIONS, "Stop after this many iterations")
        self.start = named(QComboBox(placeholderText="Placed"), "Start")
        # A click leaves the focus in the view, so that Space still runs.
        self.start.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for index, (start, (title, hint)) in enumerate(_STARTS.items()):
            self.start.addItem(title, start)
            self.start.setItemData(index, hint, Qt.ItemDataRole.ToolTipRole)
        hint = "How fast Run plays. At the far right it does not wait at all."
        self.speed = slider("Speed", 0, _NOTCHES, _USUAL_NOTCH, hint)
        for name, width in (("k", 66), ("seed", 66), ("limit", 72), ("speed", 84)):
            getattr(self, name).setObjectName(name)
            getattr(self, name).setFixedWidth(width)
        self._go = tool(self.run, role="primary")
        self._go.setFixedWidth(88)
        step, reset, improve, random, halves = worded = [
            tool(each)
            for each in (self.step, self.reset, self.improve, self.random, self.half_steps)
        ]
        controls = row(
            *(label("K", "heading"), self.k, label(" Start", "muted"), self.start),
            *(random, label("Seed", "muted"), self.seed, None),
            *(reset, tool(self.back, text=False), step, self._go, improve, None, halves, divider()),
            *(label("Speed", "muted"), self.speed, label(" Limit", "muted"), self.limit),
            margin=8,
            spacing=5,
        )
        self.setLayout(row(Toolbar(controls, *worded)))
        self.k.valueChanged.connect(self._set_k)
        self.start.activated.connect(self._set_start)
        self.seed.valueChanged.connect(self._set_seed)
        self.limit.valueChanged.connect(self._set_limit)
        self.speed.valueChanged.connect(self._set_speed)
        for field in (self.k, self.seed, self.limit):
            field.returnPressed.connect(self.entered)

    def _make_actions(self, window: QWidget) -> None:
        document, player = self._document, self._document.player
        self.step = action(window, "&Step", player.step, icon="debug-step-over", keys=("S", "F10"))
        self.back = action(window, "Step &back", player.back, icon="step-backward", keys=("B",))
        self.run = action(window, "&Run", self._run, keys=("Space", "F5"))
        self.pause = action(window, "&Pause", document.cancel, keys=("Space", "F5"))
        self.reset = action(
            window, "R&eset", document.reset, icon="restart", keys=("R",), hint="Back to the start"
        )
        self.random = action(
            window,
            "Ran&dom",
            self._draw_seed,
            icon="dice-5-outline",
            keys=("D",),
            hint="Draw a new random start",
        )
        self.improve = action(
            window,
            "&Improve",
            self._improve,
            icon="auto-fix",
            keys=("I",),
            hint="Search for a cheaper clustering, starting from this one",
        )
        self.half_steps = action(
            window,
            "&Half-steps",
            self._set_half_steps,
            icon="circle-half-full",
            keys=("H",),
            hint="Show assigning and moving as separate steps, and k-means++ pick by pick",
            checkable=True,
        )
        self.more = action(window, "One &more cluster", self.k_up, keys=("]",))
        self.fewer = action(window, "One &fewer cluster", self.k_down, keys=("[",))
        for name in ("step", "back", "run", "pause", "reset", "random", "improve", "half_steps"):
            getattr(self, name).setObjectName(name)
        self.run.setIcon(theme.icon("play", "on_accent"))
        self.pause.setIcon(theme.icon("pause", "on_accent"))
        self.run.setIconVisibleInMenu(False)
        self.pause.setIconVisibleInMenu(False)

    def k_up(self) -> None:
        self.k.stepUp()

    def k_down(self) -> None:
        self.k.stepDown()

    def refresh(self) -> None:
        document, player = self._document, self._document.player
        state, ready = document.state, document.problem is not None and not document.trouble
        self.step.setEnabled(ready)
        self.run.setEnabled(ready and not player.running)
        self.pause.setEnabled(player.running)
        self.back.setEnabled(ready and player.position > 0)
        self.improve.setEnabled(document.result is not None)
        for command in (self.reset, self.random, self.more, self.fewer):
            command.setEnabled(state is not None)
        if self._go.defaultAction() is not (go := self.pause if player.running else self.run):
            self._go.removeAction(self._go.defaultAction())
            self._go.setDefaultAction(go)
        if state is None:
            return
        run = state.run
        with QSignalBlocker(self.k):
            self.k.setMaximum(state.mode.description.max_k)
        for field, value in ((self.k, run.k), (self.seed, run.seed), (self.limit, run.max_iter)):
            if field.value() != value:
                with QSignalBlocker(field):
                    field.setValue(value if field is self.seed else min(value, _MOST_ITERATIONS))
        placed = run.placed and (
            state.recipe.run.placed or (state.continuation and not state.searches)
        )
        self.start.setCurrentIndex(-1 if placed else self.start.findData(run.start))

    def _edit(self, verb: str, goal: Goal | None = None, **changes: Any) -> None:
        if state := self._document.state:
            run = replace(state.recipe.run, **{"k": state.run.k, "placed": (), **changes})
            self._document.edit(verb, run=run, goal=goal, merge=verb == "Change K")

    def _set_k(self, k: int) -> None:
        self._edit("Change K", k=k)

    def _set_start(self) -> None:
        start = self.start.currentData()
        self._edit("Change start", None if start == "best" else Goal.START, start=start, restarts=1)

    def _set_seed(self, seed: int) -> None:
        state = self._document.state
        self._edit("Change seed", None if state and state.searches else Goal.START, seed=seed)

    def _draw_seed(self) -> None:
        """A new start to watch, so the search, which would hide it, gives way to random points."""
        if state := self._document.state:
            start = "random" if state.run.start == "best" else state.run.start
            seed = (state.run.seed + 1 + secrets.randbelow(99_999)) % 100_000
            self._edit("Draw a random start", Goal.START, start=start, seed=seed, restarts=1)

    def _set_limit(self, limit: int) -> None:
        if state := self._document.state:
            recipe = replace(state.recipe, run=replace(state.recipe.run, max_iter=limit))
            continuation = state.continuation and replace(
                state.continuation, run=replace(state.run, max_iter=limit)
            )
            edited = replace(state, recipe=recipe, continuation=continuation)
            self._document.commit("Change limit", edited, self._document.whereabouts(), merge=True)

    def _set_speed(self, notch: int) -> None:
        pace = DEFAULT_STEP_MS * math.pow(1.6, _USUAL_NOTCH - notch)
        self._document.player.step_ms = 0 if notch == _NOTCHES else round(pace)

    def _set_half_steps(self) -> None:
        self._document.player.half_steps = self.half_steps.isChecked()
        self._document.player.moved.emit()

    def _run(self) -> None:
        if self._document.player.finished:
            self._document.reset()
        self._document.player.play()

    def _improve(self) -> None:
        self._document.place("Improve", self._document.centers()[0], improve=True)
