"""A year of a small shop's order lines, with four kinds of customer to find."""

import numpy as np

_PRICES = {
    "Tea": 4.5,
    "Coffee": 7.9,
    "Mug": 9.5,
    "Filter papers": 2.8,
    "Teapot": 24.0,
    "Grinder": 38.0,
    "Gift box": 29.5,
}
# How many customers, their mean number of orders, their first and last day, their basket's size.
_KINDS = (
    (110, 16.0, 0, 365, 3.0),
    (260, 5.0, 0, 365, 1.2),
    (190, 1.4, 320, 365, 0.6),
    (240, 1.8, 0, 170, 0.6),
)
_NEW_YEAR = np.datetime64("2026-01-01")


def order_lines() -> str:
    """As CSV, with returns and a few sales to guests, as real orders have."""
    random = np.random.default_rng(0)
    numbers = iter(random.permutation(sum(kind[0] for kind in _KINDS)) + 10_001)
    orders = [
        (int(day), f"C{number}", basket, channel)
        for count, often, first, last, basket in _KINDS
        for channel, number in zip(random.choice(["web", "shop"], count), numbers, strict=False)
        for day in random.integers(first, last, 1 + random.poisson(often - 1))
    ]
    orders += [(int(day), "", 0.6, "shop") for day in random.integers(0, 365, 60)]
    products, lines = list(_PRICES), ["Order,Date,Customer,Channel,Product,Quantity,Price"]
    for order, (day, customer, basket, channel) in enumerate(sorted(orders), 50_001):
        start = f"{order},{_NEW_YEAR + day},{customer},{channel}"
        for at in random.permutation(len(products))[: 1 + random.poisson(basket)]:
            product, quantity = products[at], 1 + random.poisson(basket / 2)
            lines.append(f"{start},{product},{quantity},{_PRICES[product]:.2f}")
            if random.random() < 0.006 * basket:
                lines.append(f"{start},{product},-1,{_PRICES[product]:.2f}")
    return "\n".join(lines) + "\n"
