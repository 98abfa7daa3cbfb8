"""The scatter as a titled figure: points, regions, trails, centroids and a legend."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.svg import HEADER, INK, MARGIN, MUTED, PAPER, Axes, Figure, shorten
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.points.scatter.dots import Dots, dot_radius, draw_dots
from kmeans_studio.jobs.points.scatter.markers import leader, outline, place_tags
from kmeans_studio.jobs.points.scatter.projection import Projection, Window
from kmeans_studio.jobs.points.scatter.regions import regions
from kmeans_studio.jobs.points.scatter.trails import NO_TRAILS, Trails

_WIDTH, _HEIGHT, _LEGEND, _LINE = 620, 460, 260, 22
# More points than this go in as one picture, or no viewer could open the file.
_MOST_SHAPES = 3000
_MOST_NUMBERED = 256


def _draw_numbers(figure: Figure, spots: Floats) -> None:
    sizes = np.array([(8.0 + 9 * len(str(at + 1)), 17) for at in range(len(spots))])
    middles = place_tags(spots, sizes, np.zeros(2), np.array([figure.width, figure.height]))
    for at, (spot, middle, size) in enumerate(zip(spots, middles, sizes, strict=True)):
        if (line := leader(spot, middle, size)) is not None:
            figure.line(line, INK)
        (x, y), (width, height) = (middle - size / 2).tolist(), size.tolist()
        figure.add(
            "rect", x=x, y=y, width=width, height=height, rx=5, fill=PAPER, fill_opacity=0.85
        )
        figure.text(x + width / 2, y + 13, str(at + 1), anchor="middle", font_weight="bold")


@dataclass(frozen=True, eq=False)
class Scatter:
    projection: Projection
    snapshot: Snapshot
    presentation: Presentation
    trails: Trails = NO_TRAILS
    with_regions: bool = False
    labels: Ints | None = None
    """The snapshot's own, if None."""
    centers: Floats | None = None
    """(k, 2), for a frame between two snapshots."""
    window: Window | None = None

    def figure(self, title: str = "", subtitle: str = "") -> Figure:
        top = HEADER if title else 16
        figure = Figure(MARGIN + 62 + _WIDTH + _LEGEND, top + _HEIGHT + 60, title, subtitle)
        placed = self.projection.place(self.snapshot.centers)
        centers = placed if self.centers is None else self.centers
        window = self._framed(np.vstack([centers, self.trails.segments.reshape(-1, 2)]))
        axes = Axes(MARGIN + 62, top, _WIDTH, _HEIGHT, window[:2], window[2:])
        axes.draw(figure, *self.projection.titles)
        colours, ids = self.presentation.colours, self.snapshot.ids.tolist()
        if self.with_regions:
            for cell, colour in zip(
                regions(self.projection, centers, window), colours, strict=True
            ):
                figure.polygon(axes.place(cell), colour, fill_opacity=0.09, stroke="#b9bfcc")
        self._draw_points(figure, axes, window)
        for segment, owner in zip(
            axes.place(self.trails.segments), self.trails.owners, strict=True
        ):
            figure.line(segment, INK, 1.4)
            x, y = segment[0].tolist()
            figure.add("circle", cx=x, cy=y, r=3, fill=colours[owner], stroke=INK)
        for index, spot in enumerate(axes.place(centers)):
            shape = outline(ids[index])
            figure.polygon(spot + shape * 11, PAPER)
            figure.polygon(spot + shape * 8, colours[index], stroke=INK, stroke_width=1.8)
        _draw_numbers(figure, axes.place(centers)[:_MOST_NUMBERED])
        self._draw_legend(figure, axes.left + _WIDTH + 28, top + 10)
        return figure

    def _framed(self, marks: Floats) -> Window:
        low, high = np.reshape(self.window or self.projection.framing(marks), (2, 2)).T
        half = (high - low) * 0.54
        if aspect := self.projection.aspect:
            per_pixel = np.array([_WIDTH, _HEIGHT * aspect])
            half = per_pixel * (half / per_pixel).max()
        (left, bottom), (right, top) = (low + high) / 2 - half, (low + high) / 2 + half
        return float(left), float(right), float(bottom), float(top)

    def _draw_points(self, figure: Figure, axes: Axes, window: Window) -> None:
        projection, colours, ids = self.projection, self.presentation.colours, self.snapshot.ids
        labels = self.snapshot.label() if self.labels is None else self.labels
        if len(labels) > _MOST_SHAPES:
            size = (2 * _WIDTH, 2 * _HEIGHT)
            pixels = draw_dots(projection, Dots(labels, colours, ids.tolist()), window, size, 2)
            straight = np.asarray(Image.frombytes("RGBa", size, pixels.tobytes()).convert("RGBA"))
            figure.image(axes.left, axes.top, _WIDTH, _HEIGHT, straight)
            return
        radius = dot_radius(len(labels), _WIDTH * _HEIGHT) * 0.85
        spots = axes.place(np.column_stack([projection.x, projection.y]))
        for spot, label in zip(spots, labels.tolist(), strict=True):
            figure.polygon(spot + outline(ids[label]) * radius, colours[label], fill_opacity=0.85)

    def _draw_legend(self, figure: Figure, left: float, top: float) -> None:
        room, sizes = _HEIGHT // _LINE - 1, self.snapshot.sizes
        for index, center in enumerate(self.snapshot.ids[:room].tolist()):
            y, name = top + index * _LINE, self.presentation.names[index]
            figure.polygon((left, y) + outline(center) * 5.5, self.presentation.colours[index])
            figure.text(
                left + 14,
                y + 4,
                shorten(f"{index + 1} {name}" if name else f"Cluster {index + 1}", 176, 12),
                size=12,
            )
            if sizes.any():
                size = f"{sizes[index]:,.0f}"
                figure.text(figure.width - 14, y + 4, size, size=11, colour=MUTED, anchor="end")
        if len(sizes) > room:
            figure.text(left, top + room * _LINE + 4, f"and {len(sizes) - room} more", colour=MUTED)
