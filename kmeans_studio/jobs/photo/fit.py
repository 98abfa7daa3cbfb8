"""The best-looking result that fits in a number of bytes."""

from dataclasses import dataclass, replace

from kmeans_studio import limits, progress
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.write import Format
from kmeans_studio.jobs.photo.problem import PhotoProblem
from kmeans_studio.jobs.photo.result import Quantized, compress
from kmeans_studio.jobs.recipe import Run


@dataclass(frozen=True, eq=False)
class Fit:
    """`run` and `problem.settings` are the recipe that gives `result` again."""

    problem: PhotoProblem
    run: Run
    snapshot: Snapshot
    result: Quantized


def fit_size(
    problem: PhotoProblem,
    run: Run,
    max_bytes: int,
    kind: Format = "png",
    most_colours: int = limits.MAX_PALETTE,
) -> Fit:
    """Choose K, up to `most_colours`, and the thrift. Raises `InputError` if nothing fits."""
    low, high = max(2, len(problem.settings.keep) + 1), most_colours
    best, size = None, 0
    while low <= high:
        k = (low + high + 1) // 2
        progress.report(f"Trying {k} colours")
        trial = replace(run, k=k, placed=())
        snapshot, result = compress(problem, trial)
        size = len(result.encode(kind))
        if size <= max_bytes:
            best, low = Fit(problem, trial, snapshot, result), k + 1
        else:
            high = k - 1
    if best is None:
        raise InputError(
            f"Nothing fits {problem.source.origin.name} in {max_bytes:,} bytes: the smallest "
            f"result takes {size:,}. Allow more, or resize the picture."
        )
    return best
