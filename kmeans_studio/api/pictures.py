"""`quantize`: a picture or an animation in K colours."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio import limits
from kmeans_studio.engine.palette.points import with_alpha
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.compress.exports import EXPORTS, CompressOutcome
from kmeans_studio.jobs.compress.fit import fit_quality
from kmeans_studio.jobs.compress.problem import prepare
from kmeans_studio.jobs.compress.result import Quantized, compress
from kmeans_studio.jobs.compress.settings import (
    DEFAULT_RUN,
    DEFAULT_STRENGTH,
    TEXTBOOK_RUN,
    Settings,
)
from kmeans_studio.jobs.exports import export_named


@dataclass(frozen=True, eq=False, kw_only=True)
class QuantizedPicture(Quantized):
    origin: Origin = field(repr=False)

    def save(self, path: str | PathLike[str], inputs: Iterable[Path] = ()) -> int:
        return super().save(path, (*inputs, *self.origin.paths))

    def export(self, name: str, path: str | PathLike[str]) -> list[str]:
        """Write the "picture" or the "palette", in the format of the path. Returns any notes."""
        outcome = CompressOutcome(self.origin, len(self.palette), lambda: self)
        return export_named(EXPORTS, name, outcome, Path(path))


def quantize(
    pixels: ArrayLike | str | PathLike[str],
    k: int | None = None,
    dither: float | None = None,
    textbook: bool = False,
    seed: int = 0,
    *,
    quality: float | None = None,
    accents: bool = False,
    max_side: int | None = None,
) -> QuantizedPicture:
    """Cut an (H, W, 3 or 4) uint8 picture, or a picture's or animation's file, to `k` colours.

    With a `quality`, it is the smallest file that reaches that SSIMULACRA2 score, and `k` is the
    most colours. `dither` runs from 0 to 1. `accents` favours distinct, vivid colours.
    `textbook` is RGB, a random start, 10 iterations and no dithering.
    The result has `palette`, with as many channels as the picture, `indices` and `save(path)`.
    """
    k = (DEFAULT_RUN.k if quality is None else limits.MAX_PALETTE) if k is None else k
    for name, value in (("k", k), ("seed", seed), ("max_side", max_side or 0)):
        if not isinstance(value, Integral) or value < 0:
            raise InputError(f"{name} must be a whole number, not negative; got {value!r}.")
    for name, number, most in (("dither", dither, 1), ("quality", quality, 100)):
        if not isinstance(number, Real | None):
            raise InputError(f"{name} must be a number from 0 to {most}, or None; got {number!r}.")
    picture, channels = _picture(pixels)
    strength = DEFAULT_STRENGTH if dither is None else float(dither)
    settings = Settings(
        strength=strength, textbook=bool(textbook), accents=bool(accents), max_side=max_side
    )
    problem = prepare(picture, settings)
    run = replace(TEXTBOOK_RUN if textbook else DEFAULT_RUN, k=int(k), seed=int(seed))
    if quality is None:
        result = compress(problem, run)[1]
    else:
        result = fit_quality(problem, run, quality, picture.usual_format, run.k).result
    palette = with_alpha(result.palette)[:, : max(channels, result.palette.shape[1])].copy()
    return QuantizedPicture(
        palette, result.indices, result.original, result.film, origin=picture.origin
    )


def _picture(given: ArrayLike | str | PathLike[str]) -> tuple[Picture, int]:
    """With the number of channels that the caller sees."""
    if isinstance(given, str | PathLike):
        from kmeans_studio.files.images.read import read_picture

        return read_picture(Path(given)), 3
    array = np.asarray(given)
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] not in (3, 4) or not array.size:
        raise InputError(
            f"pixels must be uint8 of shape (H, W, 3 or 4), not {array.dtype} {array.shape}."
        )
    if array.shape[0] * array.shape[1] > limits.MAX_PIXELS:
        raise InputError(f"A picture may have at most {limits.MAX_PIXELS:,} pixels. Resize it.")
    opaque = array.shape[2] == 3 or array[..., 3].min() == 255
    pixels = np.ascontiguousarray(array[..., :3] if opaque else array)
    return Picture(Origin("pixels"), pixels), array.shape[2]
