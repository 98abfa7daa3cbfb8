"""A picture's colours as weighted points."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from kmeans_studio import limits
from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.colour import LOOKS, RGB, Space
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.distinct import distinct
from kmeans_studio.engine.palette.accents import with_accents
from kmeans_studio.engine.palette.pins import earned
from kmeans_studio.engine.palette.points import to_colours, to_points, with_alpha
from kmeans_studio.engine.palette.survey import Survey, packed, survey
from kmeans_studio.engine.palette.tally import Tally, tally
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Animation, Picture
from kmeans_studio.files.palette import hex_colours, parse_colours
from kmeans_studio.jobs.compress.resize import shrink
from kmeans_studio.jobs.compress.settings import Model, Settings
from kmeans_studio.jobs.problem import Problem
from kmeans_studio.jobs.recipe import Run

_INVISIBLE_MOVE = 0.25
_COLUMNS = ("Red", "Green", "Blue", "Alpha")


@dataclass(frozen=True, eq=False, kw_only=True)
class CompressProblem(Problem[Picture, Settings]):
    pixels: Bytes
    """(H, W, 3 or 4): the picture after resizing, which results are compared with."""
    animation: Animation | None = None
    """Likewise. `pixels` is then its first frame, and the tally and survey are of all frames."""
    tally: Tally
    """The colours behind the dataset's points, in the same order."""
    survey: Survey
    spread: Callable[[Array], Array] | None = None
    """Where the points are the exact colours, turns a value for each into one for each pixel."""

    @property
    def space(self) -> Space:
        return RGB if self.settings.textbook else LOOKS

    def to_original(self, centers: Floats) -> Floats:
        return to_colours(self.space, centers)

    def from_original(self, centers: Floats) -> Floats:
        return to_points(self.space, centers)

    def sizes(self, snapshot: Snapshot) -> Floats:
        counts = np.bincount(snapshot.label(), self.tally.counts, len(snapshot.centers))
        return counts.astype(np.float64)

    def model(self, snapshot: Snapshot) -> Model:
        return Model(hex_colours(self.palette(snapshot)))

    def palette(self, snapshot: Snapshot) -> Bytes:
        """(k, 3 or 4): the centres as whole colours."""
        palette = np.rint(self.to_original(snapshot.centers)).astype(np.uint8)
        if len(self.columns) == 4:
            if not self.settings.palette:
                palette[self._must_be_opaque(snapshot, palette), 3] = 255
            palette[palette[:, 3] == 0] = self._clear[0] if len(self._clear) else 0
        return palette[: limits.MAX_PALETTE]  # On its way, the search holds some centres too many.

    def plan(self, run: Run) -> Plan:
        if self.settings.palette:
            return self._fixed(self._given(), run)
        k = len(run.placed) or run.k
        if not 1 <= k <= limits.MAX_PALETTE:
            raise InputError(
                f"A palette holds 1 to {limits.MAX_PALETTE} colours, not {k}. Choose another K."
            )
        plan = replace(super().plan(run), order_by=self._order)
        pins = self.required
        if len(pins) > k:
            raise InputError(
                f"K is {k}, but {len(pins)} colours must be kept"
                f"{', transparency among them' if len(self._clear) else ''}. "
                "Raise K, or keep fewer."
            )
        if k == 1 and len(self._clear) and len(self.tally.counts) > 1:
            raise InputError(
                "Transparency takes one colour of the palette, so K must be 2 or more."
            )
        if not run.placed and len(self.tally.counts) <= k:
            whole = _joined(np.rint(self.tally.colours).astype(np.uint8), pins)
            if len(whole) <= k:
                order = np.argsort(self._points(whole) @ self._order, kind="stable")
                return self._fixed(whole[order], run)
        if not run.placed and not self.settings.textbook:
            pins = with_accents(self.tally, k, pins) if self.settings.accents else pins
            pins = earned(self.tally, k, pins)
        return replace(
            plan,
            pinned=self._points(pins) if len(pins) else None,
            tolerance=0.0 if self.settings.textbook else _INVISIBLE_MOVE,
        )

    def _given(self) -> Bytes:
        """The fixed palette and what is required, for which the least used entries make room."""
        given = parse_colours(self.settings.palette)
        colours = _joined(given, self.required)
        if max(len(given), len(self.required)) > limits.MAX_PALETTE:
            raise InputError(f"A palette holds at most {limits.MAX_PALETTE} colours. Remove some.")
        if (excess := len(colours) - limits.MAX_PALETTE) <= 0:
            return colours
        labels = self.dataset.nearest(self._points(colours))
        uses = np.bincount(labels, self.tally.counts, len(colours)).astype(np.float64)
        uses[np.isin(packed(colours), packed(self.required))] = np.inf
        return np.delete(colours, np.argsort(uses, kind="stable")[:excess], axis=0)

    def _fixed(self, colours: Bytes, run: Run) -> Plan:
        points = self._points(colours)
        return Plan(len(points), points, max_iter=run.max_iter, pinned=points)

    def _points(self, colours: Bytes) -> Floats:
        return self.from_original(colours[:, : len(self.columns)].astype(np.float64))

    @property
    def _order(self) -> Floats:
        """Translucent entries come first, as a PNG lists alphas only up to the last of them."""
        along = [0.299, 0.587, 0.114, 0.0] if self.settings.textbook else [1.0, 0.0, 0.0, 100.0]
        return np.array(along[: len(self.columns)])

    @cached_property
    def _clear(self) -> Bytes:
        """(0 or 1, 4): the picture's transparent colour."""
        clear: Bytes = np.rint(self.tally.colours[self.tally.colours[:, 3] == 0]).astype(np.uint8)
        return clear

    @cached_property
    def required(self) -> Bytes:
        """(n, 4) colours that every palette must have: transparency, and those kept."""
        return _joined(self._clear, parse_colours(self.settings.keep))

    def _must_be_opaque(self, snapshot: Snapshot, palette: Bytes) -> list[int]:
        """Entries that opaque pixels need, since those can take no translucent one."""
        opaque = self.tally.colours[:, 3] == 255
        if not opaque.any():
            return []
        kept = np.isin(packed(palette), packed(self.required)) & (palette[:, 3] < 255)
        free = (palette[:, 3] > 0) & ~kept
        labels, dataset = snapshot.label(), self.dataset
        served = np.bincount(labels, self.tally.counts * opaque, len(palette))
        chosen = free & (served > 0.25 * self.sizes(snapshot))
        if not chosen.any():
            return [int(np.argmax(free * palette[:, 3]))] if free.any() else []
        if self.settings.textbook:
            return list(np.flatnonzero(chosen))
        # Even a few pixels earn an entry if they have no other near. A far miss counts for more.
        solid = self._points(with_alpha(palette[:, :3]))
        elsewhere = dataset.errors(solid[chosen], dataset.nearest(solid[chosen]))
        before = np.where(opaque, elsewhere, dataset.errors(snapshot.centers, labels))
        gains = dataset.masses * (before**2 - dataset.errors(solid, labels) ** 2)
        return list(np.flatnonzero(chosen | free & (np.bincount(labels, gains, len(palette)) > 0)))


