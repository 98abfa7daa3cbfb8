"""Delimited text, from a file or the clipboard."""

import codecs
import csv
import io
import locale
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.lines import LineCells
from kmeans_studio.files.tables.options import DetectedLayout, ReadOptions
from kmeans_studio.files.tables.spelling import number
from kmeans_studio.files.tables.table import check_column_count, check_row_count

Opener = Callable[[], IO[bytes]]

_BLOCK = 1 << 20
_LEGACY = ("cp1252", "cp1251", "cp949", "gb18030", "cp932", "big5")
_WIDE = ("utf_16", "utf_16_le", "utf_16_be", "utf_32")
_WESTERN_SIGNS = bytes(range(128)) + "£€¥°µ²³±©®’–\u00a0".encode("cp1252")
_DELIMITERS = "\t;|,"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"(?![^\s,;|])|["\']')
_NUMERIC_CELL = re.compile(r"(?<![^\s,;|])\W?\d[\d.]*(?![^\s,;|])")
_CONTROL = re.compile(r"\0+|[\x01-\x08\x0e-\x1a]")
_DOCUMENT = re.compile(r'\s*(<!doctype|<html|<\?xml|<table|%pdf|\[?\s*\{\s*")', re.IGNORECASE)
_MARGIN = 1000
"""Lines of titles and notes that may come on top of the most rows."""


def read_text(opener: Opener, reading: ReadOptions) -> tuple[LineCells, DetectedLayout]:
    sample, lines = _scan(opener)
    encoding = reading.encoding or _encoding(sample)
    with _decoded(opener, encoding) as stream:
        head = stream.readlines(1 << 16)
        head += islice(stream, max(0, 12 - len(head)))
    check_column_count(max(map("".join(head[:1]).count, _DELIMITERS)))
    found = _dialect(head, encoding, reading.separator)
    with _decoded(opener, encoding) as stream:
        stream.read(len(found.preamble))
        return LineCells(stream, found.separator, lines), found


def _scan(opener: Opener) -> tuple[bytes, int]:
    """Bytes that are not UTF-8, which may come late in a file; and the number of lines."""
    sample, lines = b"", 0
    with opener() as stream:
        while block := stream.read(_BLOCK):
            progress.report("Reading")
            if _is_wide(sample or block):
                sample = sample or block[: 1 << 16]
                lines += block.count(b"\n\0")
            else:
                block += stream.readline(_BLOCK)
                lines += block.count(b"\n") or block.count(b"\r")
                if len(sample) < 1 << 12 and not _is_utf8(block):
                    foreign = (line for line in block.splitlines(True) if not line.isascii())
                    sample += b"".join(islice(foreign, 500))
            check_row_count(lines - _MARGIN)
    return sample, lines


def _is_wide(data: bytes) -> bool:
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return marked or 5 * data[:256].count(0) > len(data[:256])


def _is_utf8(data: bytes) -> bool:
    try:
        codecs.utf_8_decode(data)
    except UnicodeDecodeError:
        return False
    return True


def _encoding(sample: bytes) -> str:
    if not sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    # The detector goes by letters: it needs a few lines' worth, and takes a lone £ for Japanese.
    if _is_wide(sample):
        candidates = [*_WIDE]
    else:
        lettered = bool(sample.translate(None, _WESTERN_SIGNS))
        candidates = [*_LEGACY, locale.getencoding()] if lettered else ["cp1252"]
        sample *= 400 // len(sample) + 1
    match = from_bytes(sample, cp_isolation=candidates, threshold=9).best()
    if match is None:
        raise InputError("it is not text in a known encoding. Save it as CSV in UTF-8.")
    # Naming the byte order keeps the mark in the text, so that an export can repeat it.
    order = "-be" if sample.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    return codecs.lookup(match.encoding + order * (match.encoding in ("utf_16", "utf_32"))).name


@contextmanager
def _decoded(opener: Opener, encoding: str) -> Iterator[IO[str]]:
    with opener() as raw:
        try:
            stream = io.TextIOWrapper(raw, encoding, newline="")
        except LookupError:
            raise InputError(f"“{encoding}” is no known encoding. Try utf-8 or cp1252.") from None
        try:
            yield stream
        except UnicodeError:
            raise InputError(
                f"its text is not all in {encoding}. Set the encoding, or save it in UTF-8."
            ) from None


def _dialect(head: list[str], encoding: str, separator: str | None) -> DetectedLayout:
    preamble = "\ufeff" if head and head[0].startswith("\ufeff") else ""
    head = [line.removeprefix("\ufeff") for line in head]
    if head and (declared := _DECLARED.fullmatch(head[0])):
        preamble += head.pop(0)
        separator = separator or declared[1]
    start = "".join(head)
    if len(_CONTROL.findall(start)) > 4 + len(start) / 50:
        raise InputError("it is not text. If it is a table, save it as CSV or xlsx.")
    if _DOCUMENT.match(start):
        raise InputError("it is a web page, JSON or the like. Save the table as CSV or xlsx.")
    newline = (head and head[0][len(head[0].rstrip("\r\n")) :]) or "\n"
    separator = separator or _separator(start)
    return DetectedLayout("text", (), None, encoding, separator, newline, preamble)


def _separator(start: str) -> str:
    lines, offered = _typical_lines(start)
    sniffer = csv.Sniffer()
    sniffer.preferred = [*_DELIMITERS, " "]
    try:
        return sniffer.sniff("\n".join(lines), offered).delimiter
    except csv.Error:
        return ";" if any("," in line for line in lines) else ","


def _typical_lines(start: str) -> tuple[list[str], str]:
    """What to show the sniffer, which titles, notes and quoted text mislead; and its choices."""
    lines = [re.sub(" +", " ", line).strip(" ") for line in _QUOTED.sub("q", start).splitlines()]
    lines = [line for line in lines if line.strip(_DELIMITERS)][:200]
    first = next((at for at, line in enumerate(lines) if _NUMERIC_CELL.search(line)), 0)
    body = [line for line in lines[first:] if _NUMERIC_CELL.search(line)] or lines
    offered = _DELIMITERS + " "
    if first:
        # A mark inside every row's cells, as in 1,5 or red|blue, is absent from the header.
        header, row = lines[first - 1], body[len(body) // 2]
        aligned = [mark for mark in _DELIMITERS if 0 < header.count(mark) == row.count(mark)]
        if aligned and ", " not in header:
            offered = "".join(aligned)
        elif all(number(line) is not None for line in body) and "," not in header:
            offered = " " if " " in header else "\t"
    shapes = [tuple(map(line.count, offered.strip(" "))) for line in body]
    usual = [shape for shape, _ in Counter(shapes).most_common(1)]
    return [line for line, shape in zip(body, shapes, strict=True) if shape in usual][:10], offered
