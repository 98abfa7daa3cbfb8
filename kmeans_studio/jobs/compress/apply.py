"""A saved palette on another picture."""

from dataclasses import replace

from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.jobs.compress.batch import BatchOptions, Failed, compress_all
from kmeans_studio.jobs.compress.problem import prepare
from kmeans_studio.jobs.compress.result import Quantized, compress
from kmeans_studio.jobs.compress.settings import DEFAULT_RUN, Model, Settings
from kmeans_studio.jobs.compress.targets import name_targets
from kmeans_studio.jobs.description import Applied, ApplyRequest


def apply_to(model: Model, settings: Settings, picture: Picture) -> Quantized:
    return compress(prepare(picture, replace(settings, palette=model.palette)), DEFAULT_RUN)[1]


def apply(request: ApplyRequest) -> Applied:
    """Like `compress`, it writes beside the input when no output is named."""
    model, settings, path = request.model, request.settings, request.path
    assert isinstance(model, Model)
    assert isinstance(settings, Settings)
    if settings.textbook and not settings.palette and request.relation == "same":
        # Textbook gives each pixel its nearest centre, and rounding the centres can change that.
        run = replace(DEFAULT_RUN, k=len(request.centers), placed=request.centers, max_iter=0)
    else:
        run, settings = DEFAULT_RUN, replace(settings, palette=model.palette)
    targets = name_targets([path], request.output)
    (outcome,) = compress_all(targets, BatchOptions(run, settings, force=request.force))
    if isinstance(outcome, Failed):
        raise InputError(outcome.message)
    return Applied(outcome.fields(), [outcome.line()], outcome.notes())
