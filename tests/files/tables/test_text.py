"""Delimited text, saved in many ways, reads as its clean twin."""

import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import pasted_bytes, read_table, table_from_text

NAMES = ("name", "age", "income")
ROWS = [
    ("Muñoz", 34, 52000.5),
    ("Lee", 45, 1250.75),
    ("Roe", 29, -1800.25),
    ("Wei", 61, 120300.0),
    ("Berg", 38, 950.1),
    ("Novak", 52, 83000.99),
]
NUMBERS = np.array([row[1:] for row in ROWS])


def lines(separator=",", money=str, header=NAMES):
    text = io.StringIO()
    rows = [(name, age, money(income)) for name, age, income in ROWS]
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def numbers(table):
    return np.column_stack([c.numbers for c in table.columns if c.numbers is not None])


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **reading):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**reading))

    return read


CLEAN = lines()
HEAD, BODY = CLEAN.split("\n", 1)
TWINS = {
    "semicolons": lines(";"),
    "tabs": lines("\t"),
    "bars": lines("|"),
    "aligned with blanks": CLEAN.replace(",", "   "),
    "space after commas": CLEAN.replace(",", ", "),
    "space before quotes": CLEAN.replace(",34", ', "34"').replace(",age", ', "age"'),
    "declared separator": "sep=;\r\n" + lines(";"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "decimal commas": lines(";", lambda v: str(v).replace(".", ",")),
    "quoted decimal commas": lines(",", lambda v: str(v).replace(".", ",")),
    "thousands commas": lines(",", "{:,}".format),
    "thousands points": lines(";", german),
    "thousands spaces": lines(";", lambda v: german(v).replace(".", "\u202f")),
    "swiss": lines(";", lambda v: f"CHF {v:,}".replace(",", "'")),
    "dollars": lines(",", lambda v: f"{'-' * (v < 0)}${abs(v):,}"),
    "accounting": lines(",", lambda v: f" $({-v:,})" if v < 0 else f" ${v:,} "),
    "euros": lines(";", lambda v: german(v) + " €"),
    "percent": lines(",", "{}%".format),
    "true minus": CLEAN.replace("-", "−"),
    "full-width digits": CLEAN.replace("52000.5", "５２０００．５"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "cp1252": lines(",", "£{}".format).encode("cp1252"),
    "utf-16": lines("\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "blanks under a title": "Customers,\nby age\n" + CLEAN.replace(",", "  "),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Customers, by age\n\n" + CLEAN,
    "padded title": "Customers 2024;;\n;;\n" + lines(";"),
    "export details": "Report:,Customers\nYear,2024\nRows,6\n\n" + CLEAN,
    "comments": "# made by a tool, version 2\n# 2024-01-01\n" + CLEAN,
    "notes": CLEAN + "\nSource: survey, 2024\n* estimated\n",
    "total": CLEAN + "Total,259,255702.09\n",
    "unlabelled total": CLEAN + ",259,255702.09\n",
    "total and average": CLEAN + ",,\nSumme,,255702.09\nAverage,43.2,42617\nSource: us\n",
    "total first": HEAD + "\nEveryone,259,255702.09\n" + BODY,
    "subtotals": CLEAN.replace("Roe", "North Total,79,53251.25\nRoe")
    + "South Total,180,202450.84\nGrand Total,259,255702.09\n",
    "empty rows": CLEAN.replace("Roe", ",,\n\n  \nRoe") + ",,\n,,\n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CLEAN.splitlines()),
    "trailing separators": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "some trailing separators": lines(";").replace("5\n", "5;;\n"),
    "repeated header": CLEAN.replace("Wei", HEAD + "\nWei"),
    "dashes for units": HEAD + "\n,-,-\n" + BODY,
}


@pytest.mark.parametrize("twin", TWINS)
def test_a_messy_file_reads_as_its_clean_twin(read, twin):
    table = read(TWINS[twin])
    assert table.names == NAMES
    assert table.cells(range(table.row_count), [0]) == [row[:1] for row in ROWS]
    np.testing.assert_array_equal(numbers(table), NUMBERS)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,2.5\n3.5,4\n5,6\n", ("Column 1", "Column 2"), 3),
        ("0,1\n3,4\n5,6\n", ("Column 1", "Column 2"), 3),
        ("a,1.5,2\nb,3,4\nc,5,7\n", ("Column 1", "Column 2", "Column 3"), 3),
        ("1,5;2,5\n3,5;4,25\n5,1;6,2\n", ("Column 1", "Column 2"), 3),
        ("0,1,2\n.5,.7,.1\n.2,.9,.3\n", ("0", "1", "2"), 2),
        ("land,2019,2020\nA,1.5,2\nB,3,4\nC,5,6\n", ("land", "2019", "2020"), 3),
        ("GDP\n2019,2020,2021\n15,2,8\n3,4,9\n5,6,1\n", ("2019", "2020", "2021"), 3),
        ("land,year,v\nA,2019,2020\nB,2020,4\nC,2021,6\n", ("land", "year", "v"), 3),
        ("a,a,a_2\n1,2,3\n4,5,7\n", ("a", "a_3", "a_2"), 2),
        ("x,y\n1,2\n", ("x", "y"), 1),
        ("x\n1\n2\n4\n", ("x",), 3),
        ("price in EUR\n1,5\n2,25\n4\n3,1\n", ("price in EUR",), 4),
        ("price\n1,5\n2,25\n4,5\n3,1\n", ("price",), 4),
        ("price\n1 500\n2 250\n4 500\n3 100\n", ("price",), 4),
        ("a,b\nNA,NA\n1,2\n3,5\nNA,NA\n", ("a", "b"), 4),
        ("a,b\n1,pending\n1,2\n3,5\n4,4\n", ("a", "b"), 4),
        ("a;b;c\n1;2\n1;2;3\n4\n5;6;7\n1;3\n1;2;2\n", ("a", "b", "c"), 6),
        ("id,genre,v\n1,a|b,3\n2,c|d,4\n3,e|f,6\n", ("id", "genre", "v"), 3),
        ("a b\n1 500\n2 250\n4 500\n", ("a", "b"), 3),
        ("size, cm;mass, kg\n1,5;2,5\n3,5;4,1\n5,1;6,2\n", ("size, cm", "mass, kg"), 3),
        ("n,a,b\nTotal,1,2\nShell,3,4\nBP,5,9\n", ("n", "a", "b"), 3),
        ("n,a,b\nAnn,1,2\nBob,3,4\nCy,5,9\nMax,2,3\n", ("n", "a", "b"), 4),
        ("n,a,b,c\np,1,2,3\nq,3,4,4\nr,5,9,1\ns,,,\n", ("n", "a", "b", "c"), 4),
        ('"a" "b"\n"1" 5.5 6\n"2" 7 8\n', ("Column 1", "a", "b"), 2),
        (
            ",In,,Out,\nn,am,pm,am,pm\np,1,2,3,5\nq,5,6,7,1\n",
            ("n", "In am", "In pm", "Out am", "Out pm"),
            2,
        ),
        ("n,mass,size\n,kg,cm\np,1,2\nq,5,6\n", ("n", "mass kg", "size cm"), 2),
        (
            "n,2019,,2020,\n,m,f,m,f\np,1,2,3,5\nq,5,6,7,1\n",
            ("n", "2019 m", "2019 f", "2020 m", "2020 f"),
            2,
        ),
        (
            ",Sales,,Cost,\nn,2019,2020,2019,2020\np,1,2,3,5\nq,5,6,7,1\n",
            ("n", "Sales 2019", "Sales 2020", "Cost 2019", "Cost 2020"),
            2,
        ),
        ('n,"two\nlines"\n"a\nb",1\nc,2\n', ("n", "two lines"), 2),
        ("n,tags,a\np,x;y;z,1\nq,u;v;w,2\nr,k;l;m,4\n", ("n", "tags", "a"), 3),
        ("city,size\nNew York,1\nLos Angeles,2\nSan Diego,4\n", ("city", "size"), 3),
        ("film,a\nUp,1\nJaws,5\nHeat,2\nMission: Impossible,7\n", ("film", "a"), 4),
        ("2008\n2150\n1650\n", ("Column 1",), 3),
        ("a,b\n1,2\n2,4\n3,6\n6,12\n", ("a", "b"), 4),
        ("run,seven\n1,5,2,8,3\n4,4,9,1,7\n", tuple(f"Column {at}" for at in range(1, 6)), 2),
        ("a,b\nred,up\nblue,down\n", ("a", "b"), 2),
    ],
)
def test_headers_and_rows_are_told_apart(read, text, names, rows):
    table = read(text)
    assert (table.names, table.row_count) == (names, rows)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Größe", "Müller", "Köln", "Straße"]),
        ("cp1252", ["name", "Muñoz", "Lee", "Roe"]),
        ("cp1252", ["prénom", "Zoé", "François", "Ann"]),
        ("cp1251", ["город", "Москва", "Казань", "Новосибирск"]),
        ("cp932", ["都道府県", "東京都", "おおさか", "カナガワ"]),
        ("gb18030", ["地区", "北京", "天津", "河北"]),
        ("utf-8", ["n", "€1", "£2", "€3"]),
        ("cp949", ["지하철역", "서울역", "시청", "종각"]),
        ("cp1252", ["°C", "£12", "15 €", "m²"]),
        ("utf-8", ["n", "é", "b", "c"]),
        ("utf-8", ["n", "92 ℃ 52 µm № 31", "👩‍💻", "禽駕表"]),
    ],
)
def test_encodings(read, encoding, words):
    text = "".join(f"{word},{cell}\n" for word, cell in zip(words, "v137", strict=True))
    table = read(text.encode(encoding))
    assert [table.names[0], *(row[0] for row in table.cells(range(3)))] == words
    assert any(f"guessed to be {encoding}" in note for note in table.notes) == (encoding != "utf-8")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize(
    ("header", "cell"),
    [("Größe", "{}"), ("año", "{}"), ("Temp °C", "{}"), ("a", "£{}.00"), ("a", "{} €")],
)
def test_a_few_signs_among_many_numbers(read, encoding, header, cell):
    rows = [f"{cell.format(at)};{cell.format(at % 7)}" for at in range(400)]
    table = read("\n".join([f"{header};b", *rows]).encode(encoding))
    assert (table.names[0], table.columns[0].numbers.tolist()) == (header, [*range(400)])
    assert bool(table.notes) == (encoding != "utf-8")