def _joined(first: Bytes, more: Bytes) -> Bytes:
    """`first`, then those of `more` that are new. All transparent colours count as one."""
    seen = {row.tobytes() if row[3] else b"" for row in first}
    extra = {row.tobytes() if row[3] else b"": row for row in more}
    return np.vstack([first, *(row for key, row in extra.items() if key not in seen)])


@dataclass(frozen=True)
class _Prepared:
    key: tuple[object, ...]
    pixels: Bytes
    animation: Animation | None
    survey: Survey
    tally: Tally
    dataset: Dataset
    spread: Callable[[Array], Array] | None


_latest: WeakKeyDictionary[Picture, _Prepared] = WeakKeyDictionary()


def prepare(source: Picture, settings: Settings) -> CompressProblem:
    """Instant, with the same dataset, if only the dithering or the colours given have changed."""
    _check(settings)
    given = parse_colours(settings.keep + settings.palette)
    translucent = bool((given[:, 3] < 255).any())
    key = (settings.max_side, settings.textbook, translucent)
    ready = _latest.get(source)
    if ready is None or ready.key != key:
        first, animation = shrink(source, settings.max_side)
        pixels = animation.stacked if animation else first
        channels = 4 if translucent else pixels.shape[2]
        surveyed, spread = survey(pixels), None
        if settings.textbook and channels == 3:
            found = distinct(pixels.reshape(-1, 3))
            assert found.counts is not None
            counts, spread = found.counts, found.spread
            counted = Tally(
                with_alpha(found.points), counts, counts, surveyed.flats, surveyed.flat_areas
            )
        else:
            counted = tally(pixels, surveyed)
        dataset = weighted_points(counted, channels, textbook=settings.textbook)
        ready = _latest[source] = _Prepared(
            key, first, animation, surveyed, counted, dataset, spread
        )
    return CompressProblem(
        source=source,
        settings=settings,
        dataset=ready.dataset,
        columns=_COLUMNS[: ready.dataset.points.shape[1]],
        notes=source.notes[bool(ready.animation) :],
        pixels=ready.pixels,
        animation=ready.animation,
        tally=ready.tally,
        survey=ready.survey,
        spread=ready.spread,
    )


def weighted_points(counted: Tally, channels: int, *, textbook: bool) -> Dataset:
    points = to_points(RGB if textbook else LOOKS, counted.colours[:, :channels])
    return Dataset(points.astype(np.float32), counted.counts if textbook else counted.weights)


def _check(settings: Settings) -> None:
    if not 0 <= settings.strength <= 1:
        raise InputError(f"Dithering runs from 0 to 1, so {settings.strength} can't be used.")
    if not 0 <= settings.thrift <= limits.MAX_THRIFT:
        raise InputError(
            f"Thrift runs from 0 to {limits.MAX_THRIFT}, so {settings.thrift} can't be used."
        )
    if settings.max_side is not None and settings.max_side < 1:
        raise InputError("The longest side must be at least 1 pixel.")
