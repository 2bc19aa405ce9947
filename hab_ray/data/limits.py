"""How much input is read. Each limit is far above the national record of some 50,000 samples."""

from hab_ray.errors import DataError

FILE_BYTES = 100_000_000
UNPACKED_BYTES = 300_000_000
ROWS = 2_000_000
COLUMNS = 500
LINE_LENGTH = 20_000
CELLS = 20_000_000
STATIONS = 10_000
SPAN_YEARS = 100
STATION_WEEKS = 2_000_000


def refuse_above(limit: int, amount: float, what: str, where: str) -> None:
    if amount > limit:
        raise DataError(f"{where}: too large: more than the limit of {limit:,} {what}")


def refuse_large_table(rows: int, columns: int, where: str) -> None:
    refuse_above(ROWS, rows, "rows", where)
    refuse_above(COLUMNS, columns, "columns", where)
    refuse_above(CELLS, rows * columns, "cells", where)
