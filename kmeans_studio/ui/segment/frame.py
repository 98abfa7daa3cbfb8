"""Everything that Segment shows at one moment, drawn on the view worker. No Qt."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from kmeans_studio.arrays import Array, Bools, Bytes, Ints
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment import drawing
from kmeans_studio.jobs.segment.drawing import Look, Window
from kmeans_studio.jobs.segment.histogram import Bins
from kmeans_studio.jobs.segment.planes import Plane
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.settings import Part
from kmeans_studio.jobs.segment.voxels import Voxels, side_by_side
from kmeans_studio.ui.widgets.image_raster import Raster

if TYPE_CHECKING:
    from kmeans_studio.jobs.segment.objects import Objects

Style = Literal["labels", "overlay", "outlines"]
Shown = Literal["corrected", "original", "field"]

_HUES = 47
"""Objects take this many colours in turn."""
_PICKED = np.array([[0, 0, 0, 0], [255, 214, 102, 110], [255, 214, 102, 255]], np.uint8)
"""Outside, inside and along the edge."""
_THUMBNAIL = 256
_THUMBNAIL_PIXELS = 2_000_000
"""Shared by the gallery's pictures, so that a large K still scrolls."""


@dataclass(frozen=True, eq=False)
class Selection:
    title: str
    inside: Bools
    """(slices, rows, columns)"""
    part: Part
    """What a mask would keep or drop."""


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
    shown: Shown = "corrected"
    """What the picture under the labels is, where shading or noise is corrected."""
    round: int = -1
    """Of the search for the shading, while that is played."""
    selection: Selection | None = None
    object: int = 0
    """The number of the object that is picked."""

    def look_at(self, scan: Scan) -> Look:
        plane = Plane.through(scan, self.axis, self.index)
        return Look(plane, self.window, self.opacity, self.style == "outlines")


@dataclass(frozen=True, eq=False)
class Subject:
    scan: Scan
    voxels: Voxels | None = None
    result: Segmentation | None = None
    presentation: Presentation = Presentation.plain(0)  # noqa: RUF009
    objects: "Objects | None" = None


@dataclass(frozen=True, eq=False)
class Frame:
    subject: Subject
    view: View
    plane: Plane
    first_window: Window
    original: Raster
    caption: str
    picked: Raster | None
    """The layer that marks the selection on the original."""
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
        if subject.objects and (found := subject.objects.numbers[voxel]):
            return f"{text}  ·  Object {found}"
        return f"{text}  ·  {subject.presentation.title(number - 1) if number else 'left out'}"


def render(subject: Subject, view: View, last: Frame | None) -> Frame:
    """Whatever has not changed since `last` is reused."""
    scan, voxels, result = subject.scan, subject.voxels, subject.result
    last = last if last and last.subject.scan is scan else None
    first = last.first_window if last else drawing.first_window(scan)
    plane = Plane.through(scan, view.axis, view.index)
    if last and _under(last.subject, last.view, last.plane) == _under(subject, view, plane):
        original, caption = last.original, last.caption
    else:
        pixels, caption = _picture(subject, view, plane, view.window or first)
        original = Raster.of(pixels, aspect=plane.aspect)
    numbers = plane.upright(subject.objects.numbers[plane.where()]) if subject.objects else None
    frame = partial(
        Frame, subject, view, plane, first, original, caption, _picked(view, plane, numbers)
    )
    bins = last.bins if last and last.subject.voxels is voxels else None
    if voxels and bins is None:
        bins = Bins.over(voxels)
    if last and last.bins is bins and last.subject.result is result:
        counts, labels = last.counts, last.labels if last.plane == plane else None
    else:
        counts, labels = bins.counts(result) if bins else None, None
    if result is None:
        return frame(None, None, (), bins, counts)
    if labels is None:
        labels = np.ascontiguousarray(plane.upright(result.labels(plane.where())))
    if numbers is None or view.alone:
        marked = _layer(labels, subject.presentation, view)
    else:
        hues = np.where(numbers, (numbers - 1) % _HUES + 1, 0).astype(np.uint8)
        marked = _layer(hues, Presentation.plain(_HUES), view)
    return frame(labels, marked, _gallery(original.levels[0], labels, result.numbers), bins, counts)


def _under(subject: Subject, view: View, plane: Plane) -> object:
    """All that the picture under the labels depends on."""
    voxels = subject.voxels
    corrected = voxels and (voxels.field or voxels.denoised)
    return plane, view.window, (voxels, view.shown, view.round) if corrected else None


def _picture(subject: Subject, view: View, plane: Plane, window: Window) -> tuple[Bytes, str]:
    scan, voxels, where = subject.scan, subject.voxels, plane.where()
    if view.shown == "original" or not (voxels and (voxels.field or voxels.denoised)):
        return drawing.shade(scan, plane, window), "Original"
    field = voxels.field
    gain = plane.upright(field.gain(where, view.round)) if field else None
    if field and gain is not None and view.shown == "field":
        low, high = np.exp(field.limits).tolist()
        greys = np.interp(gain, (low, high), (0, 255) if high > low else (128, 128))
        return greys.astype(np.uint8), f"Shading field, {low:.2f} to {high:.2f}"
    pixels = drawing.shade(scan, plane, window, gain=gain)
    if field and view.round >= 0:
        return pixels, f"Evening out, round {view.round} of {len(field.rounds) - 1}"
    if voxels.denoised:
        kept = np.s_[...] if voxels.keep is None else plane.upright(voxels.keep[where])
        pixels[kept] = drawing.shade(voxels.clustered[0], plane, window)[kept]
    return pixels, "Corrected"


def _picked(view: View, plane: Plane, numbers: Array | None) -> Raster | None:
    if view.selection:
        inside = plane.upright(view.selection.inside[plane.where()])
    elif view.object and numbers is not None:
        inside = numbers == view.object
    else:
        return None
    marks = _enlarged(inside.astype(np.uint8))
    return Raster.of(marks + drawing.outlines(marks), _PICKED)


def _enlarged(labels: Bytes) -> Bytes:
    """A small slice is enlarged before it is outlined, so that its lines stay thin."""
    times = max(1, drawing.OUTLINE_SIDE // max(labels.shape))
    return labels.repeat(times, axis=0).repeat(times, axis=1)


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
        labels = drawing.outlines(_enlarged(labels))
    return Raster.of(labels, table)


def _gallery(pixels: Bytes, labels: Bytes, numbers: list[int]) -> tuple[Bytes, ...]:
    k = len(numbers)
    stride = math.ceil(max(labels.shape) / min(_THUMBNAIL, math.sqrt(_THUMBNAIL_PIXELS / k)))
    pixels, labels = pixels[::stride, ::stride].copy(), labels[::stride, ::stride].copy()
    return tuple(drawing.alone(pixels, labels, number) for number in numbers)
