"""Indexed pictures as PNG, GIF and lossless WebP. Nothing but pixels is ever written."""

import io
import math
import struct
from pathlib import Path

import deflate
import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bytes
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Format

FORMATS: tuple[Format, ...] = ("png", "gif", "webp")
_LONGEST_SIDE = {"gif": 65535, "webp": 16383}
_EFFORT = ((600_000, 12), (2_500_000, 10), (30_000_000, 8), (math.inf, 6))
"""libdeflate's level for pictures of up to so many pixels. Lower is much faster."""
_DRAWING_PIXELS, _DRAWING_CHANGES = 9_000_000, 0.15
"""Screenshots, in which few pixels differ from the last, gain most from the highest level."""
_SAMPLE_PIXELS = 200_000


def format_of(path: Path) -> Format:
    for known in FORMATS:
        if path.suffix.lower() == f".{known}":
            return known
    raise InputError(f"Can't write {path.name}: end its name with .png, .gif or .webp.")


def check_sides(shape: tuple[int, ...], kind: Format) -> None:
    if kind != "png" and max(shape) > _LONGEST_SIDE[kind]:
        raise InputError(
            f"A {kind.upper()} holds at most {_LONGEST_SIDE[kind]:,} pixels a side. "
            "Resize the picture, or save it as PNG."
        )


def encode(indices: Bytes, palette: Bytes, kind: Format = "png") -> bytes:
    """The file for (H, W) indices into a (k, 3 or 4) palette."""
    if kind == "png":
        return _png(indices, palette)
    check_sides(indices.shape, kind)
    from PIL import Image

    stream = io.BytesIO()
    if kind == "webp":
        Image.fromarray(palette[indices]).save(stream, "WEBP", lossless=True, exact=True)
        return stream.getvalue()
    clear = np.flatnonzero(palette[:, 3:] < 128)
    if len(clear):
        # GIF has one transparent entry, and nothing between clear and opaque.
        merged = np.arange(len(palette), dtype=np.uint8)
        merged[clear] = clear[0]
        indices = merged[indices]
    image = Image.fromarray(indices)
    image.putpalette(palette[:, :3].tobytes())
    options = {"transparency": int(clear[0])} if len(clear) else {}
    image.save(stream, "GIF", optimize=False, interlace=False, **options)
    return stream.getvalue()


def _png(indices: Bytes, palette: Bytes) -> bytes:
    height, width = indices.shape
    depth = next(bits for bits in (1, 2, 4, 8) if len(palette) <= 1 << bits)
    level = _level(indices)
    if depth < 8:
        # Packed pixels take less room, but deflate finds repeats only at whole bytes.
        sample = indices[np.arange(height) // 32 % (1 + indices.size // _SAMPLE_PIXELS) == 0]
        depth = min(depth, 8, key=lambda bits: len(_deflated(_rows(sample, bits), level)))
    alphas = palette[:, 3:].tobytes().rstrip(b"\xff")
    return b"".join(
        [
            b"\x89PNG\r\n\x1a\n",
            _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 3, 0, 0, 0)),
            _chunk(b"PLTE", palette[:, :3].tobytes()),
            _chunk(b"tRNS", alphas) if alphas else b"",
            _chunk(b"IDAT", _deflated(_rows(indices, depth), level)),
            _chunk(b"IEND", b""),
        ]
    )


def _rows(indices: Bytes, depth: int) -> Bytes:
    """Each row's bytes, after a zero that says it is unfiltered."""
    per_byte = 8 // depth
    rows = np.zeros((len(indices), 1 + -(-indices.shape[1] // per_byte)), np.uint8)
    for place in range(per_byte):
        column = indices[:, place::per_byte]
        rows[:, 1 : 1 + column.shape[1]] |= column << (8 - depth * (place + 1))
    return rows


def _level(indices: Bytes) -> int:
    rows = indices[::7]
    if (
        indices.size <= _DRAWING_PIXELS
        and np.count_nonzero(np.diff(rows)) < _DRAWING_CHANGES * rows.size
    ):
        return 12
    return next(level for most, level in _EFFORT if indices.size <= most)


def _deflated(rows: Bytes, level: int) -> bytes:
    progress.report("Packing")
    return bytes(deflate.zlib_compress(rows, level))


def _chunk(name: bytes, body: bytes) -> bytes:
    check = deflate.crc32(body, deflate.crc32(name))
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", check)
