"""The costly part of the scatter, made on the view worker: points, regions and spokes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtGui import QImage

from kmeans_studio.arrays import Bools, Floats, Ints
from kmeans_studio.engine.snapshot import Phase
from kmeans_studio.jobs.points.scatter.dots import draw_dots
from kmeans_studio.jobs.points.scatter.moment import Colouring, Moment
from kmeans_studio.jobs.points.scatter.projection import Window
from kmeans_studio.jobs.points.scatter.regions import regions
from kmeans_studio.ui.widgets.symbols import premultiplied

_MOST_SPOKES = 700


@dataclass(frozen=True, eq=False)
class RenderRequest:
    colouring: Colouring
    moment: Moment | None
    colours: Sequence[str]
    centers: Floats
    """(k, 2) where the centroids are drawn: in mid-glide or mid-drag, not where the moment says."""
    dragged: int | None
    selected: Bools | None
    window: Window
    size: tuple[int, int]
    density: float
    ink: str
    with_regions: bool
    with_spokes: bool


@dataclass(frozen=True, eq=False)
class Scene:
    order: RenderRequest
    image: QImage
    labels: Ints
    cells: list[Floats]
    spoke_ends: Floats
    """(m, 2) points that get a line to their centroid."""
    spoke_owners: Ints


def compose(order: RenderRequest) -> Scene:
    projection, moment = order.colouring.projection, order.moment
    if moment and order.dragged is not None and projection.complete:
        centers = moment.snapshot.centers.copy()
        held = projection.lift(*order.centers[order.dragged])
        centers[order.dragged] = projection.problem.from_original(np.array([held]))[0]
        live = replace(moment.snapshot, centers=centers)
        moment = Moment(live, live)
    dots = replace(order.colouring.dots(moment, order.colours), ring=order.ink)
    if order.selected is not None and len(order.selected) == projection.problem.source.row_count:
        dots = replace(dots, singled_out=np.flatnonzero(order.selected[projection.problem.rows]))
    image = premultiplied(draw_dots(projection, dots, order.window, order.size, order.density))
    cells = regions(projection, order.centers, order.window) if order.with_regions else []
    assigned = order.with_spokes and moment is not None and moment.snapshot.phase is not Phase.SEED
    some = slice(0, None if assigned else 0, 1 + len(projection.x) // _MOST_SPOKES)
    ends = np.column_stack([projection.x[some], projection.y[some]])
    return Scene(order, image, dots.styles, cells, ends, dots.styles[some])
