"""Turns whatever a decoder raises into a message that names the file and the cause."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kmeans_studio.errors import InputError


class UnreadableError(InputError):
    """An `InputError` that already names its file."""


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Wrap the reading of `path`, expected to be `kind` ("a picture").

    An `InputError` raised inside need not name the file.
    """
    try:
        if path.stat().st_size == 0 and not path.is_dir():
            raise InputError("the file is empty. Save or download it again.")
        yield
    except UnreadableError:
        raise
    # Decoders raise every sort of exception on damaged input.
    except Exception as error:
        raise UnreadableError(f"Can't open {path.name}: {_cause(error, kind)}") from error


def _cause(error: Exception, kind: str) -> str:
    match error:
        case InputError():
            return str(error)
        case MemoryError() | OSError(errno=errno.ENOMEM):
            return "there is not enough memory. Close other programs, or use a smaller file."
        case FileNotFoundError():
            return "there is no such file. Check whether it was moved or renamed."
        case PermissionError():
            return "permission denied. If another program has it open, close it there."
        case OSError(strerror=str(reason)):
            return f"{reason.lower()}. Check the file and its permissions."
    detail = str(error).partition("\n")[0][:160] or type(error).__name__
    return f"it is damaged, or is not {kind} ({detail}). Save or download it again."
