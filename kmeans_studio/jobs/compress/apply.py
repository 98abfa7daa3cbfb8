"""A saved palette on another picture."""

from dataclasses import replace

from kmeans_studio.engine.run import solve
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.jobs.compress.batch import BatchOptions, Failed, compress_all
from kmeans_studio.jobs.compress.problem import CompressProblem, prepare
from kmeans_studio.jobs.compress.result import Quantized, compress
from kmeans_studio.jobs.compress.settings import DEFAULT_RUN, Model, Settings
from kmeans_studio.jobs.compress.targets import name_targets
from kmeans_studio.jobs.description import Applied, ApplyRequest
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.sources import open_source


def apply_to(model: Model, settings: Settings, picture: Picture) -> Quantized:
    return compress(prepare(picture, replace(settings, palette=model.palette)), DEFAULT_RUN)[1]


def _recipe(request: ApplyRequest) -> tuple[Run, Settings]:
    model, settings = request.model, request.settings
    assert isinstance(model, Model)
    assert isinstance(settings, Settings)
    if settings.textbook and not settings.palette and request.relation == "same":
        # Textbook gives each pixel its nearest centre, and rounding the centres can change that.
        run = replace(DEFAULT_RUN, k=len(request.centers), placed=request.centers, max_iter=0)
        return run, settings
    return DEFAULT_RUN, replace(settings, palette=model.palette)


def carry_over(request: ApplyRequest) -> tuple[CompressProblem, Run, Snapshot]:
    run, settings = _recipe(request)
    if not isinstance(picture := open_source([request.path]), Picture):
        raise InputError(f"{request.path.name} is no picture, so a palette can't be applied to it.")
    problem = prepare(picture, settings)
    return problem, run, solve(problem.dataset, problem.plan(run))


def apply(request: ApplyRequest) -> Applied:
    """Like `compress`, it writes beside the input when no output is named."""
    run, settings = _recipe(request)
    targets = name_targets([request.path], request.output)
    (outcome,) = compress_all(targets, BatchOptions(run, settings, force=request.force))
    if isinstance(outcome, Failed):
        raise InputError(outcome.message)
    return Applied(
        outcome.fields(), [outcome.line()], outcome.notes(), outcome.fit.problem.baselines
    )
