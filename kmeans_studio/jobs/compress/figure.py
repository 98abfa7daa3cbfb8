"""The original and the result, side by side on a titled page."""

from kmeans_studio.files.images.picture import Format
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.svg import Figure, picture_grid
from kmeans_studio.jobs.compress.result import Quantized
from kmeans_studio.jobs.compress.sizes import size_text
from kmeans_studio.jobs.narration import count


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
