"""Time the reader against pandas.read_csv on a NIER table at 1, 10 and 100 times its size.

python benchmarks/reading.py nakdong_weirs.csv
"""

import argparse
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from hab_ray.config import Settings
from hab_ray.data.overlay import overlay
from hab_ray.data.panel import weekly_panel
from hab_ray.data.reading import read_record

SETTINGS = Settings()


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The fastest of several runs."""
    return min(timeit.repeat(work, "gc.enable()", repeat=repeats, number=1))


def enlarged(table: pd.DataFrame, times: int) -> pd.DataFrame:
    """The table with copies of its stations under new codes."""
    copies = (table.assign(SWMN_CODE=f"C{n}-" + table["SWMN_CODE"]) for n in range(1, times))
    return pd.concat([table, *copies])


def to_panel(path: Path) -> pd.DataFrame:
    return weekly_panel(read_record(path, SETTINGS), SETTINGS.target)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the reader against pandas.read_csv.")
    parser.add_argument("table", type=Path, help="a UTF-8 CSV file with NIER's column names")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10, 100])
    options = parser.parse_args()
    table = pd.read_csv(options.table, dtype=str)

    print("size      rows  read_csv s  to panel s  ratio  µs a row")
    with tempfile.TemporaryDirectory() as folder:
        for size in options.sizes:
            path = Path(folder, "table.csv")
            enlarged(table, size).to_csv(path, index=False)
            rows, repeats = size * len(table), 2 if size > 10 else 5
            plain = seconds(partial(pd.read_csv, path, low_memory=False), repeats)
            ours = seconds(partial(to_panel, path), repeats)
            print(
                f"{size:4} {rows:9,} {plain:11.3f} {ours:11.3f} {ours / plain:6.1f} "
                f"{1e6 * ours / rows:9.1f}"
            )

    record = read_record(options.table, SETTINGS)
    added = record.samples.groupby("station").tail(1)[["station", "date", "cells"]]

    def request() -> pd.DataFrame:
        extra = read_record(added, SETTINGS, partial=True)
        return weekly_panel(overlay(record, extra), SETTINGS.target)

    print(f"{len(added)} samples read, laid over the record, and to panel: ", end="")
    print(f"{1e3 * seconds(request, 20):.1f} ms")


if __name__ == "__main__":
    main()
