"""Spreadsheets and Parquet."""

import datetime
import zipfile

import duckdb
import numpy as np
import openpyxl
import pytest

from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import read_table


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Cover"
    book.active.append(["Prepared for the board"])
    sheet = book.create_sheet("Data")
    rows = [
        ("code", "day", "mass", "price"),
        ("00123", datetime.date(2024, 1, 31), 1.234, "1.234,50 €"),
        ("00456", datetime.date(2024, 2, 29), "#N/A", "7,25 €"),
        ("00789", datetime.date(2024, 3, 31), 3, 1.234),
    ]
    for down, row in enumerate(rows, 3):
        for across, cell in enumerate(row, 2):
            sheet.cell(down, across, cell)
    book.create_sheet("Blank")
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def parquet(path, query):
    duckdb.sql(query).write_parquet(str(path))
    return path


def test_a_workbook_opens_at_its_first_sheet_of_numbers(workbook):
    table = read_table(workbook)
    assert (table.understood.sheet, table.understood.sheets) == ("Data", ("Cover", "Data", "Blank"))
    assert table.names == ("code", "day", "mass", "price")
    assert table.cells([1]) == [("00456", "2024-02-29", "#N/A", "7,25 €")]
    assert table.columns[1].kind == "date"
    np.testing.assert_array_equal(table.columns[2].numbers, [1.234, np.nan, 3])
    assert table.columns[3].numbers.tolist() == [1234.5, 7.25, 1.234]


@pytest.mark.parametrize(("sheet", "cause"), [("Blank", "is empty"), ("Nope", "Cover, Data")])
def test_a_sheet_that_cannot_be_used(workbook, sheet, cause):
    with pytest.raises(InputError, match=cause):
        read_table(workbook, ReadOptions(sheet))


def test_open_document(tmp_path):
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        inside = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="{kind}">{inside}</table:table-cell>'

    rows = [("a", "b"), (1.5, 2), (3, 4.25)]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="One">{body}</table:table>')
    table = read_table(tmp_path / "book.ods")
    assert {c.name: c.numbers.tolist() for c in table.columns} == {"a": [1.5, 3], "b": [2, 4.25]}


def test_percentages_of_an_open_document(tmp_path):
    cell = '<t:table-cell o:value-type="{}" o:value="{}" t:number-columns-repeated="{}"/>'.format
    rows = [cell("float", v, 1) + cell("percentage", v, 2) for v in (0.5, 0.25)]
    body = "".join(f"<t:table-row>{row}</t:table-row>" for row in rows)
    text = f'<t:table xmlns:table="t" xmlns:office="o" t:name="One">{body}</t:table>'
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", text.replace("t:", "table:").replace("o:", "office:"))
    columns = read_table(tmp_path / "book.ods").columns
    assert [c.numbers.tolist() for c in columns] == [[0.5, 0.25], [50, 25], [50, 25]]


def test_the_content_decides_the_format(workbook, tmp_path):
    assert read_table(workbook.rename(tmp_path / "book.csv")).row_count == 3
    (tmp_path / "report.xls").write_text("a\tb\n1\t2\n3\t5\n")
    assert read_table(tmp_path / "report.xls").names == ("a", "b")


@pytest.mark.parametrize("far", ["CM1048576", "XFD1048576", "A900000"])
def test_a_stray_far_cell_costs_nothing(tmp_path, far):
    book = openpyxl.Workbook()
    for row in [("a", "b"), *((at / 4, at * at % 7) for at in range(29))]:
        book.active.append(row)
    book.active[far], book.active["A3"].number_format = "checked by Jo", "0%"
    book.save(tmp_path / "far.xlsx")
    table = read_table(tmp_path / "far.xlsx")
    assert (table.names, table.row_count, table.columns[0].numbers[1]) == (("a", "b"), 29, 25)
    assert table.grid.height * table.grid.width < 10_000
    assert "checked by Jo" in table.grid.rows(np.array([table.grid.height - 1]))[0]


