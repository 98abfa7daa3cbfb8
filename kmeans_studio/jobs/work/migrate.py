"""Brings the JSON of each earlier version of the .kmeans file up to the present one."""

from typing import Any

import msgspec

from kmeans_studio.errors import InputError

VERSION = 2
Fields = dict[str, Any]

_MEANT_IN_VERSION_1: dict[str, Fields] = {
    "points": {"raw": True, "reading": {"legacy": True}, "derivation": {"automatic": False}},
    "compress": {},
    "segment": {"find_background": False, "calibrated": False},
}
"""Settings that version 1 did not have, and whose defaults would change what it meant."""


def migrated(fields: Fields) -> Fields:
    version = msgspec.convert(fields.get("version"), int)
    if version > VERSION:
        raise InputError(
            f"it was saved by a newer k-means Studio (format {version}, and this one "
            f"reads up to {VERSION}). Update k-means Studio to open it."
        )
    return _from_version_1(fields) if version == 1 else fields


def _from_version_1(old: Fields) -> Fields:
    """It held one mode, with the model and any points at the top level."""
    settings = _merged(old["settings"], _MEANT_IN_VERSION_1[old["mode"]])
    if old["mode"] == "points" and old.get("model") and settings.get("columns") is None:
        # Which columns start ticked is no longer decided as it was.
        settings["columns"] = [feature["name"] for feature in old["model"]["features"]]
    if old["mode"] == "points" and not settings["reading"].get("encoding"):
        # Names that were read as Western text stay so, whatever would be guessed now.
        names = "".join(settings.get("columns") or ())
        if not names.isascii() and names.encode("cp1252", "ignore").decode("cp1252") == names:
            settings["reading"]["encoding"] = "cp1252"
    result = old.get("result") and old["result"] | {"model": old["model"]}
    return {
        "mode": old["mode"],
        "source": old["source"] | {"points": old.get("points")},
        "modes": {
            old["mode"]: {"recipe": {"run": old["run"], "settings": settings}, "result": result}
        },
    }


def _merged(fields: Fields, more: Fields) -> Fields:
    return fields | {
        name: _merged(fields.get(name, {}), value) if isinstance(value, dict) else value
        for name, value in more.items()
    }
