"""Delimited text, from a file or the clipboard."""

import codecs
import csv
import io
import locale
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.lines import LineCells
from kmeans_studio.files.tables.options import SEPARATORS, Reading, Understood
from kmeans_studio.files.tables.table import check_row_count
from kmeans_studio.limits import MAX_ROWS

Opener = Callable[[], IO[bytes]]

_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BLOCK = 1 << 20
_ENCODINGS = (
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "cp1252",
    "cp1251",
    "cp949",
    "gb18030",
    "cp932",
    "big5",
)
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"|["\']')
_CONTROL = re.compile(r"\0+|[\x01-\x08\x0e-\x1a]")
_MARGIN = 1000
"""Lines of titles and notes that may come on top of the most rows."""


def _survey(opener: Opener, reading: Reading) -> tuple[Understood, int]:
    """How the text is encoded and separated, and about how many lines it has."""
    sample, lines = _scan(opener)
    encoding = reading.encoding or _encoding(sample)
    with _decoded(opener, encoding) as stream:
        head = stream.readlines(1 << 16)
        head += islice(stream, max(0, 12 - len(head)))
    preamble = "\ufeff" if head and head[0].startswith("\ufeff") else ""
    head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
    start = "".join(head).rstrip("\0")
    if len(_CONTROL.findall(start)) > 4 + len(start) / 50:
        raise InputError("it is not text. If it is a table, save it as CSV or xlsx.")
    if (
        start.lstrip()[:14]
        .lower()
        .startswith(("<!doctype", "<html", "<?xml", "<table", "{", "[{", "%pdf"))
    ):
        raise InputError(
            "it is a web page, JSON or another document. Save the table as CSV or xlsx."
        )
    separator = reading.separator
    if head and (declared := _DECLARED.fullmatch(head[0])):
        preamble += head.pop(0)
        separator = separator or declared[1]
    newline = head[0][len(head[0].rstrip("\r\n")) :] if head else ""
    separator = separator or _separator("".join(head))
    found = Understood("text", (), None, encoding, separator, newline or "\n", preamble)
    return found, lines


def _scan(opener: Opener) -> tuple[bytes, int]:
    """The bytes that show the encoding, which may come late; and the number of lines."""
    sample, lines = b"", 0
    with opener() as stream:
        while block := stream.read(_BLOCK):
            progress.report("Reading")
            lines += block.count(b"\n") or block.count(b"\r")
            if block[:256].count(b"\0") > min(len(block), 256) / 5 or block.startswith(_UTF_16):
                sample = sample or block[: 1 << 16]
            elif len(sample) < 1 << 12 and not block.isascii():
                whole = (block + stream.readline(_BLOCK)).splitlines(keepends=True)
                sample += b"".join(islice((line for line in whole if not line.isascii()), 500))
            if lines > MAX_ROWS + _MARGIN:
                check_row_count(lines)
    return sample, lines


def _encoding(sample: bytes) -> str:
    if not sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=[*_ENCODINGS, locale.getencoding()], threshold=1).best()
    if match is None:
        raise InputError("it is not text in a known encoding. Save it as CSV in UTF-8.")
    # Naming the byte order keeps the mark in the text, so that an export can repeat it.
    order = ("-be" if sample.startswith((b"\xfe\xff", b"\0\0\xfe")) else "-le") * (
        match.encoding in ("utf_16", "utf_32")
    )
    return codecs.lookup(match.encoding + order).name


def _separator(head: str) -> str:
    """Asked of the lines in the middle, clear of titles and notes, with quoted text blanked."""
    lines = [line.strip(" ") for line in _QUOTED.sub("q", head).splitlines()]
    lines = [re.sub(" +", " ", line) for line in lines if re.search(r"\d", line)] or lines
    middle = lines[len(lines) // 3 : len(lines) - len(lines) // 3][:60]
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ",", " "]
    try:
        return sniffer.sniff("\n".join(middle), "".join(SEPARATORS.values())).delimiter
    except csv.Error:
        return ","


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


def read_text(opener: Opener, reading: Reading) -> tuple[LineCells, Understood]:
    found, lines = _survey(opener, reading)
    with _decoded(opener, found.encoding) as stream:
        stream.read(len(found.preamble))
        return LineCells(stream, found.separator, lines), found