def test_too_many_cells_are_refused_from_a_parquet_footer(tmp_path, monkeypatch):
    monkeypatch.setattr("kmeans_studio.files.tables.table.MAX_TABLE_CELLS", 1000)
    with pytest.raises(InputError, match="more than 1,000 cells"):
        read_table(parquet(tmp_path / "t.parquet", "SELECT 1 AS a, 2 AS b FROM range(501)"))


def test_parquet_keeps_types_nulls_and_odd_names(tmp_path):
    query = """FROM (VALUES
        (9007199254740993, 0.1::FLOAT, 1.234::DECIMAL(6, 3), DATE '2024-01-31', 'x', [1]),
        (NULL, NULL, 250, NULL, NULL, NULL), (5, 2.5, 3.5, DATE '2024-02-01', 'y', []))
        AS t(n, "a""); DROP", "*", d, s, l)"""
    table = read_table(parquet(tmp_path / "t.parquet", query))
    assert table.names == ("n", 'a"); DROP', "*", "d", "s", "l")
    assert table.cells([0, 1]) == [
        ("9007199254740993", "0.1", "1.234", "2024-01-31", "x", "[1]"),
        ("", "", "250", "", "", ""),
    ]
    assert [c.kind for c in table.columns] == ["number"] * 3 + ["date", "text", "text"]
    assert table.columns[2].numbers.tolist() == [1.234, 250, 3.5]


def test_a_long_parquet_file_with_text_between_numbers(tmp_path):
    query = "SELECT range AS a, 'n' || range AS t, range / 4 AS b FROM range(12288)"
    table = read_table(parquet(tmp_path / "t.parquet", query))
    assert table.cells([12_287, 4]) == [("12287", "n12287", "3071.75"), ("4", "n4", "1")]


def test_a_parquet_path_is_neither_a_pattern_nor_a_partition(tmp_path, monkeypatch):
    folder = tmp_path / "year=2024"
    folder.mkdir()
    monkeypatch.chdir(folder)
    parquet(folder / "s1.parquet", "SELECT 1 AS wrong")
    parquet(folder / "right.parquet", "SELECT 2 AS v").rename(folder / "s[1].parquet")
    assert read_table(folder / "s[1].parquet").names == ("v",)
    assert len(list(folder.iterdir())) == 2


def test_too_long_a_parquet_file_is_refused_from_its_footer(tmp_path):
    path = parquet(tmp_path / "t.parquet", "SELECT 1::TINYINT AS v FROM range(10000001)")
    with pytest.raises(InputError, match="more than 10,000,000 rows"):
        read_table(path)


def test_truncated_and_absent_files(workbook, tmp_path):
    for path in (workbook, parquet(tmp_path / "t.parquet", "FROM range(100)")):
        path.write_bytes(path.read_bytes()[:200])
        with pytest.raises(InputError, match=f"{path.name}: it is damaged"):
            read_table(path)
    with pytest.raises(InputError, match=r"gone\.csv: there is no such file"):
        read_table(tmp_path / "gone.csv")


def test_a_sheet_reads_as_it_is_shown(tmp_path, cli):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Q1 & Q2")
    sheet.append(["account", "zip", "region", "spend"])
    for at in range(12):
        sheet.append([123 + 37 * at, 21345678, None if at % 6 else f"R{at}", at * at + 0.5])
        sheet.cell(at + 2, 1).number_format = "00000"
        sheet.cell(at + 2, 2).number_format = r"00000\-0000"
    sheet.merge_cells("C2:C7")
    sheet.merge_cells("C8:C13")
    book.save(tmp_path / "shown.xlsx")
    done = cli("cluster", tmp_path / "shown.xlsx", "-k", 1, "-o", tmp_path / "out.csv")
    assert "account (identifier)" in done.stderr
    assert (tmp_path / "out.csv").read_text().splitlines()[2] == "00160,02134-5678,R0,1.5,1"


def test_formatting_far_from_the_data_is_no_reason_to_refuse(workbook):
    book = openpyxl.load_workbook(workbook)
    book["Data"]["XFD1048576"].number_format = "00000"
    book.save(workbook)
    assert read_table(workbook).row_count == 3
