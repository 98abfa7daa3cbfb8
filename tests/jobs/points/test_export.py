import csv
import datetime
import io

import numpy as np
import openpyxl
import pytest

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.read import read_table
from kmeans_studio.files.tables.table import table_from_array
from kmeans_studio.files.tables.write import write_rows
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.points.exports import export_rows


@pytest.fixture
def export(tmp_path):
    def export(content, labels, names=("", ""), target="out.csv"):
        source = tmp_path / "in.csv"
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        looks = Presentation(names, ("#000000",) * len(names))
        notes = export_rows(tmp_path / target, read_table(source), np.array(labels), looks)
        return tmp_path / target, notes

    return export


def sheet_rows(path):
    sheet = openpyxl.load_workbook(path).active
    assert all(cell.data_type != "f" for row in sheet for cell in row)
    return list(sheet.values)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_every_line_stays_as_it_was(export, encoding):
    source = (
        'sep=;\r\nTitle\r\nid;"name";v\r\n00123;Müller;1,50\r\n;;\r\n'
        '00456;"a\r\nb";n/a\r\n00789;c\r\n01000;d;-2,0\r\nTotal;;-0,5\r\n'
    )
    wanted = (
        'sep=;\r\nTitle;;;\r\nid;"name";v;cluster\r\n00123;Müller;1,50;2\r\n;;;\r\n'
        '00456;"a\r\nb";n/a;\r\n00789;c;;\r\n01000;d;-2,0;1\r\nTotal;;-0,5;\r\n'
    )
    path, notes = export(source.encode(encoding), [1, -1, -1, 0])
    assert (path.read_bytes(), notes) == (wanted.encode(encoding), [])


def test_text_never_becomes_a_formula_in_csv(export):
    source = '=h,v\n=A1,-5\n"@x,y",-$6\n+1 555 0100,-\n-2+3,+7\n'
    path, notes = export(source, [0, 0, 1, 1], ("=cmd", 'a, "b"'))
    assert list(csv.reader(io.StringIO(path.read_text()))) == [
        ["'=h", "v", "cluster", "cluster_name"],
        ["'=A1", "-5", "1", "'=cmd"],
        ["'@x,y", "-$6", "1", "'=cmd"],
        ["'+1 555 0100", "-", "2", 'a, "b"'],
        ["'-2+3", "+7", "2", 'a, "b"'],
    ]
    assert notes[0].startswith("7 cells got a leading apostrophe")


def test_xlsx_has_numbers_where_nothing_is_lost_and_text_elsewhere(export):
    source = (
        "id;v;big;t\n00123;1.234,5;12345678901234567;=A1\n"
        "00456;-2;5;{=B2}\n00789;15%;6;<r><t>x</t></r>\n"
    )
    path, notes = export(source, [0, -1, 1], ("=low", ""), "out.xlsx")
    assert not notes
    assert sheet_rows(path) == [
        ("id", "v", "big", "t", "cluster", "cluster_name"),
        ("00123", 1234.5, "12345678901234567", "=A1", 1, "=low"),
        ("00456", -2, 5, "{=B2}", None, None),
        ("00789", "15%", 6, "<r><t>x</t></r>", 2, None),
    ]


def test_a_workbook_keeps_the_types_of_its_cells(tmp_path):
    rows = [
        ("t", "v", "when", "ok"),
        ("123", 0.1, datetime.datetime(2024, 1, 31, 9, 30), True),
        ("007", 2, datetime.datetime(2024, 2, 1), False),
    ]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    table = read_table(tmp_path / "in.xlsx")
    export_rows(tmp_path / "out.xlsx", table, np.array([1, 0]), Presentation.plain(2))
    assert sheet_rows(tmp_path / "out.xlsx") == [
        (*row, new) for row, new in zip(rows, ("cluster", 2, 1), strict=True)
    ]


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("v,Cluster\n1.5,1\n2.5,2\n", "v,Cluster,cluster_2\n1.5,1,1\n2.5,2,2\n"),
        ("1.5  2\n 3.5  4\n", "Column 1,Column 2,cluster\n1.5,2,1\n3.5,4,2\n"),
        ("a\tb\n1.5\t2\n3.5\t4", "a\tb\tcluster\n1.5\t2\t1\n3.5\t4\t2\n"),
    ],
)
def test_headers_and_separators(export, source, wanted):
    assert export(source, [0, 1])[0].read_text() == wanted


def test_a_name_outside_the_encoding_makes_the_export_utf8(export):
    path, notes = export("n,v\nMüller,1\nLee,2\n".encode("cp1252"), [0, 1], ("高", "low"))
    assert path.read_text("utf-8-sig").splitlines()[1] == "Müller,1,1,高"
    assert "UTF-8" in notes[0]


def test_an_array_is_written_to_full_precision(tmp_path):
    points = np.random.default_rng(0).normal(size=(50, 3)) * [1, 1e-30, 1e17]
    table = table_from_array(points, Origin("points"))
    export_rows(tmp_path / "out.csv", table, np.zeros(50, int), Presentation.plain(1))
    assert (
        np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, :3].tolist()
        == points.tolist()
    )


@pytest.mark.parametrize("target", ["out.csv", "out.xlsx"])
def test_a_cancelled_export_leaves_the_old_file_alone(tmp_path, target):
    def cancel(doing, fraction):
        if fraction:
            raise progress.Cancelled

    table = table_from_array(np.ones((6000, 1)), Origin("points"))
    (tmp_path / target).write_text("old")
    with progress.listening(cancel), pytest.raises(progress.Cancelled):
        export_rows(tmp_path / target, table, np.zeros(6000, int), Presentation.plain(1))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {target: "old"}


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("in.csv", "is an input"),
        ("out.pdf", "End its name"),
        ("gone/out.xlsx", "folder does not exist"),
    ],
)
def test_targets_that_are_refused(export, target, cause):
    with pytest.raises(InputError, match=cause):
        export("v\n1\n2\n", [0, 1], target=target)


def test_too_much_for_a_sheet_is_refused_not_cut(tmp_path):
    table = table_from_array(np.ones(1_048_576), Origin("points"))
    with pytest.raises(InputError, match="Export as CSV"):
        export_rows(tmp_path / "out.xlsx", table, np.zeros(1_048_576, int), Presentation.plain(1))
    with pytest.raises(InputError, match="Export as CSV"):
        write_rows(tmp_path / "out.xlsx", [["x" * 40_000]])


def test_plain_rows(tmp_path):
    rows = [("=a", "b"), (-1.5, None), (np.int64(3), np.nan)]
    assert write_rows(tmp_path / "a.csv", rows) == 1
    assert (tmp_path / "a.csv").read_text() == "'=a,b\n-1.5,\n3,\n"
    write_rows(tmp_path / "a.xlsx", rows)
    assert sheet_rows(tmp_path / "a.xlsx") == [("=a", "b"), (-1.5, None), (3, None)]