def test_a_long_file_whose_oddities_come_late(read):
    rows = [f"r{at},{at % 977},{at % 13}.5" for at in range(90_000)]
    rows[80_000] = '"Muñoz,\nJosé",n/a,"1,234.5"'
    table = read(("n,a,b\n" + "\n".join(rows) + "\nSource: a, b, c, d\n").encode("cp1252"))
    expected = np.column_stack([np.arange(90_000) % 977, np.arange(90_000) % 13 + 0.5])
    expected[80_000] = np.nan, 1234.5
    np.testing.assert_array_equal(numbers(table), expected)
    assert table.cells([80_000, 3]) == [("Muñoz,\nJosé", "n/a", "1,234.5"), ("r3", "3", "3.5")]


def test_stray_cells_are_missing_and_unknown_ones_are_reported(read):
    table = read("a,b\n1,n/a\n2,5\n7,ask Jo\n4,6\n9,#DIV/0!\n3,8\n")
    np.testing.assert_array_equal(table.columns[1].numbers, [np.nan, 5, np.nan, 6, np.nan, 8])
    assert table.notes == ("In b, 1 cell is not a number and counts as missing, such as “ask Jo”.",)


@pytest.mark.parametrize(
    ("text", "values", "doubt"),
    [
        ("a;b\n1.234;1,5\n2.500;2\n", [1234, 2500], False),
        ("a;b\n1.234;1.5\n2.500;2\n", [1.234, 2.5], False),
        ("a,b\n1.234,1\n250,2\n", [1.234, 250], False),
        ("a;b\n1.234;1\n250;2\n", [1234, 250], True),
        ("a;b\n1,234;1\n2,500;2\n", [1.234, 2.5], True),
        ('a,b\n"1,234",1\n"2,500",2\n', [1234, 2500], True),
    ],
)
def test_three_digits_after_a_mark(read, text, values, doubt):
    table = read(text)
    assert table.columns[0].numbers.tolist() == values
    assert any("ambiguous" in note and "decimal mark" in note for note in table.notes) == doubt


