"""From decoded images and bare arrays to a `Picture`'s upright sRGB bytes."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.images.profiles import converter, is_hdr, tone_mapper
from kmeans_studio.files.origin import Origin
from kmeans_studio.limits import MAX_PIXELS

_STRIP_PIXELS = 1 << 18
_GREY_MODES = ("1", "L", "LA")
_TWELVE_BITS = 4095


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"it is {width:,} x {height:,} pixels, and the limit is {MAX_PIXELS // 10**6} "
            "megapixels. Scale it down or crop it first."
        )


def is_picture(array: Array) -> bool:
    """Whether an array is H x W x 3 or 4, of bytes or of other numbers within 0 to 255."""
    shaped = array.ndim == 3 and array.shape[2] in (3, 4) and array.size > 0
    return shaped and array.dtype.kind in "uif" and bool(0 <= array.min() <= array.max() <= 255)


def picture_from_array(array: Array, origin: Origin) -> Picture:
    """From (H, W) or (H, W, 3 or 4) sRGB: bytes, or other numbers from 0 to 1 or from 0 to 255."""
    check_size(array.shape[1], array.shape[0])
    if array.dtype.kind != "f" and array.min() >= 0 and array.max() <= 255:
        return from_image(Image.fromarray(array.astype(np.uint8, copy=False)), origin)
    return from_numbers(array, origin, {})


def from_numbers(
    numbers: Array, origin: Origin, info: dict[Any, Any], orientation: int = 1
) -> Picture:
    """From (H, W) or (H, W, 3 or 4) numbers that are deeper than bytes."""
    planes = np.atleast_3d(numbers)
    values = planes[..., :3]
    low, high, notes = _shown_range(values)
    shown = _to_bytes(values, low, high)
    if planes.shape[2] == 4:
        shown = np.dstack([shown, _to_bytes(planes[..., 3:], 0, _white(planes[..., 3]) or 1)])
    elif isinstance(info.get("transparency"), int):
        shown = np.dstack([shown, (values != info["transparency"]) * np.uint8(255)])
    if values.shape[2] == 3 and _is_grey(values):
        values, shown = values[..., :1], shown[..., 2:]
    image = Image.fromarray(shown[..., 0] if shown.shape[2] == 1 else shown)
    image.info = {key: value for key, value in info.items() if key != "transparency"}
    picture = from_image(image, origin, orientation)
    own = _upright(values[..., 0] if values.shape[2] == 1 else values, orientation)
    return Picture(origin, picture.pixels, own.ndim == 2, own, notes=notes)


def from_signal(
    numbers: Array, white: int, origin: Origin, info: dict[Any, Any], orientation: int
) -> Picture:
    """From (H, W, 3 or 4) numbers that run from 0 to `white`, on any curve, PQ and HLG included."""
    shown = _to_bytes(numbers, 0, white)
    if not is_hdr(info):
        image = Image.fromarray(shown)
        image.info = info
        return from_image(image, origin, orientation)
    convert = tone_mapper(info, white, int(numbers[..., :3].max()))

    def fill(rows: slice) -> bool:
        shown[rows, :, :3] = convert(numbers[rows, :, :3])
        return True

    _by_strips(fill, numbers.shape)
    note = f"{origin.name} is HDR, so its light is fitted to an ordinary screen's."
    return replace(from_image(Image.fromarray(shown), origin, orientation), notes=(note,))


def from_image(image: Image.Image, origin: Origin, orientation: int = 1) -> Picture:
    """From a loaded image of 8 bits a channel or fewer, stored as EXIF's `orientation` says."""
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    mode = image.mode if image.mode in ("CMYK", "LAB") else mode
    convert = converter(mode, image.info)
    alpha = image.has_transparency_data and _is_see_through(image)
    shape = (image.height, image.width, 4 if alpha else 3)
    pixels, stored = _blank(shape, np.uint8, orientation)

    def fill(rows: slice) -> bool:
        strip = image.crop((0, rows.start, image.width, rows.stop))
        if image.has_transparency_data:
            strip = strip.convert("RGBA")
        if convert is None:
            block = np.asarray(strip if alpha or strip.mode == "RGB" else strip.convert("RGB"))
        else:
            block = convert(strip if strip.mode == mode else strip.convert(mode))
            if alpha:
                block = np.dstack([block, np.asarray(strip.getchannel("A"))])
        # Moving whole pixels is several times faster than moving their bytes, when turning.
        whole = f"V{shape[2]}"
        stored[rows].view(whole)[...] = block.view(whole)
        return mode == "L" or _is_grey(block)

    grey = all(_by_strips(fill, shape))
    changed = mode == "L" and convert
    values = _upright(np.asarray(image.convert("L")), orientation) if changed else None
    return Picture(origin, pixels, grey, values)


