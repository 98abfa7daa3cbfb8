"""What calamine leaves undone in a workbook: number formats, and cells far from the rest."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import pairwise
from typing import IO
from xml.etree import ElementTree

from kmeans_studio import progress
from kmeans_studio.files.tables.spelling import Percent

# Postal codes, account numbers and Excel's "Special" formats: 00000 or 000\-00\-0000.
_PADDED = re.compile(r"0[0\- ]*0")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_CELL = rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*? s="(%b)"'
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_SPAN = re.compile(rb'dimension ref="[A-Z\d]+:([A-Z]+)(\d+)"')
_REFERENCE = re.compile(rb' r="([A-Z]*)(\d+)"')
_SPARSE_CELLS, _WIDEST_GAP = 1_000_000, 50
_BLOCK = 1 << 19


def closed_up(book: IO[bytes]) -> IO[bytes]:
    """With the wide gaps of any sparse xlsx sheet narrowed: calamine fills them, cell by cell."""

    def is_sparse(part: zipfile.ZipInfo) -> bool:
        with archive.open(part) as stream:
            span = _SPAN.search(stream.read(4096))
        cells = (_place(span[1]) + 1) * int(span[2]) if span else 0
        return cells > max(part.file_size, _SPARSE_CELLS)

    if not zipfile.is_zipfile(book):
        return book
    with zipfile.ZipFile(book) as archive:
        parts = archive.infolist()
        if not (
            sparse := [each for each in parts if "sheets/" in each.filename and is_sparse(each)]
        ):
            return book
        with zipfile.ZipFile(closed := io.BytesIO(), "w") as copy:
            for part in parts:
                xml = archive.read(part)
                copy.writestr(part.filename, _without_gaps(xml) if part in sparse else xml)
    return closed


def _without_gaps(xml: bytes) -> bytes:
    from xlsxwriter.utility import xl_col_to_name

    def moved(places: set[int]) -> dict[int, int]:
        new = {0: 0}
        for before, place in pairwise(sorted({0, *places})):
            new[place] = new[before] + min(place - before, _WIDEST_GAP)
        return new

    def renamed(match: re.Match[bytes]) -> bytes:
        letters = xl_col_to_name(across[_place(match[1])]) if match[1] else ""
        return f' r="{letters}{down[int(match[2])]}"'.encode()

    found = _REFERENCE.findall(xml)
    across = moved({_place(letters) for letters, _ in found if letters})
    down = moved({int(row) for _, row in found})
    return _REFERENCE.sub(renamed, _SPAN.sub(b'dimension ref="A1"', xml))


def formatted_cells(book: IO[bytes], sheet: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and code of cells shown with zeros before them (00123), or as "%"."""
    if not zipfile.is_zipfile(book):
        return
    with zipfile.ZipFile(book) as archive:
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
