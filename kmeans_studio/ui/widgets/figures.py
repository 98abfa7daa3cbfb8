"""Writes figures as SVG, PNG or an animated GIF. Safe on a worker: it touches no widget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image
from PySide6.QtCore import QBuffer, QSize
from PySide6.QtGui import QImage, QImageReader

from kmeans_studio import progress
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.atomic import write_bytes, writing
from kmeans_studio.files.svg import Figure
from kmeans_studio.jobs.exports import Offer
from kmeans_studio.jobs.problem import Problem
from kmeans_studio.ui.model.player import Player

T = TypeVar("T")

MOST_FRAMES = 120
REST_MS, _END_MS = 480, 2200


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


def thinned(stops: Sequence[T]) -> list[T]:
    """Evenly, with the first and the last."""
    picks = np.linspace(0, len(stops) - 1, min(len(stops), MOST_FRAMES))
    return [stops[pick] for pick in picks.round().astype(int)]


def run_animation(problem: Problem, frames: Callable[[], Iterable[tuple[Figure, int]]]) -> Offer:
    """From each frame with its milliseconds. The last is held for longer."""

    def write(target: Path) -> None:
        pictures = []
        for figure, duration in frames():
            pictures.append(_render(figure, 1).quantize(255, Image.Quantize.MEDIANCUT))
            pictures[-1].info["duration"] = duration
        pictures[-1].info["duration"] = _END_MS
        with writing(target, problem.inputs) as scratch:
            pictures[0].save(scratch, "GIF", append_images=pictures[1:], loop=0)

    stem = f"{problem.source.origin.public_stem()}-run"
    return Offer("Animation of the run", stem, (".gif",), write)


def step_animation(problem: Problem, player: Player, draw: Callable[[Snapshot], Figure]) -> Offer:
    """A frame for each step up to the one on screen."""
    steps = thinned([player.timeline[stop] for stop in player.stops() if stop <= player.position])
    rest = REST_MS if len(steps) <= MOST_FRAMES // 4 else REST_MS // 3

    def frames() -> Iterator[tuple[Figure, int]]:
        for at, snapshot in enumerate(steps):
            progress.report("Drawing the animation", at / len(steps))
            yield draw(snapshot), rest

    return run_animation(problem, frames)