@pytest.mark.parametrize(
    ("values", "stand_ins"),
    [
        ([3, 5, -999, 4, 8, -999], (-999,)),
        ([-3, 5, -999, 4, 8, -999], (-999,)),
        ([31, 55, 9999, 42, 80, 9999], (9999,)),
        ([3, 5, -999, 4, 8, 6], ()),
        ([-150, 300, -200, 40, -80, -200], ()),
        ([49, 199, 999, 99, 149, 999], ()),
        ([60, 75, 99, 88, 93, 99], ()),
        ([3, 5, 1000, 4, 8, 1000], ()),
    ],
)
def test_stand_ins_are_plain_repeated_and_far(read, values, stand_ins):
    text = "v\n" + "\n".join(map(str, values))
    [column] = read(text).columns
    assert column.stand_ins == stand_ins
    assert np.isnan(column.numbers).tolist() == [value in stand_ins for value in values]
    assert read(text, stand_ins=False).columns[0].numbers.tolist() == values


def test_every_choice_can_be_overruled(read):
    text = "1:2\n10:20\nŁódź:1.250\nKraków:0\nGdańsk:refused\nOpole:3.000\n".encode("cp1250")
    table = read(
        text,
        separator=":",
        encoding="cp1250",
        skip_rows=1,
        header_rows=1,
        decimal=",",
        missing=("0", "refused"),
    )
    assert (table.names, table.cells([0]), table.notes) == (("10", "20"), [("Łódź", "1.250")], ())
    np.testing.assert_array_equal(table.columns[1].numbers, [1250, np.nan, np.nan, 3000])
    assert read(CLEAN, header_rows=0).row_count == 7


