"""The Compress view: a tool strip, the pictures, the colour cloud and the sizes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QBoxLayout, QWidget

from kmeans_studio.arrays import Bytes
from kmeans_studio.files import palette
from kmeans_studio.files.palette import hex_colours
from kmeans_studio.files.svg import Figure
from kmeans_studio.jobs.compress.exports import EXPORTS, CompressOutcome
from kmeans_studio.jobs.compress.figure import side_by_side, step_figure
from kmeans_studio.jobs.compress.problem import CompressProblem
from kmeans_studio.jobs.exports import Offer, offers
from kmeans_studio.ui.compress import edits
from kmeans_studio.ui.compress.batch_panel import BatchPanel
from kmeans_studio.ui.compress.cloud import CloudView
from kmeans_studio.ui.compress.figures import Figures
from kmeans_studio.ui.compress.options_panel import OptionsPanel
from kmeans_studio.ui.compress.palette_panel import PalettePanel
from kmeans_studio.ui.compress.preview import Preview
from kmeans_studio.ui.compress.stage import Comparison, Stage
from kmeans_studio.ui.compress.view_bar import ViewBar
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.model.state import State
from kmeans_studio.ui.widgets.controls import Segmented, action, column, row, tool
from kmeans_studio.ui.widgets.figures import step_animation
from kmeans_studio.ui.widgets.image import ImageView, zoom_commands
from kmeans_studio.ui.widgets.image_raster import to_qimage
from kmeans_studio.ui.widgets.workspace import Workspace

_COMPARISONS: dict[Comparison, str] = {
    "pair": "Side by side",
    "wipe": "Wipe",
    "errors": "Error map",
}
_VIEW_KEYS = {
    "Pan, or turn the cloud": "Arrows",
    "Click the middle": "Enter",
    "Move the wipe": "Shift+Arrows",
}


class CompressWorkspace(Workspace):
    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(document, parent)
        self.preview = Preview(document, self)
        self.stage = Stage(self.preview, self)
        self.cloud = CloudView(self.preview, self)
        self.view_bar = ViewBar(self.preview, self.stage, self)
        self.figures = Figures(self.preview, self)
        self.colours = PalettePanel(self.preview, self)
        self.options = OptionsPanel(self.preview, self)
        self.batch = BatchPanel(self.preview, self)
        self.panels = [self.colours, self.options, self.batch]
        self._seen: State | None = None
        self.view_keys = _VIEW_KEYS
        self.cloud.hide()
        middle = row(spacing=8)
        middle.addWidget(self.stage, 1)
        middle.addWidget(self.cloud, 1)
        layout = column(self._tool_strip(), middle, self.view_bar, self.figures, margin=10)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.stage.clicked.connect(self._on_click)
        self.stage.hovered.connect(self._on_hover)
        self.stage.left.connect(partial(self.cloud.point_at, None))
        self.colours.pick.toggled.connect(self._show_cursor)

    def _tool_strip(self) -> QBoxLayout:
        self.comparison = Segmented(_COMPARISONS)
        self.comparison.chosen.connect(lambda: self.stage.compare(self.comparison.value))
        self.show_cloud = action(
            self,
            "Colour cloud",
            self._toggle_cloud,
            icon="cube-outline",
            keys=("C",),
            hint="Show the pixels as points in colour space",
            checkable=True,
        )
        zooms = zoom_commands(self, self.main_view)
        cycle = action(self, "Next comparison", self.comparison.cycle, keys=("W",))
        self.commands = [cycle, self.view_bar.play, self.show_cloud, *zooms]
        self.commands += [self.colours.pick, self.colours.load]
        buttons = [tool(zoom, text=False) for zoom in zooms]
        return row(self.comparison, tool(self.show_cloud), None, *buttons, spacing=4)

    def refresh(self, change: Change) -> None:
        before, self._seen = self._seen, self.document.state
        if Change.RECIPE in change and Change.OPENED not in change:
            edits.free_palette_for_new_run(self.document, before)
        self.preview.refresh()

    def clear(self) -> None:
        self._seen = None
        self.preview.clear()
        self.view_bar.hide()
        self.stage.camera.fit()
        self.colours.pick.setChecked(False)

    def main_view(self) -> ImageView:
        return self.stage.leading

    def exports(self) -> list[Offer]:
        problem, result = self.document.problem_as(CompressProblem), self.preview.result_getter()
        snapshot = self.document.result
        if problem is None or result is None or snapshot is None:
            return []
        outcome = CompressOutcome(
            problem.source.origin, len(snapshot.centers), result, self.preview.kind
        )
        run = step_animation(problem, self.document.player, partial(step_figure, problem))
        return [*offers(EXPORTS, outcome), run]

    def figure(self) -> Callable[[], Figure] | None:
        state, snapshot = self.document.state, self.document.result
        result, kind = self.preview.result_getter(), self.preview.kind
        if state is None or snapshot is None or result is None:
            return None
        return lambda: side_by_side(state.source.origin, result(), snapshot.iteration, kind)

    def intercept(self, paths: list[Path]) -> bool:
        # A .txt is more often a table, so that is a palette only when imported as one.
        is_palette = len(paths) == 1 and paths[0].suffix.lower() in {*palette.SUFFIXES} - {".txt"}
        if is_palette:
            edits.import_palette(self.document, paths[0])
        return is_palette

    def take_many(self, paths: list[Path]) -> None:
        self.batch.take(paths)
        self.reveal.emit(self.batch)

    def copy(self) -> None:
        if result := self.preview.result_getter():
            self.document.workers.exports.submit(
                lambda: to_qimage(result().pixels()), self._to_clipboard, doing="Copying"
            )

    def _to_clipboard(self, image: QImage) -> None:
        QApplication.clipboard().setImage(image)
        self.document.told.emit("Copied the compressed picture.")

    def _toggle_cloud(self) -> None:
        self.cloud.setVisible(self.show_cloud.isChecked())
        self._show_cursor()

    def _show_cursor(self) -> None:
        aiming = self.colours.pick.isChecked() or self.show_cloud.isChecked()
        self.stage.setCursor(Qt.CursorShape.CrossCursor if aiming else Qt.CursorShape.ArrowCursor)

    def _look_up(self, pixel: QPoint) -> tuple[Bytes, int] | None:
        """The original's colour and the result's entry, unless a resize is under way."""
        frame, original = self.preview.shown, self.preview.original
        if (
            frame is None
            or original is None
            or original.levels[0].shape != frame.problem.pixels.shape
        ):
            return None
        pixels = frame.result.original if frame.final else frame.problem.pixels
        return pixels[pixel.y(), pixel.x()], frame.index_at(pixel.x(), pixel.y())

    def _on_hover(self, pixel: QPoint) -> None:
        if self.show_cloud.isChecked() and (found := self._look_up(pixel)):
            self.cloud.point_at(*found)

    def _on_click(self, pixel: QPoint) -> None:
        found, frame = self._look_up(pixel), self.preview.frame
        if found is None or frame is None:
            return
        colour, index = found
        if self.colours.pick.isChecked():
            self.colours.pick.setChecked(False)
            edits.pin(self.document, hex_colours(colour[None])[0])
        elif self.show_cloud.isChecked():
            edits.place_centroid(self.document, colour, frame.result.palette)
        else:
            self.preview.choose(index if self.preview.chosen is None else None)