def _is_see_through(image: Image.Image) -> bool:
    with_alpha = image if image.mode in ("LA", "RGBA") else image.convert("RGBA")
    return with_alpha.getchannel("A").getextrema() != (255, 255)


def _is_grey(block: Array) -> bool:
    def neutral(part: Array) -> bool:
        tinted = (part[..., 0] != part[..., 1]) | (part[..., 1] != part[..., 2])
        return not (tinted & (part[..., 3] > 0) if part.shape[2] == 4 else tinted).any()

    return neutral(block[:1]) and neutral(block)


def _blank(shape: tuple[int, ...], dtype: Any, orientation: int) -> tuple[Array, Array]:
    """An upright array, and a view of it that has `shape`: the way that the file stores it."""
    sideways = orientation in (5, 6, 7, 8)
    upright = np.empty((shape[1], shape[0], *shape[2:]) if sideways else shape, dtype)
    stored = upright.swapaxes(0, 1) if sideways else upright
    down = -1 if orientation in (3, 4, 6, 7) else 1
    across = -1 if orientation in (2, 3, 7, 8) else 1
    return upright, stored[::down, ::across]


def _upright(values: Array, orientation: int) -> Array:
    upright, stored = _blank(values.shape, values.dtype.newbyteorder("="), orientation)
    stored[...] = values
    return upright


def _by_strips(work: Callable[[slice], bool], shape: tuple[int, ...]) -> list[bool]:
    """Strips stay in the cache, use every core, and never hold the interpreter for long."""
    step = max(1, _STRIP_PIXELS // shape[1])
    strips = [slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step)]
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        results = []
        for result in pool.map(work, strips):
            progress.report()
            results.append(result)
        return results
    finally:
        pool.shutdown(cancel_futures=True)


def _white(values: Array) -> float | None:
    """The number that means full brightness, if convention gives one."""
    if values.dtype.kind == "u":
        return float(np.iinfo(values.dtype).max)
    return next((white for white in (1.0, 255.0) if values.max() <= white * 1.001), None)


def _shown_range(values: Array) -> tuple[float, float, tuple[str, ...]]:
    """The numbers that are shown as black and white, and a note if they had to be chosen."""
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    if not finite.size:
        raise InputError("none of its pixels is a finite number. Check how it was made.")
    low, high = float(finite.min()), float(finite.max())
    white = _white(finite)
    # Instruments keep 10 or 12 bits in 16, for greys often above an offset. The full range
    # would show those as plain black or grey.
    used = high - low if values.shape[2] == 1 and values.dtype.kind == "u" else high
    if white and low >= -0.001 * white and (low == high or used > white * _TWELVE_BITS / 65535):
        return 0, white, ()
    note = f"Its values run from {low:g} to {high:g}, which are shown as black and white."
    return low, high, (note,)


def _to_bytes(values: Array, low: float, high: float) -> Bytes:
    shown = np.empty(values.shape, np.uint8)
    exact = np.promote_types(values.dtype, np.float32)

    def fill(rows: slice) -> bool:
        scaled = (values[rows].astype(exact) - low) * (255 / ((high - low) or 1)) + 0.5
        shown[rows] = np.fmin(np.fmax(scaled, 0), 255)  # Unlike clip, these turn NaN to black.
        return True

    _by_strips(fill, values.shape)
    return shown
