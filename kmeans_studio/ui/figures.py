"""Writes figures as SVG, PNG or an animated GIF. Safe on a worker: it touches no widget."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from kmeans_studio.files.atomic import write_bytes, writing
from kmeans_studio.files.svg import Figure


def _render(figure: Figure, scale: int) -> Image.Image:
    size = figure.width * scale, figure.height * scale
    canvas = QImage(*size, QImage.Format.Format_RGBX8888)
    canvas.fill(0xFFFFFFFF)
    with QPainter(canvas) as painter:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        QSvgRenderer(figure.svg().encode()).render(painter)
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
