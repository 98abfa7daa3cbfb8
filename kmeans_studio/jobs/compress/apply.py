"""A saved palette on another picture."""

from dataclasses import replace
from pathlib import Path

from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.jobs.compress.batch import BatchOptions, Failed, compress_all
from kmeans_studio.jobs.compress.problem import prepare
from kmeans_studio.jobs.compress.result import Quantized, compress
from kmeans_studio.jobs.compress.settings import DEFAULT_RUN, Model, Settings
from kmeans_studio.jobs.compress.targets import Target
from kmeans_studio.jobs.labels import Presentation


def with_model(model: Model, settings: Settings) -> Settings:
    """The settings under which any picture takes the model's palette."""
    return replace(settings, palette=model.palette)


def apply_to(model: Model, settings: Settings, picture: Picture) -> Quantized:
    return compress(prepare(picture, with_model(model, settings)), DEFAULT_RUN)[1]


def apply(
    model: Model,
    settings: Settings,
    presentation: Presentation,
    path: Path,
    output: Path | None,
    force: bool,
) -> tuple[dict[str, object], list[str], list[str]]:
    """Like `compress`, it writes beside the input when no output is named."""
    if output is None or output.is_dir():
        target = Target(path, output or path.parent)
    else:
        target = Target(path, output.parent, name=output.name)
    order = BatchOptions(DEFAULT_RUN, with_model(model, settings), force=force)
    (outcome,) = compress_all([target], order)
    if isinstance(outcome, Failed):
        raise InputError(outcome.message)
    return outcome.fields(), [outcome.line()], outcome.notes()
