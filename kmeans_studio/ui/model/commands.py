"""The one undo command: from one state, at one place on its timeline, to another."""

from collections.abc import Callable

from PySide6.QtGui import QUndoCommand

from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.model.state import State

Place = tuple[State, Goal | int]


class Edit(QUndoCommand):
    def __init__(
        self, verb: str, before: Place, after: Place, enter: Callable[[Place], None], *, merge: bool
    ) -> None:
        super().__init__(verb)
        self._before, self._after, self._enter, self._merge = before, after, enter, merge

    def redo(self) -> None:
        self._enter(self._after)

    def undo(self) -> None:
        self._enter(self._before)

    def id(self) -> int:
        return 0 if self._merge else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, Edit) or other.text() != self.text():
            return False
        self._after = other._after
        return True
