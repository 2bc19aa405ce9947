"""How much input is read. Each limit is far above the national record of some 50,000 samples."""

from dataclasses import dataclass

from hab_ray.errors import DataError

FILE_BYTES = 100_000_000
COLUMNS = 500
LINE_LENGTH = 20_000
STATIONS = 10_000
SPAN_YEARS = 100
STATION_WEEKS = 2_000_000


@dataclass(frozen=True)
class Room:
    """The limits that a caller may lower: the rows of all input, and a file's cells and bytes."""

    rows: int = 2_000_000
    cells: int = 20_000_000
    unpacked_bytes: int = 300_000_000

    def refuse_large_table(self, rows: int, columns: int, where: str) -> None:
        refuse_above(self.rows, rows, "rows", where)
        refuse_above(COLUMNS, columns, "columns", where)
        refuse_above(self.cells, rows * columns, "cells", where)


FULL_ROOM = Room()


def refuse_above(limit: int, amount: float, what: str, where: str) -> None:
    if amount > limit:
        raise DataError(f"{where}: too large: more than the limit of {limit:,} {what}")
