"""Rows that would be merged as one station's, though their counts show them to be of two places."""

from itertools import chain, combinations

import numpy as np
import pandas as pd

from hab_ray.data.merging import Placed
from hab_ray.data.panel import week_numbers
from hab_ray.data.places import SITE, river_named
from hab_ray.data.stations import BUILT_IN, name_key
from hab_ray.data.table import Label, Table
from hab_ray.errors import DataError

# Fewer samples than this that disagree may be slips of the pen.
FEWEST_SAMPLES = 4

Samples = set[tuple[object, float]]


def refuse_rivals(parts: list[Placed]) -> None:
    parts = [part.take(~np.isnan(part.values["cells"])) for part in parts if "cells" in part.values]
    _refuse_unlabelled([part.table for part in parts if SITE in part.places])
    for field in ("river", "name"):
        _refuse_shared_codes([part for part in parts if not part.table.is_panel], field)


def _refuse_unlabelled(tables: list[Table]) -> None:
    """Tables that name no station are one site's, unless they tell two stories of one period."""
    for first, second in combinations(tables, 2):
        ours, theirs = _in_shared_period(first, second)
        fewer = min(len(ours), len(theirs))
        if fewer >= FEWEST_SAMPLES and len(ours & theirs) < 0.6 * fewer:
            names = " and ".join(sorted([first.where, second.where]))
            raise DataError(
                f"{names} name no station, and give different counts for the same period. "
                "Add a station column to each"
            )


def _refuse_shared_codes(parts: list[Placed], field: str) -> None:
    """Two lakes may each have a site called "Dam". A new spelling gives no week a second count."""
    keys = [[_key(label, field) for label in part.table.labels] for part in parts]
    pairs = set(zip(chain(*(part.places for part in parts)), chain(*keys), strict=True))
    codes = [code for code, key in pairs if key and code not in BUILT_IN]
    if len(set(codes)) == len(codes):
        return
    rows = pd.concat(
        pd.DataFrame(
            {
                "code": part.row_places(),
                "key": np.array(own, object)[part.table.label_of],
                "week": week_numbers(part.table.dates),
                "cells": part.values["cells"],
                "file": part.table.where,
                "row": part.table.rows,
            }
        )
        for part, own in zip(parts, keys, strict=True)
    )
    rows = rows[(rows["key"] != "") & ~rows["code"].isin(BUILT_IN)]
    weekly = rows.sort_values("cells").drop_duplicates(["code", "week", "key"])
    distinct = weekly.drop_duplicates(["code", "week", "cells"]).sort_values(["week", "key"])
    second = distinct[distinct.duplicated(["code", "week"])]
    second = second[second.groupby("code")["week"].transform("nunique") >= FEWEST_SAMPLES]
    if len(second):
        other = second.iloc[0]
        one = distinct.merge(second[["code", "week"]].head(1)).iloc[0]
        raise DataError(
            f"{other['file']}, row {other['row']}: the station {other['code']!r} has another "
            f"{field} and another count than in {one['file']}, row {one['row']}, of the same week. "
            "Give each place a station of its own; if they are one, map that column to "
            '"ignore" under reading.columns'
        )


def _key(label: Label, field: str) -> str:
    return name_key(river_named(getattr(label, field))) if label.station else ""


def _in_shared_period(*tables: Table) -> list[Samples]:
    start, end = max(t.dates.min() for t in tables), min(t.dates.max() for t in tables)
    return [
        set(zip(table.dates[shared].tolist(), table.samples["cells"][shared], strict=True))
        for table in tables
        for shared in [(table.dates >= start) & (table.dates <= end)]
    ]
