"""Zeros that an xlsx number format shows before a code, as in 00123. calamine drops formats."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from kmeans_studio import progress

# Postal codes, account numbers and Excel's "Special" formats: 00000 or 000\-00\-0000.
_PADDED = re.compile(r"0[0\- ]*0")
_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*? s="(\d+)"')
_BLOCK = 1 << 19


def padded_cells(path: Path, sheet: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and pattern of each cell that has such a format."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        patterns = _patterns(archive) if "xl/styles.xml" in archive.namelist() else {}
        if not patterns:
            return
        with archive.open(_part_of(archive, sheet)) as stream:
            rest = b""
            while block := stream.read(_BLOCK):
                progress.report("Reading")
                whole, _, rest = (rest + block).rpartition(b">")
                for letters, row, style in _CELL.findall(whole):
                    if style in patterns:
                        yield int(row) - 1, _place(letters), patterns[style]


def pad(value: object, pattern: str) -> object:
    """A whole number as the sheet shows it; anything else as it is."""
    if type(value) not in (int, float) or not re.fullmatch(r"\d+(\.0)?", text := str(value)):
        return value
    places = pattern.count("0")
    digits = text.removesuffix(".0").zfill(places)
    return digits[:-places] + pattern.replace("0", "{}").format(*digits[-places:])


def _patterns(archive: zipfile.ZipFile) -> dict[bytes, str]:
    """By the number of the style."""
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {
        each.get("numFmtId"): re.sub(r'["\\]|;@$', "", each.get("formatCode", ""))
        for each in styles.iterfind("{*}numFmts/*")
    }
    used = (codes.get(each.get("numFmtId"), "") for each in styles.iterfind("{*}cellXfs/*"))
    return {b"%d" % at: code for at, code in enumerate(used) if _PADDED.fullmatch(code)}


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(each for each in book.iterfind("{*}sheets/*") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _place(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**power for power, code in enumerate(letters[::-1])) - 1
