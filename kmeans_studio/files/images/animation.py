"""Indexed animations as GIF, APNG and lossless WebP.

Pillow's writers would merge equal frames, and choose again what to store of each.
"""

import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count

import deflate
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import putchunk

from kmeans_studio import progress
from kmeans_studio.arrays import Bytes

_MOST = 65535


@dataclass(frozen=True, eq=False)
class Layer:
    """What is stored of one frame: a rectangle that is laid over the frames before."""

    left: int
    top: int
    indices: Bytes
    """(h, w)."""
    lzw: Bytes
    """The same, as a GIF holds them."""
    erased: bool
    """Whether the rectangle is made clear before the next frame."""
    milliseconds: float
    blended: bool = True
    """Whether the canvas shows through it. In a GIF it always does."""


def played_ms(milliseconds: float) -> float:
    """How long browsers show a frame: they slow the briefest down."""
    return milliseconds if milliseconds > 10 else 100


def gif(layers: Sequence[Layer], palette: Bytes, plays: int) -> bytes:
    """The first layer fills the canvas. `palette` is (k, 4), and has a clear entry."""
    height, width = layers[0].indices.shape
    bits, clear = max(1, (len(palette) - 1).bit_length()), int(np.argmin(palette[:, 3]))
    parts = [
        struct.pack("<6sHHBBx", b"GIF89a", width, height, 0xEF + bits, clear),
        palette[:, :3].tobytes().ljust(3 << bits, b"\0"),
    ]
    if plays != 1:  # A GIF counts the repeats.
        parts.append(
            struct.pack("<16sHx", b"!\xff\x0bNETSCAPE2.0\3\1", min(max(0, plays - 1), _MOST))
        )
    for layer, delay in zip(layers, _hundredths(layers), strict=True):
        parts.append(struct.pack("<3sBHBx", b"!\xf9\4", 9 if layer.erased else 5, delay, clear))
        parts.append(struct.pack("<c4Hx", b",", layer.left, layer.top, *layer.indices.shape[::-1]))
        stream = layer.lzw.tobytes()
        blocks = (stream[at : at + 255] for at in range(1, len(stream), 255))
        parts += [stream[:1], *(bytes([len(block)]) + block for block in blocks), b"\0"]
    return b"".join([*parts, b";"])


def _hundredths(layers: Sequence[Layer]) -> Iterator[int]:
    """Each frame makes up for the rounding of the last, so that the whole keeps its length."""
    owed = 0.0
    for layer in layers:
        wanted, slowed = layer.milliseconds / 10, played_ms(layer.milliseconds) > layer.milliseconds
        delay = round(wanted) if slowed else min(max(round(wanted + owed), 2), _MOST)
        owed = max(-1, owed + wanted - delay)
        yield delay


def apng(layers: Sequence[Layer], palette: Bytes, plays: int) -> bytes:
    # Pillow erases to entry 0, so that must be the clear one.
    swap, clear = np.arange(len(palette), dtype=np.uint8), int(np.argmin(palette[:, 3]))
    swap[[0, clear]] = clear, 0
    file, numbers = io.BytesIO(), count()
    file.write(b"\x89PNG\r\n\x1a\n")
    putchunk(file, b"IHDR", struct.pack(">IIBBxxx", *layers[0].indices.shape[::-1], 8, 3))
    putchunk(file, b"acTL", struct.pack(">II", len(layers), plays))
    putchunk(file, b"PLTE", palette[swap, :3].tobytes())
    putchunk(file, b"tRNS", palette[swap, 3].tobytes().rstrip(b"\xff"))
    for at, layer in enumerate(layers):
        progress.report("Packing", at / len(layers))
        seconds = min(layer.milliseconds / 1000, _MOST)
        delay = Fraction(seconds).limit_denominator(int(_MOST / max(1, seconds)))
        place = *layer.indices.shape[::-1], layer.left, layer.top
        rest = *delay.as_integer_ratio(), layer.erased, layer.blended and at > 0
        putchunk(file, b"fcTL", struct.pack(">5IHHBB", next(numbers), *place, *rest))
        rows = bytes(deflate.zlib_compress(np.pad(swap[layer.indices], ((0, 0), (1, 0))), 10))
        putchunk(file, *((b"fdAT", struct.pack(">I", next(numbers))) if at else (b"IDAT",)), rows)
    putchunk(file, b"IEND")
    return file.getvalue()


def webp(layers: Sequence[Layer], palette: Bytes, plays: int) -> bytes:
    def chunk(name: bytes, *parts: bytes) -> bytes:
        return name + struct.pack("<I", sum(map(len, parts))) + b"".join(parts)

    def fields(*numbers: int) -> bytes:
        return b"".join(min(number, 0xFFFFFF).to_bytes(3, "little") for number in numbers)

    height, width = layers[0].indices.shape
    chunks = [
        chunk(b"VP8X", b"\x12\0\0\0", fields(width - 1, height - 1)),
        chunk(b"ANIM", struct.pack("<4xH", min(plays, _MOST))),
    ]
    for at, layer in enumerate(layers):
        progress.report("Packing", at / len(layers))
        Image.fromarray(palette[layer.indices]).save(still := io.BytesIO(), "WEBP", lossless=True)
        height, width = layer.indices.shape
        place = fields(layer.left // 2, layer.top // 2, width - 1, height - 1)
        flags = bytes([2 * (not layer.blended) + layer.erased])
        delay = fields(round(layer.milliseconds))
        chunks.append(chunk(b"ANMF", place, delay, flags, still.getvalue()[12:]))
    return chunk(b"RIFF", b"WEBP", *chunks)
