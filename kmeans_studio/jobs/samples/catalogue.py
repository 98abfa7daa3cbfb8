"""The samples and lessons that the empty window offers."""

from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Floats
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.table import Table, table_from_array
from kmeans_studio.jobs.compress import settings as compress
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.points import settings as points
from kmeans_studio.jobs.problem import Source
from kmeans_studio.jobs.recipe import Recipe, Run
from kmeans_studio.jobs.samples.orders import order_lines
from kmeans_studio.jobs.samples.pictures import balloons, phantom
from kmeans_studio.jobs.samples.points import PRESETS

PICTURES = {"Balloons": balloons, "Brain phantom": phantom}
CANVAS, ORDERS = "Empty canvas", "Shop orders"
PRESETS_BY_TITLE = {preset.title: preset for preset in PRESETS.values()}
SAMPLES = (*PRESETS_BY_TITLE, ORDERS, *PICTURES, CANVAS)
_UNSCALED = Recipe(Run(2), points.Settings(scale=False))


def drawn_points(spots: ArrayLike, name: str) -> Table:
    """Points that have no file, and so are saved inside the work."""
    return table_from_array(np.reshape(spots, (-1, 2)), Origin(name))


def is_drawn(source: Source) -> TypeGuard[Table]:
    """Whether it is points that can be painted on."""
    generated = source.origin.kind == "generated"
    return generated and isinstance(source, Table) and source.understood.format == "array"


def points_of(table: Table) -> Floats:
    return np.column_stack([each.numbers for each in table.columns if each.numbers is not None])


def sample_source(name: str) -> Source:
    if name in PICTURES:
        from kmeans_studio.files.images.pixels import picture_from_array

        return picture_from_array(PICTURES[name](), Origin(name))
    if name == ORDERS:
        from kmeans_studio.files.tables.read import table_from_text

        return replace(table_from_text(order_lines()), origin=Origin(name))
    return drawn_points([] if name == CANVAS else PRESETS_BY_TITLE[name].points(), name)


def sample_recipe(name: str) -> Recipe | None:
    """Points start at random, since the search would hide what each set teaches."""
    if name in PICTURES:
        return None
    if name == PRESETS["scales"].title:
        return _UNSCALED
    if name == ORDERS:
        return _with_run(Mode.POINTS, Run(4))
    return _with_run(Mode.POINTS, Run(3 if name == CANVAS else PRESETS_BY_TITLE[name].k, "random"))


def _with_run(mode: Mode, run: Run) -> Recipe:
    return Recipe(run, mode.description.default.settings)


@dataclass(frozen=True)
class Lesson:
    title: str
    summary: str
    sample: str
    mode: Mode
    recipe: Recipe
    note: str = ""
    """What to do, where that is more than Step or Run."""


LESSONS = (
    Lesson(
        "Watch k-means converge",
        "Three blobs, step by step",
        PRESETS["blobs"].title,
        Mode.POINTS,
        _with_run(Mode.POINTS, Run(3, "random", placed=((3, 3), (6, 2), (8, 5)))),
    ),
    Lesson(
        "Compress a picture",
        "16 colours, the textbook way",
        "Balloons",
        Mode.COMPRESS,
        Recipe(compress.TEXTBOOK_RUN, compress.Settings(textbook=True)),
    ),
    Lesson(
        "Segment a brain scan",
        "K = 4, from a random start",
        "Brain phantom",
        Mode.SEGMENT,
        _with_run(Mode.SEGMENT, Run(4, "random")),
    ),
    Lesson(
        "Segment customers",
        "From orders to a report",
        ORDERS,
        Mode.POINTS,
        _with_run(Mode.POINTS, Run(4)),
    ),
    Lesson(
        "Why scaling matters",
        "One table, with and without",
        PRESETS["scales"].title,
        Mode.POINTS,
        _UNSCALED,
        "k-means cuts across both bands: x runs to 80,000 and y only to 7, so only x counts. "
        "Under Compare, press Keep this result. Then, under Columns, tick Standardise.",
    ),
)
