"""Everything that Segment shows at one moment, drawn on the view worker. No Qt."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kmeans_studio.arrays import Bytes, Ints
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment import drawing
from kmeans_studio.jobs.segment.drawing import Look, Window
from kmeans_studio.jobs.segment.histogram import Bins
from kmeans_studio.jobs.segment.planes import Plane
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.voxels import Voxels, side_by_side
from kmeans_studio.ui.widgets.image_raster import Raster

Style = Literal["labels", "overlay", "outlines"]

_THUMBNAIL = 256
_THUMBNAIL_PIXELS = 2_000_000
"""Shared by the gallery's pictures, so that a large K still scrolls."""


@dataclass(frozen=True)
class View:
    """What the user has chosen to look at. None leaves the choice to the scan."""

    axis: int | None = None
    index: int | None = None
    window: Window | None = None
    style: Style = "labels"
    opacity: float = 0.45
    alone: int | None = None
    """The number of the cluster that is enlarged."""

    def look_at(self, scan: Scan) -> Look:
        plane = Plane.through(scan, self.axis, self.index)
        return Look(plane, self.window, self.opacity, self.style == "outlines")


@dataclass(frozen=True, eq=False)
class Subject:
    scan: Scan
    voxels: Voxels | None = None
    result: Segmentation | None = None
    presentation: Presentation = Presentation.plain(0)  # noqa: RUF009


@dataclass(frozen=True, eq=False)
class Frame:
    subject: Subject
    view: View
    plane: Plane
    first_window: Window
    original: Raster
    labels: Bytes | None
    marked: Raster | None
    """The layer that goes over the original."""
    gallery: tuple[Bytes, ...]
    bins: Bins | None
    counts: Ints | None

    @property
    def window(self) -> Window:
        return self.view.window or self.first_window

    def describe(self, row: int, column: int) -> str:
        """The position, true value and cluster of a pixel of the slice."""
        if row >= self.plane.size[0] or column >= self.plane.size[1]:
            return ""
        subject, voxel = self.subject, self.plane.voxel(row, column)
        values = side_by_side(subject.voxels.scans if subject.voxels else (subject.scan,), voxel)
        place = voxel[:0:-1] if subject.scan.shape[0] == 1 else voxel[::-1]
        text = f"{place}  " + ", ".join(f"{value:.6g}" for value in values.tolist())
        if self.labels is None:
            return text
        number = int(self.labels[row, column])
        return f"{text}  ·  {subject.presentation.title(number - 1) if number else 'left out'}"


def render(subject: Subject, view: View, last: Frame | None) -> Frame:
    """Whatever has not changed since `last` is reused."""
    scan, voxels, result = subject.scan, subject.voxels, subject.result
    last = last if last and last.subject.scan is scan else None
    first = last.first_window if last else drawing.first_window(scan)
    plane = Plane.through(scan, view.axis, view.index)
    if last and (last.plane, last.view.window) == (plane, view.window):
        original = last.original
    else:
        original = Raster.of(drawing.shade(scan, plane, view.window or first), aspect=plane.aspect)
    bins = last.bins if last and last.subject.voxels is voxels else None
    if voxels and bins is None:
        bins = Bins.over(voxels)
    if last and last.bins is bins and last.subject.result is result:
        counts, labels = last.counts, last.labels if last.plane == plane else None
    else:
        counts, labels = bins.counts(result) if bins else None, None
    if result is None:
        return Frame(subject, view, plane, first, original, None, None, (), bins, counts)
    if labels is None:
        labels = np.ascontiguousarray(plane.upright(result.labels(plane.where())))
    marked = _layer(labels, subject.presentation, view)
    gallery = _gallery(original.levels[0], labels, result.k)
    return Frame(subject, view, plane, first, original, labels, marked, gallery, bins, counts)


def _layer(labels: Bytes, presentation: Presentation, view: View) -> Raster:
    table = np.full((len(presentation.colours) + 1, 4), 255, np.uint8)
    table[:, :3] = drawing.label_palette(presentation)
    if view.alone is not None:
        table[:, :3] = 0
        table[view.alone : view.alone + 1, 3] = 0
    elif view.style == "overlay":
        table[0, 3], table[1:, 3] = 0, round(255 * view.opacity)
    elif view.style == "outlines":
        table[0, 3] = 0
        # A small slice is enlarged first, so that its lines stay thin.
        times = max(1, drawing.OUTLINE_SIDE // max(labels.shape))
        labels = drawing.outlines(labels.repeat(times, axis=0).repeat(times, axis=1))
    return Raster.of(labels, table)


def _gallery(pixels: Bytes, labels: Bytes, k: int) -> tuple[Bytes, ...]:
    stride = math.ceil(max(labels.shape) / min(_THUMBNAIL, math.sqrt(_THUMBNAIL_PIXELS / k)))
    pixels, labels = pixels[::stride, ::stride].copy(), labels[::stride, ::stride].copy()
    return tuple(drawing.alone(pixels, labels, number) for number in range(1, k + 1))
