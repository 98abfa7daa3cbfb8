"""Writes that land whole or not at all, and never on an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kmeans_studio import progress
from kmeans_studio.errors import InputError


def file_identity(path: Path) -> object:
    """Equal for two names of one file. A network drive may give every file the inode 0."""
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path).casefold()


def check_target(target: Path, inputs: Iterable[Path], *, replace: bool = True) -> None:
    """Refuse a target that is an input, or that exists when `replace` is off."""
    try:
        identity = file_identity(target)
    except FileNotFoundError:
        return
    except OSError as error:
        raise _unwritable(target, error) from error
    for path in inputs:
        with suppress(OSError):
            if file_identity(path) == identity:
                raise InputError(
                    f"{target.name} is an input, so it is never replaced. Choose another name."
                )
    if not replace:
        raise InputError(f"{target} already exists. Choose another name, or add --force.")


def _unwritable(target: Path, error: OSError) -> InputError:
    missing = isinstance(error, FileNotFoundError)
    reason = "its folder does not exist" if missing else (error.strerror or str(error)).lower()
    return InputError(f"Can't write {target}: {reason}. Choose another place.")


@contextmanager
def writing(target: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch path with the target's extensions, which becomes the target on success."""
    check_target(target, inputs)
    landing = target.resolve()
    scratch = landing.with_name(f".{secrets.token_hex(6)}{''.join(target.suffixes[-2:])[-24:]}")
    try:
        if landing.exists() and not landing.is_file():
            raise InputError(f"Can't write {target}: it is not a file. Choose another name.")
        scratch.touch(exist_ok=False)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        progress.report()
        _land(scratch, landing)
    except OSError as error:
        raise _unwritable(target, error) from error
    except KeyboardInterrupt as interruption:
        interruption.add_note(f"{target} was not written.")
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def _land(scratch: Path, landing: Path) -> None:
    # There may be no earlier file, and a network drive may refuse to set a mode.
    with suppress(OSError):
        shutil.copymode(landing, scratch)
    try:
        scratch.replace(landing)
    except PermissionError as error:
        # The folder took the scratch file, so it is the old file that is held.
        raise InputError(
            f"Can't replace {landing.name}: it is read-only, or open in another program such as "
            "Excel. Close it there, and try again."
        ) from error


def write_bytes(target: Path, data: bytes, inputs: Iterable[Path] = ()) -> None:
    with writing(target, inputs) as scratch:
        scratch.write_bytes(data)
