"""Finds columns by the names that a user typed, or that saved work remembers."""

import re
from difflib import get_close_matches
from unicodedata import normalize

from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.table import Table


def find_columns(table: Table, names: tuple[str, ...]) -> list[int | None]:
    exact = {name: at for at, name in enumerate(table.names)}
    return [exact[name] if name in exact else _resembling(table, name) for name in names]


def _resembling(table: Table, name: str) -> int | None:
    """The only column with this name or heading, apart from case and spacing."""
    wanted = _loose(name)
    close = [
        at for at, c in enumerate(table.columns) if wanted in map(_loose, (c.name, *c.headings))
    ]
    return close[0] if len(close) == 1 else None


def require_columns(table: Table, names: tuple[str, ...]) -> list[int]:
    found = find_columns(table, names)
    if absent := [name for name, at in zip(names, found, strict=True) if at is None]:
        near = get_close_matches(absent[0], table.names, 1)
        listed = ", ".join(table.names[:30]) + ", …" * (len(table.names) > 30)
        raise InputError(
            f"{table.origin.name} has no column {', '.join(f'“{name}”' for name in absent)}. "
            + (f"Is it “{near[0]}”? " if near else "")
            + f"Its columns are: {listed}."
        )
    return [at for at in found if at is not None]


def _loose(name: str) -> str:
    return re.sub(r"[\s_]+", "", normalize("NFKC", name)).casefold()
