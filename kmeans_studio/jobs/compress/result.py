"""From a snapshot to an indexed picture."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from kmeans_studio.arrays import Bytes, Floats
from kmeans_studio.engine.palette.compare import Comparison, compare
from kmeans_studio.engine.palette.points import with_alpha
from kmeans_studio.engine.palette.remap import Remap
from kmeans_studio.engine.palette.ssimulacra2 import ssimulacra2
from kmeans_studio.engine.palette.survey import packed
from kmeans_studio.engine.run import solve
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.files.images.picture import Animation, Format
from kmeans_studio.files.images.write import encode, format_of
from kmeans_studio.files.palette import hex_colours, parse_colours
from kmeans_studio.jobs.compress.film import Film, hardened
from kmeans_studio.jobs.compress.problem import CompressProblem
from kmeans_studio.jobs.recipe import Run

_SCORED_FRAMES = 48


@dataclass(frozen=True, eq=False)
class Quantized:
    palette: Bytes
    """(k, 3), or (k, 4) with straight alpha, in cluster order."""
    indices: Bytes
    """(H, W)."""
    original: Bytes = field(repr=False)
    """(H, W, 3 or 4): the pixels that it stands for."""
    film: Film | None = field(default=None, repr=False)
    """An animation's frames. `indices` and `original` are then those of the first."""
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
        return self._comparison.uses / self._comparison.errors.size

    @property
    def psnr(self) -> float:
        """In dB over RGB, as seen on mid-grey where there is alpha. Infinite if nothing changed."""
        error = self._comparison.mean_square
        return 10 * math.log10(255**2 / error) if error else math.inf

    @cached_property
    def score(self) -> float:
        """SSIMULACRA2, up to 100. For an animation, the mean over frames spread through it."""
        frames = self.frames[:: 1 + len(self.frames) // _SCORED_FRAMES]
        scores = [ssimulacra2(each.original, each.indices, each.palette) for each in frames]
        return float(np.mean(scores))

    def score_as(self, kind: Format) -> float:
        """The score of the file, which is lower where a GIF makes soft edges hard."""
        if kind != "gif" or np.array_equal(hard := hardened(self.palette), self.palette):
            return self.score
        return Quantized(hard, self.indices, self.original, self.film).score

    @cached_property
    def frames(self) -> list[Quantized]:
        """Each frame as a picture. A still picture has one."""
        if self.film is None:
            return [Quantized(self.palette, self.indices, self.original)]
        pairs = zip(self.film.indices, self.film.source.frames, strict=True)
        return [Quantized(self.palette, *pair) for pair in pairs]

    def error_map(self) -> Bytes:
        """(H, W) root mean square difference of each pixel, in levels of 0..255, rounded up."""
        return self._comparison.errors[: len(self.indices)]

    def encode(self, kind: Format = "png") -> bytes:
        """The file's bytes, which are remembered."""
        if kind not in self._files:
            film = self.film
            self._files[kind] = (
                film.encode(kind) if film else encode(self.indices, self.palette, kind)
            )
        return self._files[kind]

    def save(self, path: str | PathLike[str], inputs: Iterable[Path] = ()) -> int:
        """Write a .png, .gif or .webp, never over one of `inputs`. Returns its size in bytes."""
        data = self.encode(format_of(Path(path)))
        write_bytes(Path(path), data, inputs)
        return len(data)

    @cached_property
    def _comparison(self) -> Comparison:
        if film := self.film:
            return compare(film.source.stacked, np.concatenate(film.indices), self.palette)
        return compare(self.original, self.indices, self.palette)


def finish(problem: CompressProblem, snapshot: Snapshot) -> Quantized:
    """The full picture, dithered as the settings say."""
    if problem.animation:
        return _animated(problem, snapshot, problem.animation)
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


def _animated(problem: CompressProblem, snapshot: Snapshot, animation: Animation) -> Quantized:
    """Frames are mapped as one tall picture. Error diffusion is left to the film."""
    settings = problem.settings
    plain = replace(settings, dither="none") if settings.diffuses else settings
    tall = finish(
        replace(problem, pixels=animation.stacked, animation=None, settings=plain), snapshot
    )
    indices = tall.indices.reshape(animation.frames.shape[:3])
    steady, strength = _steady(problem), settings.strength * settings.diffuses
    film = Film.of(animation, indices, tall.palette, steady, strength, settings.thrift)
    return Quantized(tall.palette, film.indices[0], problem.pixels, film)


def dithers(problem: CompressProblem, palette: Bytes) -> bool:
    """False where the settings say so, or the palette has every colour of the picture."""
    settings, colours = problem.settings, problem.tally.colours
    if settings.textbook or settings.dither == "none" or not settings.strength:
        return False
    return not np.isin(packed(np.rint(colours).astype(np.uint8)), packed(with_alpha(palette))).all()


def _remap(problem: CompressProblem, pixels: Bytes, palette: Bytes) -> Remap:
    return Remap(pixels, palette, problem.space, _steady(problem))


def _steady(problem: CompressProblem) -> Bytes:
    """(n, 4) colours that are never dithered."""
    return np.vstack([problem.survey.flats, parse_colours(problem.settings.keep)])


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
