"""The elbow and the silhouette of a sweep, as a figure."""

from collections.abc import Sequence

from kmeans_studio.files.svg import INK, MARGIN, MUTED, PAPER, Axes, Figure, round_ticks
from kmeans_studio.jobs.presentation import default_colour
from kmeans_studio.jobs.table.sweep import Sweep

_WIDTH, _HEIGHT, _TOP, _LABELS = 920, 340, 48, 70
_LINE = default_colour(0)


def sweep_figure(sweep: Sweep, chosen: int) -> Figure:
    """Both curves side by side, with a ring at the K in use."""
    figure = Figure(_WIDTH, _HEIGHT)
    costs = [100 * cost for cost in sweep.relative_costs]
    elbow = _axes(figure, 0, "Elbow", "Cost, % of that at K = 1", sweep, costs)
    _curve(figure, elbow, list(enumerate(costs, 1)), chosen)
    scores, references = sweep.silhouettes.tolist(), sweep.references.tolist()
    quality = _axes(figure, 1, "Silhouette", "Mean silhouette", sweep, scores + references)
    reference = quality.place(list(zip(sweep.ks, references, strict=True)))
    figure.line(reference, MUTED, 1.5, stroke_dasharray="5 4")
    _curve(figure, quality, list(zip(sweep.ks, scores, strict=True)), chosen)
    right = quality.left + quality.width
    figure.text(
        right, _TOP - 16, "dashed: data with no clusters", size=11, colour=MUTED, anchor="end"
    )
    return figure


def _axes(
    figure: Figure, place: int, title: str, y_label: str, sweep: Sweep, values: Sequence[float]
) -> Axes:
    half, last = (_WIDTH - MARGIN) / 2, sweep.ks[-1]
    y_range = (min(0, *values), 1.08 * max(0.1, *values))
    left, width = MARGIN + place * half + _LABELS - 14, half - _LABELS - 14
    axes = Axes(left, _TOP, width, _HEIGHT - _TOP - 60, (0.6, last + 0.4), y_range)
    axes.draw(figure, "K", y_label, [k for k in round_ticks(1, last, 12) if k == int(k)])
    figure.text(left, _TOP - 16, title, font_weight="bold")
    return axes


def _curve(figure: Figure, axes: Axes, points: Sequence[tuple[int, float]], chosen: int) -> None:
    placed = axes.place(points)
    figure.line(placed, _LINE, 2)
    for (k, _), (x, y) in zip(points, placed.tolist(), strict=True):
        if k == chosen:
            figure.add("circle", cx=x, cy=y, r=7, fill=PAPER, stroke=INK, stroke_width=1.5)
        figure.add("circle", cx=x, cy=y, r=3.5, fill=_LINE)
