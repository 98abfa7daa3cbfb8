"""Ten million order lines to labelled customers, as whole processes and in the window.

`python -m benchmarks.orders [lines] [window]`
"""

import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks.measure import print_table, whole_process

OPTIONS = (
    *("--per", "CustomerID", "--date", "InvoiceDate", "--order", "InvoiceNo"),
    *("--amount", "Quantity*UnitPrice", "-k", "4"),
)

PEER = """
import sys
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

lines = pd.read_csv(sys.argv[1], parse_dates=["InvoiceDate"])
lines["amount"] = lines.Quantity * lines.UnitPrice
rfm = lines.groupby("CustomerID").agg(
    recency=("InvoiceDate", "max"), frequency=("InvoiceNo", "nunique"), monetary=("amount", "sum")
)
days = rfm.recency.dt.normalize()
rfm["recency"] = (days.max() - days).dt.days + 1
scaled = StandardScaler().fit_transform(np.sign(rfm) * np.log1p(rfm.abs()))
rfm["cluster"] = KMeans(4, random_state=0).fit_predict(scaled) + 1
rfm.to_csv(sys.argv[2])
"""

# The columns of the UCI Online Retail file: five lines an order, and fifty a customer.
LINES = """
SELECT if(hash(o, 3) % 50 = 0, 'C', '') || (500000 + o) AS InvoiceNo,
    20000 + hash(i) % 4000 AS StockCode,
    'HANGING HEART LANTERN ' || hash(i) % 4000 AS Description,
    if(hash(o, 3) % 50 = 0, -1, 1) * (1 + hash(i, 1) % 12)::INT AS Quantity,
    TIMESTAMP '2025-01-01' + to_minutes((o * 5 * 525600 / $n)::INT) AS InvoiceDate,
    (50 + hash(i) % 2000) / 100 AS UnitPrice,
    if(hash(o, 7) % 10 > 0, 10000 + (pow(hash(o) % 1000000 / 1e6, 2) * $n / 50)::INT, NULL)
        AS CustomerID,
    'United Kingdom' AS Country
FROM (SELECT range AS i, range // 5 AS o FROM range($n))
"""


def compare(source, folder):
    ours, theirs = folder / "ours.csv", folder / "theirs.csv"
    command = [sys.executable, "-m", "kmeans_studio", "cluster", source, *OPTIONS]
    runs = [
        (
            whole_process([*command, "-o", ours, "--force"]),
            whole_process([sys.executable, "-c", PEER, source, theirs]),
        )
        for _ in range(2)
    ]
    (seconds, megabytes), (peer_seconds, peer_megabytes) = map(min, zip(*runs, strict=True))
    found, expected = (pd.read_csv(path).drop(columns="cluster") for path in (ours, theirs))
    np.testing.assert_allclose(found, expected, atol=1e-6)
    print_table(
        (f"to {len(found):,} customers", "k-means Studio", "pandas and scikit-learn", "target"),
        [
            ("time", f"{seconds:.1f} s", f"{peer_seconds:.1f} s", "3x"),
            ("ratio", f"{peer_seconds / seconds:.1f}x", "", ""),
            ("peak memory", f"{megabytes:.0f} MB", f"{peer_megabytes:.0f} MB", "under 2,000 MB"),
        ],
    )


def in_the_window(source, folder):
    import resource

    from benchmarks.driver import Bench

    bench = Bench(folder)
    rows = [bench.open("open", source)]
    if (group := bench.panel("Orders").group).isVisible():
        rows.append(bench.watch("one row for each customer", group.click))
    rows += [
        bench.watch("run", bench.document.player.play),
        bench.export("export"),
    ]
    print_table(("in the window", "time", "longest stall"), rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 977:.0f} MB")
    bench.window.close()


def main():
    lines = next((int(word) for word in sys.argv[1:] if word.isdigit()), 10_000_000)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "orders.csv")
        duckdb.sql(LINES, params={"n": lines}).write_csv(str(source))
        (in_the_window if "window" in sys.argv else compare)(source, Path(folder))


if __name__ == "__main__":
    main()
