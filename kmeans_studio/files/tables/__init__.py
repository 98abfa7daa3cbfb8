"""Tables: delimited text, spreadsheets and Parquet."""

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")
SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (
    *TEXT_SUFFIXES,
    *(f"{suffix}.gz" for suffix in TEXT_SUFFIXES),
    *SHEET_SUFFIXES,
    ".parquet",
    ".pq",
)
ARRAY_SUFFIXES = (".mat", ".npy")
"""`read_table` opens these too, but one may hold a picture instead."""
