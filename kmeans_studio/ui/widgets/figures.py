"""Writes figures as SVG, PNG or an animated GIF. Safe on a worker: it touches no widget."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QBuffer, QSize
from PySide6.QtGui import QImage, QImageReader

from kmeans_studio.files.atomic import write_bytes, writing
from kmeans_studio.files.svg import Figure


def _render(figure: Figure, scale: int) -> Image.Image:
    size = figure.width * scale, figure.height * scale
    svg = QBuffer()
    svg.setData(figure.svg().encode())
    # Unlike QSvgRenderer, the reader lets go of the GIL while it parses and paints.
    reader = QImageReader(svg, b"svg")
    reader.setScaledSize(QSize(*size))
    canvas = reader.read().convertToFormat(QImage.Format.Format_RGBX8888)
    return Image.frombytes("RGB", size, bytes(canvas.constBits()), "raw", "RGBX")


def write_figure(target: Path, figure: Figure, inputs: Iterable[Path]) -> None:
    if target.suffix.lower() == ".svg":
        write_bytes(target, figure.svg().encode(), inputs)
        return
    with writing(target, inputs) as scratch:
        _render(figure, 2).save(scratch, "PNG")


def write_animation(
    target: Path, frames: Iterable[tuple[Figure, int]], inputs: Iterable[Path]
) -> None:
    """Each frame with its milliseconds."""
    pictures = []
    for figure, duration in frames:
        pictures.append(_render(figure, 1).quantize(255, Image.Quantize.MEDIANCUT))
        pictures[-1].info["duration"] = duration
    with writing(target, inputs) as scratch:
        pictures[0].save(scratch, "GIF", append_images=pictures[1:], loop=0)
