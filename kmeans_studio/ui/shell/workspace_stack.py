"""Holds the modes' workspaces, each built on first use, a part at a time so as not to stall."""

from collections.abc import Callable, Iterator

from PySide6.QtCore import QThread, Signal
from PySide6.QtWidgets import QStackedWidget

from kmeans_studio.jobs.mode import Mode
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.shell.panels.sidebar import Sidebar
from kmeans_studio.ui.widgets.workspace import Workspace

_BREATH_MS = 10


def workspace_class(mode: Mode) -> type[Workspace]:
    """Slow the first time, so call it on a worker before the GUI thread needs it."""
    import kmeans_studio.ui.shell.panels.cost_curve  # noqa: F401

    if mode is Mode.POINTS:
        from kmeans_studio.ui.points.workspace import PointsWorkspace

        return PointsWorkspace
    if mode is Mode.COMPRESS:
        from kmeans_studio.ui.compress.workspace import CompressWorkspace

        return CompressWorkspace
    from kmeans_studio.ui.segment.workspace import SegmentWorkspace

    return SegmentWorkspace


class WorkspaceStack(QStackedWidget):
    export_asked = Signal(object)

    def __init__(self, document: Document, sidebar: Sidebar) -> None:
        super().__init__()
        self._document, self._sidebar = document, sidebar
        self.built: dict[Mode, Workspace] = {}
        self._building = {mode: self._build(mode) for mode in Mode}

    def ready(self, mode: Mode, retry: Callable[[], object]) -> bool:
        """If not, it builds a part and calls `retry` a moment later, unless other work opens."""
        if mode in self.built:
            return True
        next(self._building[mode], None)

        def breathe() -> None:
            workspace_class(mode)
            QThread.msleep(_BREATH_MS)

        self._document.workers.opening.submit(
            breathe, lambda _: retry(), key="open", doing="Opening"
        )
        return False

    def _build(self, mode: Mode) -> Iterator[None]:
        # The first breath imports the mode, off the GUI thread.
        yield
        self._sidebar.cost_curve.ensurePolished()
        yield
        workspace = workspace_class(mode)(self._document)
        workspace.reveal.connect(self._sidebar.show_panel)
        workspace.wants_room.connect(self._sidebar.make_room)
        workspace.export_asked.connect(self.export_asked)
        self.addWidget(workspace)
        yield
        workspace.add_panels()
        self.built[mode] = workspace
