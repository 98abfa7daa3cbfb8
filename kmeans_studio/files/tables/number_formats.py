"""What number formats add to a cell: the zeros of 00123, and 15% for 0.15. calamine drops them."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from kmeans_studio import progress
from kmeans_studio.files.tables.spelling import Percent

# Postal codes, account numbers and Excel's "Special" formats: 00000 or 000\-00\-0000.
_PADDED = re.compile(r"0[0\- ]*0")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_CELL = rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*? s="(%b)"'
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_BLOCK = 1 << 19


def formatted_cells(path: Path, sheet: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and code of each such cell: its pattern of zeros, or "%"."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            yield from _ods_percentages(archive, sheet)
        codes = _codes(archive) if "xl/styles.xml" in archive.namelist() else {}
        if not codes:
            return
        with archive.open(_part_of(archive, sheet)) as stream:
            rest = b""
            while block := stream.read(_BLOCK):
                progress.report("Reading")
                whole, _, rest = (rest + block).rpartition(b">")
                for letters, row, style in re.findall(_CELL % b"|".join(codes), whole):
                    yield int(row) - 1, _place(letters), codes[style]


def as_shown(value: object, code: str) -> object:
    if code == "%" and isinstance(value, int | float):
        return Percent(f"{value * 100:.15g}%")
    if type(value) not in (int, float) or not re.fullmatch(r"\d+(\.0)?", text := str(value)):
        return value
    places = code.count("0")
    digits = text.removesuffix(".0").zfill(places)
    return digits[:-places] + code.replace("0", "{}").format(*digits[-places:])


def _codes(archive: zipfile.ZipFile) -> dict[bytes, str]:
    """By the number of the style."""
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _BUILT_IN | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/*")
    }
    codes = {}
    for at, style in enumerate(styles.iterfind("{*}cellXfs/*")):
        code = formats.get(style.get("numFmtId", ""), "")
        if "%" in _LITERAL.sub("", code):
            codes[b"%d" % at] = "%"
        elif _PADDED.fullmatch(zeros := re.sub(r'["\\]|;@$', "", code)):
            codes[b"%d" % at] = zeros
    return codes


def _ods_percentages(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int, str]]:
    def field(element: ElementTree.Element, name: str) -> str:
        return next((value for key, value in element.items() if key.endswith("}" + name)), "")

    def span(element: ElementTree.Element, start: int, of: str) -> range:
        return range(start, start + int(field(element, f"number-{of}-repeated") or 1))

    if b'value-type="percentage"' not in archive.read("content.xml"):
        return
    down, found = 0, list[tuple[int, int, str]]()
    with archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.endswith("}table-row"):
                across, rows = 0, span(element, down, "rows")
                for cell in element:
                    places = span(cell, across, "columns")
                    if field(cell, "value-type") == "percentage":
                        found += [(row, place, "%") for row in rows for place in places]
                    across = places.stop
                down = rows.stop
                element.clear()
            elif element.tag.endswith("}table"):
                yield from found if field(element, "name") == sheet else ()
                down, found = 0, []


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(each for each in book.iterfind("{*}sheets/*") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _place(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**power for power, code in enumerate(letters[::-1])) - 1
