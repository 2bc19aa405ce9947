"""Rows that would be merged as one station's, though their counts show them to be of two places."""

from itertools import combinations, pairwise

import numpy as np

from hab_ray.data.merging import Placed
from hab_ray.data.places import SITE, river_named
from hab_ray.data.stations import BUILT_IN, name_key
from hab_ray.data.table import Table
from hab_ray.errors import DataError

# Fewer samples than this that disagree may be slips of the pen.
FEWEST_SAMPLES = 4

Samples = set[tuple[object, float]]


def refuse_rivals(parts: list[Placed]) -> None:
    parts = [part.take(~np.isnan(part.values["cells"])) for part in parts if "cells" in part.values]
    _refuse_unlabelled([part.table for part in parts if SITE in part.places])
    for field in ("river", "name"):
        _refuse_shared_codes(parts, field)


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
    """Two lakes may each have a site called "Dam". One name after another is a renaming."""
    found: dict[str, list[tuple[str, Table, int]]] = {}
    for part in parts:
        for at, (code, label) in enumerate(zip(part.places, part.table.labels, strict=True)):
            if label.station and code not in BUILT_IN and (text := getattr(label, field)):
                found.setdefault(code, []).append((name_key(river_named(text)), part.table, at))
    for code, labels in found.items():
        if len({key for key, _, _ in labels}) == 1:
            continue
        runs = [(key, table.take(table.label_of == at)) for key, table, at in labels]
        runs = [run for run in runs if len(run[1].rows) >= FEWEST_SAMPLES]
        runs.sort(key=lambda run: run[1].dates.min())
        for (key, first), (other_key, second) in pairwise(runs):
            ours, theirs = _in_shared_period(first, second)
            if key != other_key and min(len(ours - theirs), len(theirs - ours)) >= FEWEST_SAMPLES:
                one, other = (getattr(table.labels[0], field) for table in (first, second))
                raise DataError(
                    f"{second.where}, row {second.rows[0]}: the station {code!r} has the {field} "
                    f"{other!r} here, and {one!r} in {first.where}, row {first.rows[0]}, with "
                    "other counts in the same period. Give each place a station of its own; if "
                    'they are one, map that column to "ignore" under reading.columns'
                )


def _in_shared_period(*tables: Table) -> list[Samples]:
    start, end = max(t.dates.min() for t in tables), min(t.dates.max() for t in tables)
    return [
        set(zip(table.dates[shared].tolist(), table.samples["cells"][shared], strict=True))
        for table in tables
        for shared in [(table.dates >= start) & (table.dates <= end)]
    ]
