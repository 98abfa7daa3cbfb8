"""The one figure writer, for exports and the report.

It keeps to SVG Tiny, so that Qt draws the same figure when a PNG is asked for.
"""

import base64
import html
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Bytes, Floats

INK = "#1d2330"
MUTED = "#667085"
GRID = "#e6e9ef"
PAPER = "#ffffff"
MARGIN = 28
HEADER = 76
"""Height taken by a figure's title and subtitle."""

_FONT = "Inter, Segoe UI, Helvetica, Arial, sans-serif"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_GLYPH_WIDTH = 0.58


def shorten(text: str, width: float, size: float = 13) -> str:
    """Cut `text` so that it fits in about `width` pixels."""
    room = max(2, int(width / (size * _GLYPH_WIDTH)))
    return text if len(text) <= room else text[: room - 1] + "…"


def _escape(value: object) -> str:
    text = f"{value:.2f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)
    return html.escape(_NOT_XML.sub(" ", text))


class Figure:
    """A white page, measured in pixels from its top left corner. All text is escaped."""

    def __init__(self, width: float, height: float, title: str = "", subtitle: str = "") -> None:
        self.width, self.height = math.ceil(width), math.ceil(height)
        self._elements: list[str] = []
        self.add("rect", width=self.width, height=self.height, fill=PAPER)
        room = width - 2 * MARGIN
        if title:
            self.text(MARGIN, 38, shorten(title, room, 19), size=19, font_weight="bold")
        if subtitle:
            self.text(MARGIN, 59, shorten(subtitle, room), colour=MUTED)

    def add(self, tag: str, text: str = "", **attributes: object) -> None:
        """Any element. Write `stroke_width` for `stroke-width`."""
        pairs = "".join(f' {key.replace("_", "-")}="{_escape(v)}"' for key, v in attributes.items())
        self._elements.append(f"<{tag}{pairs}>{_escape(text)}</{tag}>")

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        size: float = 13,
        colour: str = INK,
        anchor: str = "start",
        **attributes: object,
    ) -> None:
        self.add(
            "text", text, x=x, y=y, font_size=size, fill=colour, text_anchor=anchor, **attributes
        )

    def line(self, points: ArrayLike, colour: str, width: float = 1, **attributes: object) -> None:
        """Through (n, 2) points."""
        style = {"fill": "none", "stroke": colour, "stroke_width": width, **attributes}
        self.add("polyline", "", points=_pairs(points), stroke_linejoin="round", **style)

    def polygon(self, points: ArrayLike, colour: str, **attributes: object) -> None:
        self.add("polygon", "", points=_pairs(points), fill=colour, **attributes)

    def image(self, x: float, y: float, width: float, height: float, pixels: Bytes) -> None:
        """(H, W) or (H, W, 3 or 4) pixels, stretched over the box."""
        from PIL import Image

        # Twice the box is sharp on any screen; a small picture keeps its pixels crisp.
        size = (max(1, round(2 * width)), max(1, round(2 * height)))
        picture = Image.fromarray(np.ascontiguousarray(pixels))
        grows = picture.width <= size[0]
        picture = picture.resize(size, Image.Resampling.NEAREST if grows else Image.Resampling.BOX)
        png = io.BytesIO()
        picture.save(png, "PNG", compress_level=3)
        link = {"xlink:href": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()}
        self.add("image", "", x=x, y=y, width=width, height=height, **link)

    def svg(self) -> str:
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            f'width="{self.width}" height="{self.height}" '
            f'viewBox="0 0 {self.width} {self.height}" font-family="{_FONT}">\n'
            + "\n".join(self._elements)
            + "\n</svg>\n"
        )


def _pairs(points: ArrayLike) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in np.asarray(points, float).tolist())


def round_ticks(low: float, high: float, most: int = 8) -> list[float]:
    """Round values between `low` and `high`."""
    if not high > low:
        return [low]
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(
        power * times for times in (1, 2, 5, 10, 20) if (high - low) / power <= most * times
    )
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


@dataclass(frozen=True)
class Axes:
    """A box on a figure, with data coordinates whose y runs upwards."""

    left: float
    top: float
    width: float
    height: float
    x_range: tuple[float, float]
    y_range: tuple[float, float]

    def place(self, points: ArrayLike) -> Floats:
        """(..., 2) data coordinates to pixels."""
        low, high = np.array([self.x_range, self.y_range], float).T
        unit = (np.asarray(points, float) - low) / np.where(high > low, high - low, 1)
        corner = np.array([self.left, self.top + self.height])
        placed: Floats = corner + unit * (self.width, -self.height)
        return placed

    def draw(
        self, figure: Figure, x_label: str, y_label: str, x_ticks: Sequence[float] | None = None
    ) -> None:
        """The grid, ticks and labels. They need 70 pixels on the left and 50 below."""
        right, bottom = self.left + self.width, self.top + self.height
        for value in round_ticks(*self.x_range) if x_ticks is None else x_ticks:
            x = float(self.place((value, 0))[0])
            figure.line([(x, self.top), (x, bottom)], GRID)
            figure.text(x, bottom + 17, f"{value:,.10g}", size=11, colour=MUTED, anchor="middle")
        for value in round_ticks(*self.y_range, most=6):
            y = float(self.place((0, value))[1])
            figure.line([(self.left, y), (right, y)], GRID)
            figure.text(self.left - 7, y + 4, f"{value:,.7g}", size=11, colour=MUTED, anchor="end")
        figure.line([(self.left, self.top), (self.left, bottom), (right, bottom)], MUTED)
        middle = self.left + self.width / 2
        figure.text(middle, bottom + 40, shorten(x_label, self.width), anchor="middle")
        turn = f"translate({self.left - 60:.0f} {self.top + self.height / 2:.0f}) rotate(-90)"
        figure.text(0, 0, shorten(y_label, self.height), anchor="middle", transform=turn)


def picture_grid(
    title: str, subtitle: str, cells: Sequence[tuple[str, Bytes]], columns: int, aspect: float = 1
) -> Figure:
    """Captioned pictures of one shape. `aspect` is a pixel's height over its width."""
    gap, caption = 18, 30
    rows_high, wide = cells[0][1].shape[:2]
    pitch = min(560, max(180, 1140 / columns))
    scale = (pitch - gap) / max(wide, rows_high * aspect)
    width, height = wide * scale, rows_high * aspect * scale
    rows = math.ceil(len(cells) / columns)
    figure = Figure(
        2 * MARGIN + columns * pitch - gap,
        HEADER + rows * (height + caption + gap),
        title,
        subtitle,
    )
    for index, (name, pixels) in enumerate(cells):
        row, column = divmod(index, columns)
        x = MARGIN + column * pitch + (pitch - gap - width) / 2
        y = HEADER + row * (height + caption + gap)
        figure.image(x, y, width, height, pixels)
        figure.text(x + width / 2, y + height + 21, shorten(name, pitch - gap), anchor="middle")
    return figure
