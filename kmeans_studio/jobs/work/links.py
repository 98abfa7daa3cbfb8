"""How saved work refers to its source, and knows it again."""

import hashlib
import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path, PurePosixPath, PureWindowsPath

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.scans.recognise import files_under

_BLOCK = 8 << 20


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
    """SHA-256 of the files in turn. A folder stands for its files, in order of name.

    Saved work does not count, since it may be kept in the folder that it was made on.
    """
    digest = hashlib.sha256()
    for path in paths:
        inside = (file for file in files_under(path) if file.suffix != ".kmeans")
        for file in sorted(inside) if path.is_dir() else [path]:
            with file.open("rb") as stream:
                while block := stream.read(_BLOCK):
                    progress.report("Checking the source")
                    digest.update(block)
    return digest.hexdigest()
