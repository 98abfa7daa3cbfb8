"""The original beside its labels, over the gallery and the histogram."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QTimer
from PySide6.QtWidgets import QWidget

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.files.svg import Figure
from kmeans_studio.jobs.exports import Offer, offers
from kmeans_studio.jobs.labels import ClusterLabels, Presentation
from kmeans_studio.jobs.narration import progress_line
from kmeans_studio.jobs.segment.drawing import Look, Window
from kmeans_studio.jobs.segment.exports import EXPORTS, SegmentOutcome
from kmeans_studio.jobs.segment.problem import SegmentProblem
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.settings import Part
from kmeans_studio.jobs.segment.writers import grid_figure
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.segment.bars import LookBar, SliceBar
from kmeans_studio.ui.segment.frame import Frame, Selection, Subject, View, render
from kmeans_studio.ui.segment.gallery import Gallery
from kmeans_studio.ui.segment.histogram import Histogram, OptimumLabel
from kmeans_studio.ui.segment.mask import MaskPanel
from kmeans_studio.ui.segment.measurements import MeasurementsPanel
from kmeans_studio.ui.segment.objects import ObjectsPanel
from kmeans_studio.ui.segment.options import OptionsPanel
from kmeans_studio.ui.segment.slice_view import SliceView
from kmeans_studio.ui.widgets.controls import action, column, label, row
from kmeans_studio.ui.widgets.figures import step_animation
from kmeans_studio.ui.widgets.image import Camera, zoom_commands
from kmeans_studio.ui.widgets.workspace import Panel, Workspace

_STRIP_HEIGHT = 158
_ROUND_MS = 90
_DRAG_TO_DOUBLE = 200
"""Pixels of a right-drag that double the window, or move the level by its width."""


class SegmentWorkspace(Workspace):
    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(document, parent)
        self.view = View()
        self.frame: Frame | None = None
        """What is on screen, which may be a moment behind `view` and the document."""
        self._subject: Subject | None = None
        self._pointer: tuple[SliceView, QPoint] | None = None
        self.camera = Camera(self)
        self.original = SliceView("Original", self, self.camera)
        self.labelled = SliceView("Labels", self, self.camera)
        zooms = zoom_commands(self, self.main_view)
        self.look_bar, self.slice_bar = LookBar(zooms), SliceBar()
        self.gallery, self.histogram = Gallery(), Histogram(document)
        self.optimum = OptimumLabel(document)
        self.measurements, self.options = MeasurementsPanel(document), OptionsPanel(document)
        self.masking, self.objects = MaskPanel(document), ObjectsPanel(document)
        self.panels += [self.measurements, self.options, self.masking, self.objects]
        self._evening = QTimer(self, interval=_ROUND_MS)
        self._evening.timeout.connect(self._next_round)
        page = self.slice_bar.page
        self._paging = [
            action(self, "Next slice", partial(page, 1), keys=("PgUp",)),
            action(self, "Previous slice", partial(page, -1), keys=("PgDown",)),
        ]
        cycle = action(self, "Next way to show labels", self.look_bar.styles.cycle, keys=("W",))
        self.commands += [cycle, *self._paging, *zooms]
        self.view_keys = {"Pan": "Arrows"}
        self._lay_out()
        for controls in (self.look_bar, self.slice_bar, self.options):
            controls.asked.connect(self._look)
        self.objects.found.connect(self._show_objects)
        self.objects.chosen.connect(self._go_to_object)
        self.gallery.chosen.connect(self._enlarge)
        for picture in (self.original, self.labelled):
            picture.paged.connect(self.slice_bar.page)
            picture.clicked.connect(self._pick)
            picture.drawn.connect(self._enclose)
            self.masking.drawing.connect(picture.set_drawing)
            picture.shaded.connect(self._shade)
            picture.hovered.connect(partial(self._point, picture))
            picture.left.connect(partial(self._point, picture, None))

    def refresh(self, change: Change) -> None:
        if Change.OPENED in change:
            self.clear()
        if Change.PROBLEM in change:
            self.optimum.forget()
        if change & (Change.PROBLEM | Change.SNAPSHOT | Change.LOOKS):
            self._follow()
            self.optimum.refresh()
            self._request()
        if self._subject and change:
            self.objects.follow(self._subject.result if self.document.result else None)

    def clear(self) -> None:
        self.document.workers.views.cancel(self)
        self.view = View(style=self.view.style, opacity=self.view.opacity)
        self._evening.stop()
        self.options.shown.select(self.view.shown)
        self.masking.clear()
        self.objects.clear()
        self.frame = self._subject = self._pointer = None
        self.camera.fit()
        for picture in (self.original, self.labelled):
            picture.set_raster(None)
            picture.set_overlay(None)
            picture.set_readout("")
        self.slice_bar.hide()
        self.gallery.show_frame(None)
        self.histogram.show_frame(None)
        self.optimum.forget()

    def main_view(self) -> SliceView:
        return self.labelled

    def first_panel(self) -> Panel:
        scan = self.document.source_as(Scan)
        choice = scan and (len(scan.all_series) > 1 or scan.volumes > 1)
        return self.options if choice else self.measurements

    def exports(self) -> list[Offer]:
        if (captured := self._capture()) is None:
            return []
        result, presentation, look = captured

        def draw(snapshot: Snapshot) -> Figure:
            problem, last = result.problem, snapshot.centers is result.centers
            colours = (
                presentation if last else ClusterLabels.blank(problem, snapshot).presentation()
            )
            step = Segmentation(problem, snapshot.centers)
            return grid_figure(step, colours, look, progress_line(snapshot, "pixel"))

        run = step_animation(result.problem, self.document.player, draw)
        selected = self.view.selection.inside if self.view.selection else self.view.alone
        return [*offers(EXPORTS, SegmentOutcome(*captured, selected)), run]

    def figure(self) -> Callable[[], Figure] | None:
        captured = self._capture()
        return partial(grid_figure, *captured) if captured else None

    def take_many(self, paths: list[Path]) -> None:
        self.document.told.emit(
            "This is the first of those files. To cluster others with it, add them as channels "
            "under Options. For a batch, use the segment command."
        )

    def _capture(self) -> tuple[Segmentation, Presentation, Look] | None:
        """From the document, which the frame on screen may not have caught up with."""
        if (result := self._result()) is None:
            return None
        return result, self.document.presentation, self.view.look_at(result.problem.scan)

    def _result(self) -> Segmentation | None:
        """The same one for as long as it holds, since it keeps the objects that were found."""
        problem, snapshot = self.document.problem_as(SegmentProblem), self.document.snapshot
        if problem is None or snapshot is None:
            return None
        known = self._subject and self._subject.result
        same = known and known.problem is problem and known.centers is snapshot.centers
        return known if known and same else Segmentation(problem, snapshot.centers)

    def _lay_out(self) -> None:
        strip = QWidget()
        strip.setFixedHeight(_STRIP_HEIGHT)
        gallery = column(label("Each cluster alone", "heading"), self.gallery, spacing=4)
        heading = row(label("Histogram", "heading"), self.optimum)
        heading.setStretch(1, 1)
        histogram = column(heading, self.histogram, spacing=4)
        histogram.setStretch(1, 1)
        halves = row(gallery, histogram, spacing=8)
        halves.setStretch(0, 1)
        halves.setStretch(1, 1)
        strip.setLayout(halves)
        pictures = row(self.original, self.labelled, spacing=8)
        whole = column(self.look_bar, pictures, self.slice_bar, strip, margin=10)
        whole.setStretch(1, 1)
        self.setLayout(whole)

    def _follow(self) -> None:
        document, was = self.document, self._subject
        problem, result = document.problem_as(SegmentProblem), self._result()
        same = was is not None and was.result is result
        if not same:
            self.view = replace(self.view, selection=None, object=0)
            document.workers.analysis.cancel(self)
        if problem is None:
            # The histogram stays, so that a level that left nothing can be dragged back.
            scan = was.scan if was else document.source_as(Scan)
            self._subject = Subject(scan, was.voxels if was else None) if scan else None
            return
        objects = was.objects if was and same else None
        self._subject = Subject(
            problem.scan, problem.voxels, result, document.presentation, objects
        )
        if was and was.voxels and was.voxels is not problem.voxels:
            # Shading that has just been turned on is seen to even out.
            playing = problem.voxels.field and not was.voxels.field
            self.view = replace(self.view, round=0 if playing else -1)
            self._evening.start()
        if was and (was.scan.shape, was.scan.series) != (problem.scan.shape, problem.scan.series):
            self.view = replace(self.view, axis=None, index=None, window=None)
            self.camera.fit()
        if result and self.view.alone not in result.numbers:
            self.view = replace(self.view, alone=None)

    def _next_round(self) -> None:
        field = self._subject and self._subject.voxels and self._subject.voxels.field
        if field and 0 <= self.view.round < len(field.rounds) - 1:
            self._look({"round": self.view.round + 1})
            return
        self._evening.stop()
        if self.view.round >= 0:
            self._look({"round": -1})

    def _show_objects(self, result: Segmentation) -> None:
        if self._subject and self._subject.result is result:
            self._subject = replace(self._subject, objects=result.objects)
            self._request()

    def _go_to_object(self, number: int) -> None:
        objects = self._subject and self._subject.objects
        if not (objects and self.frame) or number == self.view.object:
            return
        plane, centroid = self.frame.plane, tuple(objects.centroids[number - 1].tolist())
        row, column = plane.pixel(centroid)
        self.camera.look(self.camera.zoom, QPointF(column / plane.size[1], row / plane.size[0]))
        self._look({"object": number, "selection": None, "index": round(centroid[plane.axis])})

    def _pick(self, pixel: QPoint) -> None:
        """The object that was clicked, or else the connected piece. A second click lets go."""
        frame = self.frame
        if not (frame and frame.labels is not None and (result := frame.subject.result)):
            return
        voxel, view = frame.plane.voxel(pixel.y(), pixel.x()), self.view
        objects, number = frame.subject.objects, int(frame.labels[pixel.y(), pixel.x()])
        found = int(objects.numbers[voxel]) if objects else 0
        self._look({"selection": None, "object": found if found != view.object else 0})
        self.objects.select(self.view.object)
        if number and not objects and not (view.selection and view.selection.inside[voxel]):
            self._select("Piece", result.part([number], voxel))

    def _enclose(self, stroke: list[QPoint]) -> None:
        self.masking.draw.setChecked(False)
        if self.frame:
            plane = self.frame.plane
            voxels = (plane.voxel(pixel.y(), pixel.x()) for pixel in stroke)
            first, second = sorted(plane.axes)
            outline = tuple((voxel[first], voxel[second]) for voxel in voxels)
            self._select("Region", Part(outline, plane.axis))

    def _select(self, title: str, part: Part) -> None:
        problem = self.document.problem_as(SegmentProblem)
        if not (problem and self.frame and self.frame.subject.voxels is problem.voxels):
            return

        def find() -> Selection:
            inside = problem.voxels_in(part)
            amount = f"{np.count_nonzero(inside):,} {'pixels' if problem.scan.flat else 'voxels'}"
            return Selection(f"{title}, {amount}", inside, part)

        self.document.workers.analysis.submit(
            find, lambda found: self._look({"selection": found}), key=self, doing="Selecting"
        )

    def _look(self, changes: dict[str, Any]) -> None:
        if "axis" in changes:
            self.camera.fit()
        self.view = replace(self.view, **changes)
        self._request()

    def _enlarge(self, number: int) -> None:
        self._look({"alone": None if self.view.alone == number else number})

    def _shade(self, travel: QPointF) -> None:
        if self.frame:
            low, high = self.view.window or self.frame.first_window
            level = (low + high) / 2 + (high - low) * travel.y() / _DRAG_TO_DOUBLE
            span = (high - low) * 2 ** (travel.x() / _DRAG_TO_DOUBLE)
            self._look({"window": Window.around(level, span)})

    def _request(self) -> None:
        if self._subject:
            work = partial(render, self._subject, self.view, self.frame)
            self.document.workers.views.submit(work, self._show, key=self, interrupt=False)

    def _show(self, frame: Frame) -> None:
        self.frame, alone = frame, frame.view.alone
        for picture in (self.original, self.labelled):
            picture.set_raster(frame.original)
            picture.letters, picture.has_pages = frame.plane.letters, not frame.subject.scan.flat
        self.labelled.set_overlay(frame.marked)
        self.original.set_overlay(frame.picked)
        selection = frame.view.selection
        self.original.set_caption(selection.title if selection else frame.caption)
        self.masking.show_frame(frame)
        if frame.marked and alone:
            self.labelled.set_caption(f"{frame.subject.presentation.title(alone - 1)} alone")
        elif frame.subject.objects:
            self.labelled.set_caption("Objects")
        else:
            self.labelled.set_caption(
                frame.view.style.capitalize() if frame.marked else "No labels yet"
            )
        for command in self._paging:
            command.setEnabled(self.labelled.has_pages)
        self.look_bar.show_frame(frame)
        self.slice_bar.show_frame(frame, latest=frame.view == self.view)
        self.gallery.show_frame(frame)
        self.histogram.show_frame(frame)
        if self._pointer:
            self._point(*self._pointer)

    def _point(self, picture: SliceView, pixel: QPoint | None) -> None:
        self._pointer = None if pixel is None else (picture, pixel)
        shown = self.frame and pixel is not None and self.frame.describe(pixel.y(), pixel.x())
        picture.set_readout(shown or "")
