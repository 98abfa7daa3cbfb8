"""The original beside the result, under a wipe, or beside the error map."""

from functools import partial
from typing import Literal

import numpy as np
from PySide6.QtCore import QPoint, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from kmeans_studio.arrays import Bytes
from kmeans_studio.jobs.narration import count
from kmeans_studio.ui.compress.preview import Frame, Preview
from kmeans_studio.ui.compress.views import Patch, PatchedView, WipeView
from kmeans_studio.ui.widgets.controls import row
from kmeans_studio.ui.widgets.image import Camera, ImageView
from kmeans_studio.ui.widgets.image_raster import Raster

Comparison = Literal["pair", "wipe", "errors"]

_WORST_ERROR = 32
_HEAT = ((0, 0, 0), (72, 20, 110), (186, 54, 86), (248, 142, 20), (252, 250, 170))
_ERROR_CAPTION = f"Error: black is none, yellow {_WORST_ERROR} levels or more"


def _error_raster(frame: Frame) -> Raster:
    stops = np.linspace(0, _WORST_ERROR, len(_HEAT))
    heat = np.column_stack([np.interp(range(256), stops, each) for each in np.transpose(_HEAT)])
    size = (frame.raster.width, frame.raster.height)
    return Raster.of(frame.result.error_map(), heat.astype(np.uint8), size=size)


def _veil(frame: Frame, index: int) -> Raster:
    """Covers all but one entry's pixels, in whichever of dark and light they stand out from."""
    dark = frame.result.palette[index, :3] @ (0.3, 0.59, 0.11) < 110
    table: Bytes = np.full((256, 4), (245, 246, 250, 220) if dark else (12, 14, 20, 220), np.uint8)
    table[index, 3] = 0
    return Raster.of(frame.result.indices, table)


class Stage(QWidget):
    hovered = Signal(QPoint)
    left = Signal()
    clicked = Signal(QPoint)

    def __init__(self, preview: Preview, parent: QWidget) -> None:
        super().__init__(parent)
        self._preview = preview
        self.comparison: Comparison = "pair"
        self.camera = Camera(self)
        self.original = ImageView(self, self.camera)
        self.result = PatchedView(self, self.camera)
        self.wipe = WipeView(self, self.camera)
        self.original.set_caption("Original")
        self._views = (self.original, self.result, self.wipe)
        names = ("Original picture", "Compressed picture", "Wipe between original and compressed")
        for view, name in zip(self._views, names, strict=True):
            view.setAccessibleName(name)
            view.hovered.connect(self.hovered)
            view.left.connect(self.left)
            view.clicked.connect(self.clicked)
        self._row = row(*self._views, spacing=8)
        self.setLayout(self._row)
        preview.changed.connect(self._show)
        preview.pointed.connect(self._show)
        preview.ticked.connect(self._show)
        self.compare("pair")

    @property
    def leading(self) -> ImageView:
        return self.wipe if self.comparison == "wipe" else self.original

    def compare(self, comparison: Comparison) -> None:
        focused = any(view.hasFocus() for view in self._views)
        self.comparison = comparison
        for view in self._views:
            view.setVisible((view is self.wipe) == (comparison == "wipe"))
        if focused:
            self.leading.setFocus()
        self._show()

    def set_backdrop(self, backdrop: QColor | None) -> None:
        for view in self._views:
            view.backdrop = backdrop
            view.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """One above the other, where that shows them much larger."""
        # An odd pixel would make one picture larger than the other.
        self._row.setContentsMargins(0, 0, self.width() % 2, self.height() % 2)
        if raster := self._preview.original:
            across, down = self.width() / raster.width, self.height() / raster.height
            stacked = min(across, down / 2) > 1.25 * min(across / 2, down)
            ways = QBoxLayout.Direction
            self._row.setDirection(ways.TopToBottom if stacked else ways.LeftToRight)

    def _show(self) -> None:
        preview, frame = self._preview, self._preview.shown
        workers = preview.document.workers
        self.wipe.before = (frame and frame.original) or preview.original
        self.original.set_raster(self.wipe.before)
        self.wipe.set_raster(frame.raster if frame else preview.original)
        self.wipe.set_caption(count(len(frame.result.palette), "colour") if frame else "")
        if frame and self.comparison == "errors":
            work = partial(_error_raster, frame)
            preview.ask(workers.views, "errors", (frame,), work, self._on_errors, interrupt=False)
        else:
            preview.forget("errors")
            self.result.set_raster(frame.raster if frame else None)
            self.result.set_caption(self.wipe.caption)
        if frame and (lit := preview.lit) is not None:
            work = partial(_veil, frame, lit)
            preview.ask(workers.views, "veil", (frame, lit), work, self._on_veil, interrupt=False)
        else:
            preview.forget("veil")
            self._on_veil(None)
        self._arrange()
        self._ask_for_patch()

    def _ask_for_patch(self) -> None:
        preview, view = self._preview, self.wipe if self.wipe.isVisible() else self.result
        awaited = preview.awaited()
        if awaited and view.raster and self.comparison != "errors":
            region = view.in_sight(*awaited[0].pixels.shape[1::-1])
            work, views = partial(Patch.of, *awaited, region), preview.document.workers.views
            preview.ask(views, "patch", (*awaited, region), work, self._on_patch)
        elif preview.document.problem or preview.frame is None:
            preview.forget("patch")
            self._on_patch(None)

    def _on_patch(self, patch: Patch | None) -> None:
        self.result.set_patch(patch)
        self.wipe.set_patch(patch)

    def _on_errors(self, raster: Raster) -> None:
        self.result.set_raster(raster)
        self.result.set_caption(_ERROR_CAPTION)

    def _on_veil(self, veil: Raster | None) -> None:
        self.result.set_overlay(veil)
        self.wipe.set_overlay(veil)
