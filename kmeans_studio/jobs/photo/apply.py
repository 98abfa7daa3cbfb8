"""A saved palette on another picture."""

import math
from dataclasses import replace
from pathlib import Path

from kmeans_studio.files.atomic import check_target
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.images.read import read_picture
from kmeans_studio.jobs.photo.problem import prepare
from kmeans_studio.jobs.photo.result import Quantized, compress
from kmeans_studio.jobs.photo.settings import DEFAULT_RUN, Model, Settings
from kmeans_studio.jobs.presentation import Presentation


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
    name = f"{path.stem}-k{len(model.palette)}.png"
    target = (
        path.with_name(name) if output is None else output / name if output.is_dir() else output
    )
    check_target(target, [path], replace=force)
    picture = read_picture(path)
    result = apply_to(model, settings, picture)
    size = result.save(target, [path])
    fields: dict[str, object] = {
        "output": str(target),
        "bytes": size,
        "source_bytes": picture.origin.size,
        "palette": list(result.hex_palette),
        "psnr": result.psnr if math.isfinite(result.psnr) else None,
    }
    return fields, [f"{target}: {size:,} bytes, from {picture.origin.size:,}"], list(picture.notes)
