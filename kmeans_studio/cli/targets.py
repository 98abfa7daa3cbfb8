"""Checks on a command's outputs, made before the work, which may be long."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import check_target


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path], *, force: bool) -> None:
    named, read = [path for path in outputs if path], list(inputs)
    if len(set(map(_key, named))) < len(named):
        raise click.UsageError("Two outputs have the same name. Give each its own.")
    for path in named:
        check_target(path, read, replace=force)


def check_apart(outputs: Iterable[Path | None], written: Iterable[Path]) -> None:
    """Refuse an output that would land on one that the command named by itself."""
    taken = set(map(_key, written))
    for path in outputs:
        if path and _key(path) in taken:
            raise InputError(f"{path} is another of the outputs. Choose another name.")


def names_folder(output: str) -> bool:
    return output.endswith(("/", os.sep)) or os.path.isdir(output)  # noqa: PTH112


def _key(path: Path) -> str:
    # Windows and macOS take names that differ in case for one file.
    return os.path.realpath(path).casefold()
