"""What is remembered between runs.

QSettings would wait for the disk on the GUI thread, holding the GIL, so it only names the place.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from PySide6.QtCore import QSettings

from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import write_bytes


@dataclass(frozen=True)
class Preferences:
    theme: str = "system"
    folder: str = ""
    recent: tuple[str, ...] = ()
    geometry: bytes = b""
    extra_width: int = 0
    """How much wider than it asks to be the user has made the side bar."""
    speed: int | None = None


_writer = ThreadPoolExecutor(1, "preferences")
_known: dict[Path, Preferences] = {}


def _path() -> Path:
    place = QSettings(
        QSettings.Format.IniFormat, QSettings.Scope.UserScope, "kmeans-studio", "studio"
    )
    return Path(place.fileName()).with_suffix(".json")


def recall() -> Preferences:
    path = _path()
    if path not in _known:
        try:
            _known[path] = msgspec.json.decode(path.read_bytes(), type=Preferences)
        except (OSError, ValueError):
            _known[path] = Preferences()
    return _known[path]


def remember(**changes: Any) -> None:
    path = _path()
    _known[path] = replace(recall(), **changes)
    _writer.submit(_write, path, _known[path])


def _write(path: Path, preferences: Preferences) -> None:
    # Where nothing can be written, the app works on and only forgets.
    with suppress(OSError, InputError, UnicodeError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, msgspec.json.encode(preferences))
