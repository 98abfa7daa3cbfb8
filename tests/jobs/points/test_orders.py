"""Order lines to customers, against pandas."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import read_table, table_from_text
from kmeans_studio.jobs.points.prepare.derivation import RFM, Derivation, Orders
from kmeans_studio.jobs.points.prepare.derive import (
    derivation_of,
    derive,
    open_table,
    period_warning,
    replay,
)
from kmeans_studio.jobs.points.prepare.order_columns import guess_orders
from kmeans_studio.jobs.points.settings import Settings

ORDERS = Orders("Customer ID", "Date", ("Quantity", "Price"), "Invoice")
OPTIONS = ("--per", "Customer ID", "--date", "Date", "--amount", "Quantity*Price")
SHORT, LONG = 600, 30_000


def make_lines(count, days=300, start="2025-01-01"):
    random = np.random.default_rng(count)
    invoice = np.sort(random.integers(0, count // 3, count))
    owners = np.array([f"{at:05}" for at in range(count // 20)] + [None] * 3)
    return pd.DataFrame(
        {
            "Invoice": [f"{'' if at % 17 else 'C'}{at}" for at in invoice],
            "Customer ID": random.choice(owners, count // 3)[invoice],
            "Date": pd.Timestamp(start) + pd.to_timedelta(invoice * 3 * days * 1440 // count, "m"),
            "Quantity": random.integers(1, 9, count) * np.where(invoice % 17, 1, -1),
            "Price": random.gamma(2, 300, count).round(2),
            "Channel": random.choice(["web", "shop, outlet", "app"], count),
        }
    )


def by_pandas(lines, orders=ORDERS, as_of=None):
    lines = lines.dropna(subset=orders.customer)
    lines = lines.assign(
        day=lines[orders.date].dt.normalize(), v=lines[[*orders.amount]].prod(axis=1)
    )
    as_of = pd.Timestamp(as_of or lines.day.max() + pd.Timedelta(days=1))
    groups = lines[lines.day <= as_of].groupby(orders.customer)
    frequency = groups[orders.order].nunique() if orders.order else groups.size()
    return pd.concat(
        [(as_of - groups.day.max()).dt.days, frequency, groups.v.sum()], axis=1, keys=RFM
    )


def customers(path, orders=ORDERS, as_of=None, **reading):
    settings = Settings(ReadOptions(**reading), derivation=Derivation(orders, as_of))
    return derive(open_table(path, settings), settings)


def assert_same(table, expected):
    assert [row[0] for row in table.cells(range(table.row_count), [0])] == [
        *map(str, expected.index)
    ]
    found = np.column_stack([column.numbers for column in table.columns[1:]])
    np.testing.assert_allclose(found, expected.to_numpy(float), atol=1e-7)


@pytest.mark.parametrize("count", [SHORT, LONG])
@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M", "encoding": "utf-8-sig"},
        {"date_format": "%m/%d/%Y %I:%M %p", "na_rep": "NA", "lineterminator": "\r\n"},
        {"date_format": "%Y-%m-%dT%H:%M:%S-08:00"},
        {"date_format": "%d %b %Y", "float_format": "£{:,.2f}".format, "encoding": "cp1252"},
        {"sep": "\t", "date_format": "%d/%m/%Y", "compression": "gzip"},
    ],
)
def test_a_plain_file_matches_pandas_and_a_long_one_is_not_read_whole(tmp_path, count, saved):
    lines = make_lines(count)
    lines.to_csv(tmp_path / "o[1]'.csv", index=False, **saved)
    table = customers(tmp_path / "o[1]'.csv")
    assert_same(table, by_pandas(lines))
    assert table.as_read.whole == (count == SHORT)
    unnamed = lines["Customer ID"].isna().sum()
    assert any("no Customer ID" in note and f"{unnamed} lines" in note for note in table.notes)


@pytest.mark.parametrize(
    ("spoil", "loaded"),
    [
        (lambda text: text + "Total,Total,,5,9,\n", True),
        (lambda text: 'sep=,\n"Orders\nof 2025"\n\n' + text, False),
        (lambda text: text.replace(",app\n", ",app,,\r\n\n,,,,,\n").rstrip(), False),
        (lambda text: text[:-2000] + text[-2000:].replace(",00", ", 00"), False),
        (lambda text: text[:-2000] + text[-2000:].replace(",web", " €,web"), False),
        (lambda text: text.replace("shop, outlet", 'a\n""b"",\nc'), False),
        (lambda text: text.replace("web", '12" web'), False),
        (lambda text: text.replace(",web\n", "\n"), False),
    ],
)
def test_a_long_file_with_oddities_gives_the_same(tmp_path, monkeypatch, spoil, loaded):
    monkeypatch.setattr("kmeans_studio.jobs.points.prepare.long_file._BLOCK", 50_000)
    lines = make_lines(LONG)
    (tmp_path / "o.csv").write_bytes(spoil(lines.to_csv(index=False)).encode())
    table = customers(tmp_path / "o.csv")
    assert_same(table, by_pandas(lines))
    assert table.as_read.whole == loaded


@pytest.mark.parametrize(
    ("last", "cause"),
    [('1,"00001\n', "never closed"), ("1,00001,2025-01-01,1,1,200.5,web", "7 cells")],
)
def test_a_long_file_with_a_broken_line_is_refused(tmp_path, last, cause):
    (tmp_path / "o.csv").write_text(make_lines(LONG).to_csv(index=False) + last)
    with pytest.raises(InputError, match=cause):
        customers(tmp_path / "o.csv")


def test_too_many_lines_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("kmeans_studio.jobs.points.prepare.long_file.MAX_ORDER_LINES", 25_000)
    make_lines(LONG).to_csv(tmp_path / "o.csv", index=False)
    with pytest.raises(InputError, match=r"o\.csv.*more than 25,000 lines"):
        customers(tmp_path / "o.csv")


@pytest.mark.parametrize("count", [SHORT, LONG])
@pytest.mark.parametrize("as_of", [date(2026, 3, 1), date(2025, 6, 15)])
def test_a_reference_date_and_lines_for_orders(tmp_path, count, as_of):
    lines, orders = make_lines(count), replace(ORDERS, order=None, amount=("Price",))
    lines.to_csv(tmp_path / "o.csv", index=False)
    assert_same(customers(tmp_path / "o.csv", orders, as_of), by_pandas(lines, orders, as_of))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_typed_files(tmp_path, suffix):
    lines, path = make_lines(SHORT), tmp_path / f"o.{suffix}"
    (lines.to_excel if suffix == "xlsx" else lines.to_parquet)(path, index=False)
    assert guess_orders(read_table(path)) == ORDERS
    assert_same(customers(path), by_pandas(lines))


@pytest.mark.parametrize("count", [SHORT, LONG])
def test_other_columns_are_added_up(tmp_path, count):
    lines = make_lines(count).rename(columns={"Channel": 'a"); DROP {0}'})
    text = lines.columns[-1]
    lines.to_csv(tmp_path / "o.csv", index=False)
    extras = (("Quantity", "sum"), ("Price", "mean"), (text, "count"), (text, "distinct"))
    table = customers(tmp_path / "o.csv", replace(ORDERS, extras=(*extras, (text, "commonest"))))
    assert table.as_read.whole == (count == SHORT)
    groups = lines.groupby("Customer ID")
    for column, (name, how) in zip(table.columns[4:], extras, strict=False):
        np.testing.assert_allclose(
            column.numbers, groups[name].agg(how.replace("distinct", "nunique"))
        )
    codes, levels = table.categories(8)
    assert [levels[code] for code in codes] == groups[text].agg(
        lambda each: each.mode()[0]
    ).tolist()


@pytest.mark.parametrize("count", [SHORT, LONG])
def test_day_and_month_are_never_swapped_in_silence(tmp_path, count):
    lines, path = make_lines(count, days=11, start="2025-03-01"), tmp_path / "o.csv"
    lines.to_csv(path, index=False, date_format="%d/%m/%Y")
    with pytest.raises(InputError, match="“01/03/2025” may have its day or its month first"):
        customers(path)
    assert_same(customers(path, day_first=True), by_pandas(lines))


def test_the_next_file_takes_its_own_date_and_the_saved_order_of_day_and_month(tmp_path):
    then, now = make_lines(SHORT), make_lines(SHORT, days=11, start="2026-02-01")
    for name, lines in (("then.csv", then), ("now.csv", now)):
        lines.to_csv(tmp_path / name, index=False, date_format="%d/%m/%Y")
    saved = derivation_of(customers(tmp_path / "then.csv", as_of=date(2025, 12, 1)))
    same = replay(tmp_path / "then.csv", saved, ReadOptions(), RFM)
    assert_same(same, by_pandas(then, as_of="2025-12-01"))
    later = replay(tmp_path / "now.csv", saved, ReadOptions(), RFM)
    assert_same(later, by_pandas(now))
    assert [len(period_warning(saved, derivation_of(each))) for each in (same, later)] == [0, 1]
    told = replay(tmp_path / "now.csv", saved, ReadOptions(), RFM, date(2026, 4, 1))
    assert_same(told, by_pandas(now, as_of="2026-04-01"))


def test_the_command_writes_customers_in_the_sources_dialect(tmp_path, cli):
    lines, source, target = make_lines(SHORT), tmp_path / "o.csv", tmp_path / "out.csv"
    lines.to_csv(source, index=False, sep=";", decimal=",")
    done = cli("cluster", source, *OPTIONS, "--order", "invoice", "-o", target, "--json")
    assert json.loads(done.stdout)["columns"] == [*RFM]
    written = pd.read_csv(target, sep=";", decimal=",", dtype={"Customer ID": str}, index_col=0)
    assert set(written.pop("cluster")) == {1, 2, 3}
    pd.testing.assert_frame_equal(written, by_pandas(lines), check_dtype=False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--per", "Client"), "no column “Client”"),
        (("--per", "Customer ID", "--amount", "Channel"), "Channel holds text"),
        (("--per", "Customer ID", "--date", "Channel"), "a date in Channel"),
        (("--per", "Customer ID", "--as-of", "2020-01-01"), "first order is of 2025-01-01"),
        (("--date", "Date"), "go with --per"),
    ],
)
def test_wrong_choices_are_named(tmp_path, cli, options, cause):
    make_lines(SHORT).to_csv(tmp_path / "o.csv", index=False)
    done = cli("cluster", tmp_path / "o.csv", *options)
    assert done.exit_code
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("header", "guess"),
    [
        ("email,order_date,tax_amount,total", Orders("email", "order_date", ("total",))),
        ("KundenNr,Datum,Menge,Preis", Orders("KundenNr", "Datum", ("Menge", "Preis"))),
        ("Kunde,Datum,Stück,Einzelpreis", Orders("Kunde", "Datum", ("Stück", "Einzelpreis"))),
        ("Kunde,Datum,Menge,Gesamtpreis", Orders("Kunde", "Datum", ("Gesamtpreis",))),
        ("product_id,date,quantity,price", None),
    ],
)
def test_columns_are_guessed_where_an_identifier_repeats(header, guess):
    def table(owners):
        rows = (f"u{at % owners},2025-01-{at + 1:02},{at % 4},{at}.5" for at in range(24))
        return table_from_text("\n".join([header, *rows]))

    assert (guess_orders(table(7)), guess_orders(table(24))) == (guess, None)


def test_the_retail_file(data):
    path = data / "tables" / "business" / "online_retail.csv.gz"
    orders = guess_orders(read_table(path, whole=False))
    assert orders == Orders("CustomerID", "InvoiceDate", ("Quantity", "UnitPrice"), "InvoiceNo")
    lines = pd.read_csv(path, parse_dates=["InvoiceDate"], dtype={"CustomerID": "Int64"})
    table = customers(path, orders)
    assert_same(table, by_pandas(lines, orders))
    assert "135,080 lines" in table.notes[1]
