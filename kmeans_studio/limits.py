"""The stated limits. Input past one is refused before its memory is taken."""

MAX_PIXELS = 200_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 100_000
MAX_SHEET_CELLS = 100_000_000
MAX_K = 10_000
MAX_PALETTE = 256
MAX_SEGMENTS = 255
MAX_SWEEP_K = 200
MAX_SIGMA = 100
MAX_SEED = 2**63 - 1
