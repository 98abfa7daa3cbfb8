"""Titled pages: the original beside the result, and a step of the run."""

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.images.picture import Format
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.svg import Figure, picture_grid
from kmeans_studio.jobs.compress.problem import CompressProblem
from kmeans_studio.jobs.compress.result import Quantized, preview
from kmeans_studio.jobs.compress.sizes import size_text
from kmeans_studio.jobs.narration import count, progress_line


def side_by_side(origin: Origin, result: Quantized, iteration: int, kind: Format) -> Figure:
    height, width = result.indices.shape
    colours = count(len(result.palette), "colour")
    subtitle = (
        f"{width} × {height} pixels, {count(result.bits_per_pixel, 'bit')} per pixel "
        f"instead of {8 * result.original.shape[2]}, after {count(iteration, 'iteration')}"
    )
    before = f"Original, {size_text(origin.size)}" if origin.size else "Original"
    after = f"{colours}, {size_text(len(result.encode(kind)))} as {kind.upper()}"
    cells = [(before, result.original), (after, result.pixels())]
    return picture_grid(f"{origin.name} in {colours}", subtitle, cells, columns=2)


def step_figure(problem: CompressProblem, snapshot: Snapshot) -> Figure:
    """One frame of a run's animation. It has no original, whose colours a GIF would spoil."""
    result = preview(problem, snapshot)
    title = f"{problem.source.origin.name} in {count(len(result.palette), 'colour')}"
    cells = [("Each pixel in its nearest centre's colour", result.pixels())]
    return picture_grid(title, progress_line(snapshot, "pixel"), cells, columns=1)
