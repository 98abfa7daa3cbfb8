"""What calamine leaves undone in a workbook: number formats, and cells far from the rest."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import accumulate, pairwise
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
_ODS_PERCENTAGE = re.compile(rb'value-type="percentage" office:value="([^"]+)"')
_SPARSE_CELLS, _WIDEST_GAP = 1_000_000, 50
_BLOCK = 1 << 19


def mended(book: IO[bytes], *, percentages: bool) -> IO[bytes]:
    """With the gaps of a sparse xlsx sheet narrowed, and the `percentages` of ods spelled out."""
    if not zipfile.is_zipfile(book):
        return book
    archive, changed = zipfile.ZipFile(book), {}
    for part in archive.infolist():
        if percentages and part.filename == "content.xml":
            changed[part] = _ODS_PERCENTAGE.sub(_spelled_out, archive.read(part))
        span = "sheets/" in part.filename and _SPAN.search(archive.open(part).read(4096))
        # calamine would fill the gaps, cell by cell.
        if span and (_place(span[1]) + 1) * int(span[2]) > max(part.file_size, _SPARSE_CELLS):
            changed[part] = _without_gaps(archive.read(part))
    with zipfile.ZipFile(copied := io.BytesIO(), "w") as copy:
        for part in archive.infolist() if changed else ():
            copy.writestr(part.filename, changed.get(part) or archive.read(part))
    return copied if changed else book


def _spelled_out(cell: re.Match[bytes]) -> bytes:
    return b'value-type="string" office:string-value="%.15g%%"' % (float(cell[1]) * 100)


def _without_gaps(xml: bytes) -> bytes:
    from xlsxwriter.utility import xl_col_to_name

    def moved(places: set[int]) -> dict[int, int]:
        old = sorted({0, *places})
        gaps = (min(after - before, _WIDEST_GAP) for before, after in pairwise(old))
        return dict(zip(old, accumulate(gaps, initial=0), strict=True))

    def renamed(match: re.Match[bytes]) -> bytes:
        letters = xl_col_to_name(across[_place(match[1])]) if match[1] else ""
        return f' r="{letters}{down[int(match[2])]}"'.encode()

    found = _REFERENCE.findall(xml)
    across = moved({_place(letters) for letters, _ in found if letters})
    down = moved({int(row) for _, row in found})
    return _REFERENCE.sub(renamed, _SPAN.sub(b'dimension ref="A1"', xml))


def formatted_cells(book: IO[bytes], sheet: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and code of cells shown with zeros before them (00123), or as "%"."""
    archive = zipfile.ZipFile(book) if zipfile.is_zipfile(book) else None
    if archive and "xl/styles.xml" in archive.namelist() and (codes := _codes(archive)):
        stream, rest = archive.open(_part_of(archive, sheet)), b""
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
    own = styles.iterfind("{*}numFmts/*")
    formats = _BUILT_IN | {each.get("numFmtId", ""): each.get("formatCode", "") for each in own}
    codes = {}
    for at, style in enumerate(styles.iterfind("{*}cellXfs/*")):
        code = formats.get(style.get("numFmtId", ""), "")
        if "%" in _LITERAL.sub("", code):
            codes[b"%d" % at] = "%"
        elif _PADDED.fullmatch(zeros := re.sub(r'["\\]|;@$', "", code)):
            codes[b"%d" % at] = zeros
    return codes


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(each for each in book.iterfind("{*}sheets/*") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _place(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**power for power, code in enumerate(letters[::-1])) - 1
