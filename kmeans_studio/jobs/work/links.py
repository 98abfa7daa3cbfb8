"""The .kmeans file: versioned JSON. docs/work-files.md describes it."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import msgspec

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.scans.recognise import files_under

VERSION = 1
_FORMAT = "kmeans-studio"
_BLOCK = 8 << 20


def read_fields(path: Path) -> dict[str, Any]:
    fields = msgspec.json.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=dict)
    if fields.get("format") != _FORMAT:
        raise InputError("it is not saved work. Choose a file that k-means Studio saved.")
    if msgspec.convert(fields.get("version"), int) > VERSION:
        raise InputError(
            f"it was saved by a newer k-means Studio (format {fields['version']}, and this one "
            f"reads up to {VERSION}). Update k-means Studio to open it."
        )
    return fields


def write_fields(target: Path, fields: dict[str, Any], inputs: Iterable[Path]) -> None:
    """One line for each top-level field, so that many points don't bury the rest."""
    lines = (
        b'  "%s": %s' % (name.encode(), msgspec.json.format(msgspec.json.encode(value), indent=0))
        for name, value in {"format": _FORMAT, "version": VERSION, **fields}.items()
    )
    write_bytes(target, b"{\n" + b",\n".join(lines) + b"\n}\n", inputs)


def link_to(path: Path, folder: Path, origin: Origin) -> str:
    """How a file saved in `folder` refers to `path`, naming no home folder and no patient."""
    parts = _relative(path, folder).split("/")
    return "/".join(veil(part) if origin.gives_away(part) else part for part in parts)


def veil(name: str) -> str:
    """Enough to tell a name from its neighbours in a folder, and too little to spell it."""
    return f"[{zlib.crc32(os.fsencode(name)):08x}]"


def _unveil(folder: Path, part: str) -> Path:
    if re.fullmatch(r"\[[0-9a-f]{8}]", part):
        with suppress(OSError, StopIteration):
            return next(path for path in folder.iterdir() if veil(path.name) == part)
    return folder / part


def _relative(path: Path, folder: Path) -> str:
    path, folder, home = path.resolve(), folder.resolve(), Path.home().resolve()
    if path.is_relative_to(home) and not folder.is_relative_to(home):
        return f"~/{path.relative_to(home).as_posix()}"
    if path.anchor != folder.anchor:
        return path.name
    return Path(os.path.relpath(path, folder)).as_posix()


def follow(link: str, folder: Path) -> Path:
    """The path that a link means. A link is never absolute: that could name a network share."""
    from_home, rest = link.startswith("~/"), link.removeprefix("~/")
    if PurePosixPath(rest).anchor or PureWindowsPath(rest).anchor or "\0" in rest:
        raise InputError(f"it refers to {link}, which is not a relative path. Save the work again.")
    start = Path.home() if from_home else folder.resolve()
    return Path(os.path.normpath(reduce(_unveil, rest.split("/"), start)))


def content_hash(paths: Sequence[Path]) -> str:
    """SHA-256 of the files in turn. A folder stands for its files, in order of name."""
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(files_under(path)) if path.is_dir() else [path]:
            with file.open("rb") as stream:
                while block := stream.read(_BLOCK):
                    progress.report("Checking the source")
                    digest.update(block)
    return digest.hexdigest()
