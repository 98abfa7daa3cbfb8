"""`quantize`: a picture in K colours."""

from dataclasses import replace
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio import limits
from kmeans_studio.engine.palette.points import with_alpha
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.compress.problem import prepare
from kmeans_studio.jobs.compress.result import Quantized, compress
from kmeans_studio.jobs.compress.settings import (
    DEFAULT_RUN,
    DEFAULT_STRENGTH,
    TEXTBOOK_RUN,
    Settings,
)


def quantize(
    pixels: ArrayLike, k: int, dither: float | None = None, textbook: bool = False, seed: int = 0
) -> Quantized:
    """Cut an (H, W, 3 or 4) uint8 picture to at most `k` colours.

    `dither` runs from 0 to 1. `textbook` is RGB, a random start, 10 iterations and no dithering.
    The result has `palette`, with as many channels as the picture, `indices` and `save(path)`.
    """
    array = np.asarray(pixels)
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] not in (3, 4) or not array.size:
        raise InputError(
            f"pixels must be uint8 of shape (H, W, 3 or 4), not {array.dtype} {array.shape}."
        )
    if array.shape[0] * array.shape[1] > limits.MAX_PIXELS:
        raise InputError(f"A picture may have at most {limits.MAX_PIXELS:,} pixels. Resize it.")
    for name, value in (("k", k), ("seed", seed)):
        if not isinstance(value, Integral) or value < 0:
            raise InputError(f"{name} must be a whole number, not negative; got {value!r}.")
    if not isinstance(dither, Real | None):
        raise InputError(f"dither must be a number from 0 to 1, or None; got {dither!r}.")

    opaque = array.shape[2] == 3 or array[..., 3].min() == 255
    picture = Picture(Origin("pixels"), np.ascontiguousarray(array[..., :3] if opaque else array))
    strength = DEFAULT_STRENGTH if dither is None else float(dither)
    problem = prepare(picture, Settings(strength=strength, textbook=bool(textbook)))
    run = replace(TEXTBOOK_RUN if textbook else DEFAULT_RUN, k=int(k), seed=int(seed))
    result = compress(problem, run)[1]
    return replace(result, palette=with_alpha(result.palette)[:, : array.shape[2]].copy())
