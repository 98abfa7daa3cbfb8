"""From a snapshot to an indexed picture."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.palette.remap import remap
from kmeans_studio.engine.run import solve
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.files.images.write import Format, encode, format_of
from kmeans_studio.jobs.photo.problem import PhotoProblem
from kmeans_studio.jobs.photo.swatches import hex_colours
from kmeans_studio.jobs.recipe import Run

_BAND_PIXELS = 1 << 20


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

    @cached_property
    def shares(self) -> Floats:
        """(k,) fraction of the pixels that use each entry."""
        counts = np.zeros(len(self.palette))
        for band in self._bands():
            counts += np.bincount(self.indices[band].ravel(), minlength=len(counts))
        return counts / self.indices.size

    @cached_property
    def psnr(self) -> float:
        """In dB over RGB, as seen on mid-grey where there is alpha. Infinite if nothing changed."""
        total = sum(float(self._squared_errors(band).sum(dtype=float)) for band in self._bands())
        return 10 * math.log10(255**2 * self.indices.size / total) if total else math.inf

    def error_map(self) -> Bytes:
        """(H, W) root mean square difference of each pixel, in levels of 0..255, rounded up."""
        errors = np.empty_like(self.indices)
        for band in self._bands():
            errors[band] = np.ceil(np.sqrt(self._squared_errors(band)))
        return errors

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

    def _bands(self) -> Iterator[slice]:
        rows = max(1, _BAND_PIXELS // self.indices.shape[1])
        for top in range(0, len(self.indices), rows):
            progress.report()
            yield slice(top, top + rows)

    def _squared_errors(self, band: slice) -> Array:
        gaps = _on_grey(self.palette).take(self.indices[band], 0) - _on_grey(self.original[band])
        errors: Array = np.einsum("ijk,ijk->ij", gaps, gaps) / 3
        return errors


def _on_grey(colours: Bytes) -> Array:
    seen: Array = colours[..., :3] - np.float32(128)
    return seen * (colours[..., 3:] / np.float32(255)) if colours.shape[-1] == 4 else seen


def finish(problem: PhotoProblem, snapshot: Snapshot) -> Quantized:
    """The full picture, dithered as the settings say."""
    palette, settings = problem.palette(snapshot), problem.settings
    if problem.per_pixel:
        indices = snapshot.label().astype(np.uint8).reshape(problem.pixels.shape[:2])
    else:
        plain = settings.textbook or settings.dither == "none"
        indices = remap(problem.pixels, palette, problem.space, 0.0 if plain else settings.strength)
    return Quantized(palette, indices, problem.pixels)


def preview(problem: PhotoProblem, snapshot: Snapshot, longest: int = 1024) -> Quantized:
    """In a few milliseconds: undithered, and of every n-th pixel so that no side exceeds `longest`."""
    step = -(-max(problem.pixels.shape[:2]) // longest)
    pixels = np.ascontiguousarray(problem.pixels[::step, ::step])
    palette = problem.palette(snapshot)
    return Quantized(palette, remap(pixels, palette, problem.space, 0.0), pixels)


def compress(problem: PhotoProblem, run: Run) -> tuple[Snapshot, Quantized]:
    """Run to the end, and finish."""
    snapshot = solve(problem.dataset, problem.plan(run))
    return snapshot, finish(problem, snapshot)
