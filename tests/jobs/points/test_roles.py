import numpy as np
import pytest

from kmeans_studio.files.tables.read import read_table, table_from_text
from kmeans_studio.jobs.points.prepare.roles import Role, column_roles
from kmeans_studio.jobs.points.settings import Settings

RANDOM = np.random.default_rng(0)
ROWS = 60


def whole(low, high):
    return RANDOM.integers(low, high + 1, ROWS)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("CustomerID", whole(100, 9999), Role.IDENTIFIER),
        ("역ID", whole(100, 9999), Role.IDENTIFIER),
        ("Invoice No.", whole(10_000, 99_999), Role.IDENTIFIER),
        ("zip", whole(10_000, 99_999), Role.IDENTIFIER),
        ("anything", np.arange(ROWS) + 7, Role.IDENTIFIER),
        ("article", [f"{at:05}" for at in whole(1, 900)], Role.IDENTIFIER),
        ("CLIENTNUM", whole(7 * 10**8, 8 * 10**8), Role.IDENTIFIER),
        ("cust_num", whole(100, 9999), Role.IDENTIFIER),
        ("Kundennr", whole(100, 9999), Role.IDENTIFIER),
        ("N° client", whole(100, 9999), Role.IDENTIFIER),
        ("Order #", whole(1000, 9999), Role.IDENTIFIER),
        ("Código postal", whole(10_000, 52_000), Role.IDENTIFIER),
        ("Account", whole(100_000, 999_999), Role.IDENTIFIER),
        ("PAN", whole(4 * 10**15, 5 * 10**15), Role.IDENTIFIER),
        ("Mobile", whole(0, 900), Role.MEASURE),
        ("minutes on phone", whole(0, 900), Role.MEASURE),
        ("lines of code", whole(10, 9000), Role.MEASURE),
        ("Distance to store", whole(0, 12), Role.MEASURE),
        ("Dependents", whole(0, 2), Role.MEASURE),
        ("spend last year", whole(11_000, 50_000), Role.MEASURE),
        ("balance_end", whole(11_000, 50_000), Role.MEASURE),
        ("Calories/day", whole(1810, 2090), Role.MEASURE),
        ("type of customer", whole(1, 6), Role.CODE),
        ("Year_Birth", whole(1940, 2000), Role.DATE),
        ("Année", whole(2001, 2020), Role.DATE),
        ("Month", whole(1, 12), Role.DATE),
        ("paid", whole(100, 9999), Role.MEASURE),
        ("price index", whole(90, 140), Role.MEASURE),
        ("Number of children", whole(0, 2), Role.MEASURE),
        ("satisfaction", whole(1, 5), Role.MEASURE),
        ("response time", whole(12_000, 50_000), Role.MEASURE),
        ("spend per year", whole(12_000, 50_000), Role.MEASURE),
        ("Channel", whole(1, 2), Role.CODE),
        ("region", whole(1, 9), Role.CODE),
        ("year", whole(2007, 2019), Role.DATE),
        ("joined", whole(43_000, 45_000), Role.DATE),
        ("order_date", 20240100 + whole(1, 28), Role.DATE),
        ("when", [f"{day}/01/2024" for day in whole(1, 28)], Role.DATE),
        ("colour", RANDOM.choice(["red", "blue"], ROWS), Role.CATEGORY),
        ("remark", [f"about {at}" for at in range(ROWS)], Role.TEXT),
        ("version", [4] * ROWS, Role.CONSTANT),
        ("bonus", [1.5, 2.5, *[""] * (ROWS - 2)], Role.EMPTY),
        ("cluster_2", whole(1, 6), Role.CLUSTER),
    ],
)
def test_only_measurements_start_ticked(name, cells, role):
    lines = [f"{value:.4f}\t{cell}" for value, cell in zip(RANDOM.random(ROWS), cells, strict=True)]
    first, found = column_roles(
        table_from_text("\n".join([f"v\t{name}", *lines])), Settings(raw=True)
    )
    assert first.ticked
    assert (found.role, found.ticked) == (role, role is Role.MEASURE)
    assert bool(found.reason) != found.ticked


def test_a_table_of_nothing_but_codes_is_clustered_on_them():
    text = "a,b\n" + "\n".join(f"{a},{b}" for a, b in zip(whole(0, 1), whole(0, 1), strict=True))
    assert [
        r.ticked and not r.one_hot for r in column_roles(table_from_text(text), Settings())
    ] == [True, True]


@pytest.mark.parametrize(
    ("name", "unticked"),
    [
        ("clean/Mall_Customers.csv", {"CustomerID", "Genre"}),
        ("clean/Wholesale-customers-data.csv", {"Customer ID", "Channel", "Region"}),
        ("clean/penguins.csv", {"species", "island", "sex", "year"}),
        ("messy/AirQualityUCI.csv", {"Date", "Time", "NMHC(GT)"}),
        ("messy/subwayfee.csv", {"사용월", "호선명", "역ID", "지하철역"}),
    ],
)
def test_real_tables(data, name, unticked):
    roles = column_roles(read_table(data / "tables" / name), Settings())
    assert {role.name for role in roles if not role.ticked} == unticked
