"""From a snapshot to an indexed picture."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from kmeans_studio.arrays import Bytes, Floats
from kmeans_studio.engine.palette.compare import Comparison, compare
from kmeans_studio.engine.palette.points import with_alpha
from kmeans_studio.engine.palette.remap import Remap
from kmeans_studio.engine.palette.survey import packed
from kmeans_studio.engine.run import solve
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.files.images.write import Format, encode, format_of
from kmeans_studio.files.palette import hex_colours, parse_colours
from kmeans_studio.jobs.compress.problem import CompressProblem
from kmeans_studio.jobs.recipe import Run


@dataclass(frozen=True, eq=False)
class Quantized:
    palette: Bytes
    """(k, 3), or (k, 4) with straight alpha, in cluster order."""
    indices: Bytes
    """(H, W)."""
    original: Bytes = field(repr=False)
    """(H, W, 3 or 4): the pixels that it stands for."""
    _files: dict[Format, bytes] = field(default_factory=dict, repr=False)

    @property
    def hex_palette(self) -> tuple[str, ...]:
        return hex_colours(self.palette)

    @property
    def bits_per_pixel(self) -> int:
        """In theory: what an index takes before any packing."""
        return max(1, math.ceil(math.log2(len(self.palette))))

    def pixels(self) -> Bytes:
        """(H, W, 3 or 4)."""
        return self.palette.take(self.indices, axis=0)

    @property
    def shares(self) -> Floats:
        """(k,) fraction of the pixels that use each entry."""
        return self._comparison.uses / self.indices.size

    @property
    def psnr(self) -> float:
        """In dB over RGB, as seen on mid-grey where there is alpha. Infinite if nothing changed."""
        error = self._comparison.mean_square
        return 10 * math.log10(255**2 / error) if error else math.inf

    def error_map(self) -> Bytes:
        """(H, W) root mean square difference of each pixel, in levels of 0..255, rounded up."""
        return self._comparison.errors

    def encode(self, kind: Format = "png") -> bytes:
        """The file's bytes, which are remembered."""
        if kind not in self._files:
            self._files[kind] = encode(self.indices, self.palette, kind)
        return self._files[kind]

    def save(self, path: str | PathLike[str], inputs: Iterable[Path] = ()) -> int:
        """Write a .png, .gif or .webp, never over one of `inputs`. Returns its size in bytes."""
        data = self.encode(format_of(Path(path)))
        write_bytes(Path(path), data, inputs)
        return len(data)

    @cached_property
    def _comparison(self) -> Comparison:
        return compare(self.original, self.indices, self.palette)


def finish(problem: CompressProblem, snapshot: Snapshot) -> Quantized:
    """The full picture, dithered as the settings say."""
    palette, settings = problem.palette(snapshot), problem.settings
    remap = _remap(problem, problem.pixels, palette)
    if problem.spread:
        indices = problem.spread(snapshot.label().astype(np.uint8)).reshape(
            problem.pixels.shape[:2]
        )
    elif not dithers(problem, palette):
        indices = remap.nearest()
    elif settings.dither == "ordered":
        indices = remap.ordered(settings.strength)
    else:
        indices = remap.diffused(problem.survey, settings.strength, settings.thrift)
    return Quantized(palette, indices, problem.pixels)


def dithers(problem: CompressProblem, palette: Bytes) -> bool:
    """False where the settings say so, or the palette has every colour of the picture."""
    settings, colours = problem.settings, problem.tally.colours
    if settings.textbook or settings.dither == "none" or not settings.strength:
        return False
    return not np.isin(packed(np.rint(colours).astype(np.uint8)), packed(with_alpha(palette))).all()


def _remap(problem: CompressProblem, pixels: Bytes, palette: Bytes) -> Remap:
    steady = np.vstack([problem.survey.flats, parse_colours(problem.settings.keep)])
    return Remap(pixels, palette, problem.space, steady)


def preview(problem: CompressProblem, snapshot: Snapshot, longest: int = 1024) -> Quantized:
    """Quick: undithered, and of every n-th pixel, so that no side exceeds `longest`."""
    step = -(-max(problem.pixels.shape[:2]) // longest)
    pixels = np.ascontiguousarray(problem.pixels[::step, ::step])
    palette = problem.palette(snapshot)
    return Quantized(palette, _remap(problem, pixels, palette).nearest(), pixels)


def compress(problem: CompressProblem, run: Run) -> tuple[Snapshot, Quantized]:
    """Run to the end, and finish."""
    snapshot = solve(problem.dataset, problem.plan(run))
    return snapshot, finish(problem, snapshot)
