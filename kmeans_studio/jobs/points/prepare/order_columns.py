"""Which columns of order lines hold the customer, the date, the order and the amount."""

import re
from collections.abc import Sequence

from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.jobs.points.prepare.dates import holds_dates, is_birth
from kmeans_studio.jobs.points.prepare.derivation import Orders
from kmeans_studio.jobs.points.prepare.lookup import find_columns, require_columns
from kmeans_studio.jobs.points.prepare.vocabulary import IDENTIFIER, words_of

WIDEST = 300
_KEY = r" ?(unique )?(id|no|nr|num|number|nummer|code|key|ref|reference)"
_WHO = r"(cust|customer|client|cliente|kunden?|user|member|buyer|shopper|account|donor|guest|card)"
_DEAL = (
    r"(invoice|order|transaction|trans|txn|receipt|purchase|sales?|bill|basket|ticket|booking"
    r"|bestell|auftrags?|rechnungs?|beleg|commande|facture|pedido|factura)"
)
# Each list of patterns is in order of preference.
_CUSTOMER = (f"(.* )?{_WHO}{_KEY}|(id|no|code) {_WHO}", f"{_WHO}( ?name)?|(.* )?e ?mail( address)?")
_ORDER = (f"(.* )?{_DEAL}{_KEY}|(id|no|code) {_DEAL}", f"{_DEAL}|bestellung|auftrag")
_DATE = (f"{_DEAL}.*", "(?!.*(ship|deliver|due|sign|join|regist)).*", ".*")
_TOTAL = (
    r"(?!.*(tax|vat|discount|ship|freight|unit|qty|quantity|item count|menge|mwst))"
    r".*(total|amount|revenue|sales|turnover|value|spend|spent|paid"
    r"|umsatz|betrag|gesamt|summe|montant|importe).*",
)
_QUANTITY = (
    r"(.* )?(quantity|qty|units|pcs|pieces|menge|anzahl|stuck(zahl)?|stk|quantite|cantidad)( .*)?",
)
_PRICE = (r".*(price|preis|prix|precio).*", r".*(cost|rate).*")
_NOBODY = re.compile(rf".*({_DEAL}|product|item|sku|stock|article|artikel|zip|post|row|line).*")


def guess_orders(table: Table) -> Orders | None:
    """If the table looks like order lines. It goes by names and samples, and so is instant."""
    if len(table.columns) > WIDEST:
        return None
    customer, day, amount, order = _customer(table), _date(table), _amount(table), _order(table)
    if not (customer and day and amount and (order or _repeats(table, customer))):
        return None
    return Orders(customer.name, day.name, amount, order.name if order else None)


def choose_orders(
    table: Table, per: str, date: str | None, amount: str | None, order: str | None
) -> Orders:
    """From typed names, where the amount may be A*B. A date or amount not given is guessed."""
    factors = [amount] if amount else []
    if amount and find_columns(table, (amount,)) == [None]:
        factors = [part.strip() for part in amount.split("*")]
    amounts, guess = factors or _amount(table), _date(table)
    day = date or (guess.name if guess else None)
    if not day or not amounts:
        lacking = "amount" if day else "date"
        raise InputError(f"No column of {table.origin.name} is plainly the {lacking}. Name it.")

    def spelled(*names: str) -> tuple[str, ...]:
        return tuple(table.names[at] for at in require_columns(table, names))

    customer, day = spelled(per, day)
    return Orders(customer, day, spelled(*amounts), spelled(order)[0] if order else None)


def _best(columns: Sequence[Column], patterns: Sequence[str]) -> Column | None:
    words = [words_of(column.name) for column in columns]
    return next(
        (c for p in patterns for c, w in zip(columns, words, strict=True) if re.fullmatch(p, w)),
        None,
    )


def _customer(table: Table) -> Column | None:
    others = (
        column
        for column in table.columns
        if IDENTIFIER.fullmatch(words := words_of(column.name)) and not _NOBODY.fullmatch(words)
    )
    named = _best(table.columns, _CUSTOMER)
    return named or next((column for column in others if _repeats(table, column)), None)


def _order(table: Table) -> Column | None:
    whole = [c for c in table.columns if c.kind != "date" and not _has_fractions(c)]
    return _best(whole, _ORDER)


def _date(table: Table) -> Column | None:
    return _best([c for c in table.columns if holds_dates(c) and not is_birth(c)], _DATE)


def _amount(table: Table) -> tuple[str, ...]:
    numeric = [c for c in table.columns if c.numbers is not None]
    numeric = [c for c in numeric if not IDENTIFIER.fullmatch(words_of(c.name))]
    quantity, price = _best(numeric, _QUANTITY), _best(numeric, _PRICE)
    total = _best(numeric, _TOTAL)
    fractional = next(filter(_has_fractions, numeric), None)
    found = [quantity, price] if price and not total else [total or fractional]
    return tuple(column.name for column in found if column)


def _has_fractions(column: Column) -> bool:
    return column.numbers is not None and bool((column.numbers[:200] % 1 > 0).any())


def _repeats(table: Table, column: Column) -> bool:
    """Whether a value has 1.2 lines or more on average, judging by the pairs in the sample."""
    size = len(column.sample)
    return 2 * table.row_count * (size - len(set(column.sample))) > 0.2 * size**2