@pytest.mark.parametrize(
    ("content", "reading", "cause"),
    [
        ("", {}, "empty"),
        ("\n\n \n", {}, "no rows"),
        ("a,b\n", {}, "no rows"),
        (CLEAN, {"skip_rows": 50}, "no rows"),
        (CLEAN.replace("Lee", '"Lee'), {}, "quote in row 3"),
        (CLEAN + '"Cut', {}, "quote in row 8"),
        (CLEAN.replace("Lee", '"Lee').replace("Wei", '"Wei"'), {}, "quote in row 3"),
        (CLEAN.replace("Lee", "Lee, Jo"), {}, "row 3 has 4 cells"),
        (CLEAN.replace("1250", "1,250"), {}, "row 3 has 4 cells"),
        (np.random.default_rng(0).bytes(3000), {}, "not text"),
        ("<!DOCTYPE html>\n<p>Sign in", {}, "web page"),
        (gzip.compress(CLEAN.encode())[:-20], {}, "damaged"),
        (CLEAN, {"encoding": "klingon"}, "no known encoding"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not all in utf-8"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(read, content, reading, cause):
    with pytest.raises(InputError, match=f"table.csv.*{cause}"):
        read(content, **reading)


def test_too_many_rows_are_refused_before_parsing(read):
    with pytest.raises(InputError, match="more than 10,000,000 rows"):
        read(b"1\n" * 10_100_000)


@pytest.mark.parametrize("separator", ", ")
def test_too_many_cells_are_refused_before_parsing(read, monkeypatch, separator):
    monkeypatch.setattr("kmeans_studio.files.tables.table.MAX_TABLE_CELLS", 100_000)
    with pytest.raises(InputError, match="more than 100,000 cells"):
        read(gzip.compress((separator.join("1" * 100) + "\n").encode() * 9000))


@pytest.mark.parametrize("letter", ["1", "é"])
def test_an_endless_line_is_refused(read, letter):
    with pytest.raises(InputError, match="a line is over 16,000,000 bytes"):
        read(gzip.compress(letter.encode() * 17_000_000, 1))


def test_too_many_columns_are_refused(read):
    with pytest.raises(InputError, match="more than 100,000 columns"):
        read("1," * 200_000)


def test_reading_can_be_cancelled(read):
    def cancel(doing, fraction):
        if doing == "Reading numbers":
            raise progress.Cancelled

    with progress.listening(cancel), pytest.raises(progress.Cancelled):
        read(CLEAN)


def test_pasted_cells_are_saved_as_a_file_that_reads_the_same(tmp_path):
    pasted = table_from_text(lines("\t", german))
    (tmp_path / "cells.tsv").write_bytes(pasted_bytes(pasted))
    for table in (pasted, read_table(tmp_path / "cells.tsv")):
        assert table.cells([0]) == [("Muñoz", "34", "52.000,5")]
        np.testing.assert_array_equal(numbers(table), NUMBERS)


@given(
    st.lists(st.tuples(st.text("ab ,;\t\"'\n|é", max_size=6), st.floats(-1e6, 1e6)), min_size=4),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_reads_back(rows, separator):
    rows = [(f"k{word}k", value + 0.1234, at * 7 % 5) for at, (word, value) in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("word", "u", "v"), *rows])
    table = table_from_text(text.getvalue())
    assert table.cells(range(len(rows))) == [tuple(map(str, row)) for row in rows]
    assert table.columns[1].numbers.tolist() == [row[1] for row in rows]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("CHF 1’200.–", 1200),
        ("200,- €", 200),
        ("12,50-", -12.5),
        ("1.200,50 TL", 1200.5),
        ("\u200e-20.5\u200f ₪", -20.5),
        ("١٢٫٥", 12.5),
    ],
)
def test_numbers_as_other_locales_write_them(read, cell, value):
    assert read("name\tv\n" + f"a\t{cell}\n" * 3).columns[1].numbers.tolist() == [value] * 3


def test_wavelengths_name_the_columns_of_spectra(read):
    readings = np.random.default_rng(0).random((8, 4)).round(3)
    table = read("400.5,410.2,420,430.1\n" + "\n".join(",".join(map(str, r)) for r in readings))
    assert (table.names, table.row_count) == (("400.5", "410.2", "420", "430.1"), 8)
