"""Palettes as files, text and rows of bytes. Colours are #rrggbb, or #rrggbbaa if not opaque."""

import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from kmeans_studio.arrays import Bytes
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.files.reading import reading
from kmeans_studio.limits import MAX_PALETTE

SUFFIXES = (".gpl", ".hex", ".txt", ".pal", ".css", ".json")

_MAX_BYTES = 1_000_000
_MARKED = re.compile(r"(?:#|\b0x)([0-9a-f]{8}|[0-9a-f]{6}|[0-9a-f]{3})\b")
_BARE = re.compile(r"[0-9a-f]{8}|[0-9a-f]{6}")
_NUMBERS = re.compile(r"(?:rgb\()?\s*(\d+)[\s,]+(\d+)[\s,]+(\d+)\b(?:[\s,]+(\d+)\b)?")
_COMMENT = re.compile(r";|//|#(?![0-9a-f]{3,8}\b|\w*\d)")


def read_palette(path: Path) -> tuple[str, ...]:
    """The file's distinct colours, in its order."""
    from kmeans_studio.files.tables.text import encoding_of

    with reading(path, "a palette"):
        if path.stat().st_size > _MAX_BYTES:
            raise InputError("it is too large to be a palette. Choose a .gpl file or a hex list.")
        content = path.read_bytes()
        text = content.decode(encoding_of(content), "replace").removeprefix("\ufeff")
        lines = [line.strip() for line in text.lower().splitlines()]
        gimp = lines[:1] in (["gimp palette"], ["jasc-pal"])
        found = _numbered_rows(lines) if gimp else _hex_list(lines)
        colours = tuple(
            dict.fromkeys(f"#{each[:6]}{each[6:] * (each[6:] != 'ff')}" for each in found)
        )
        if not colours:
            raise InputError("it holds no colours. Choose a .gpl file, or a list such as #e60078.")
        if len(colours) > MAX_PALETTE:
            raise InputError(
                f"it has {len(colours):,} colours, and the limit is {MAX_PALETTE}. Remove some."
            )
        return colours


def write_palette(target: Path, colours: Sequence[str], inputs: Iterable[Path] = ()) -> None:
    """As a GIMP palette, CSS, JSON or a PNG of swatches, and otherwise one hex colour a line."""
    suffix = target.suffix.lower()
    if suffix == ".png":
        data = _swatch_picture(colours)
    else:
        data = palette_text(colours, suffix, " ".join(target.stem.split())).encode(errors="replace")
    write_bytes(target, data, inputs)


def palette_text(colours: Sequence[str], suffix: str, name: str = "") -> str:
    lines = list(colours)
    if suffix == ".gpl":
        # GIMP has no alpha in palettes, and takes the rest of a line as the colour's name.
        rows = ["{:3} {:3} {:3}\t{}".format(*bytes.fromhex(each[1:7]), each) for each in colours]
        lines = ["GIMP Palette", f"Name: {name}", "Columns: 8", "#", *rows]
    elif suffix == ".css":
        lines = [":root {", *(f"  --colour-{n}: {each};" for n, each in enumerate(colours, 1)), "}"]
    elif suffix == ".json":
        lines = [json.dumps(lines, indent=2)]
    return "\n".join([*lines, ""])


def _swatch_picture(colours: Sequence[str]) -> bytes:
    """A tile of each colour, over its code."""
    from PIL import Image, ImageDraw

    side, caption = 120, 30
    across = min(len(colours), 8 if len(colours) <= 64 else 16)
    size = across * side, -(-len(colours) // across) * (side + caption)
    draw = ImageDraw.Draw(sheet := Image.new("RGBA", size, "white"))
    for at, colour in enumerate(colours):
        x, y = at % across * side, at // across * (side + caption)
        draw.rectangle((x, y, x + side - 1, y + side - 1), colour)
        draw.text(
            (x + side / 2, y + side + caption / 2), colour, "black", anchor="mm", font_size=16
        )
    sheet.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _numbered_rows(lines: list[str]) -> list[str]:
    with_alpha = "channels: rgba" in lines  # Aseprite's extension
    colours = []
    for number, line in enumerate(lines[1:], 2):
        if row := _NUMBERS.match(line):
            colour = _from_numbers(row.groups("255")[: 4 if with_alpha else 3], number)
            named = re.search(f"#({colour}[0-9a-f]{{2}})$", line)
            colours.append(named[1] if named else colour)
        elif line and not re.match(r"#|\w+:|\d+$", line):
            raise _no_colour(number)
    return colours


def _hex_list(lines: list[str]) -> list[str]:
    rows = [(n, line) for n, line in enumerate(lines, 1) if re.search(r"\w", line)]
    rows = [(number, line) for number, line in rows if not _COMMENT.match(line)]
    colours: list[str] = []
    for number, line in rows:
        found = _colours_in(line, number)
        is_heading = number == rows[0][0] and not re.search(r"#|\d{3}", line)
        if not found and not is_heading:
            raise _no_colour(number)
        colours += found
    # Paint.NET and programmers' constants put alpha first; CSS, which writes a #, puts it last.
    alpha_first = not any("#" in line for _, line in rows) and (
        any("paint.net" in line for line in lines) or all(each[:2] == "ff" for each in colours)
    )
    return [each[2:] + each[:2] if alpha_first and len(each) == 8 else each for each in colours]


def _colours_in(line: str, number: int) -> list[str]:
    words = re.findall(r"\w+", line)
    if marked := _MARKED.findall(line):
        if len(marked) < len(re.findall(r"#\w", line)):
            raise _no_colour(number)
        return ["".join(digit * 2 for digit in each) if len(each) == 3 else each for each in marked]
    if all(_BARE.fullmatch(word) for word in words):
        return words
    if _BARE.fullmatch(words[0]):
        if any(re.fullmatch(r"[0-9a-f]{5,}", word) for word in words[1:] if not word.isalpha()):
            raise _no_colour(number)
        return words[:1]
    if _NUMBERS.match(line):
        return [_from_numbers(row.groups()[:3], number) for row in _NUMBERS.finditer(line)]
    return words[-1:] if _BARE.fullmatch(words[-1]) else []


def _from_numbers(cells: Sequence[str], number: int) -> str:
    if any(int(cell) > 255 for cell in cells):
        raise InputError(f"line {number} has a number above 255. Colours run from 0 to 255.")
    return bytes(map(int, cells)).hex()


def _no_colour(number: int) -> InputError:
    return InputError(f"line {number} is not a colour. Write it as #e60078, or as 230 0 120.")


def parse_colours(texts: Iterable[str]) -> Bytes:
    """(n, 4) RGBA from #rgb, #rrggbb or #rrggbbaa. The # may be left out."""
    return np.array([_parse(text) for text in texts], np.uint8).reshape(-1, 4)


def hex_colours(colours: Bytes) -> tuple[str, ...]:
    """(n, 3 or 4) as #rrggbb, or as #rrggbbaa where not opaque."""
    return tuple(
        "#" + (row[:3].tobytes() + row[3:].tobytes().strip(b"\xff")).hex() for row in colours
    )


def _parse(text: str) -> list[int]:
    digits = text.strip().removeprefix("#")
    if len(digits) == 3:
        digits = "".join(digit * 2 for digit in digits)
    if len(digits) not in (6, 8) or digits.strip("0123456789abcdefABCDEF"):
        raise InputError(f"{text!r} is not a colour. Write it in hex, such as #e60078.")
    return [*bytes.fromhex(digits), 255][:4]
