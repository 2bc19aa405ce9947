"""Tables that could be read plainly, but whose rows may mean something else."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray.data.columns import Vocabulary, without_unit
from hab_ray.data.grids import Column, Grid, text_of
from hab_ray.data.headers import Header, stacked_name
from hab_ray.data.notes import Note
from hab_ray.data.numbers import is_number
from hab_ray.data.table import Table
from hab_ray.errors import DataError
from hab_ray.units import is_unit, plain, stated_unit

# Repeats of one sample do not differ by a factor of two on average.
UNLIKE = np.log(2)
_OF_TAXA = re.compile(
    "taxon|taxa|species|genus|scientificname|organism|종명|속명|학명|분류군|^[종속]$"
)
_OF_ANALYTES = re.compile("analyte|determinand|parameter|characteristic|항목")
_GENUS = re.compile(
    "microcystis|anabaena|dolichospermum|oscillatoria|planktothrix|aphanizomenon|raphidiopsis",
    re.IGNORECASE,
)
_OF_PLACES = re.compile(
    "((?<!compo)site|station|location|point|waterbody|stelle|지점|위치)(id|identifier|name|code|명)?$"
)


def refuse_second_header(table: Table, grid: Grid, header: Header, vocabulary: Vocabulary) -> None:
    """A table pasted under another may have its columns in another order, or other units."""

    def said(cell: str) -> tuple[str | None, str]:
        unit = stated_unit(cell)
        return vocabulary.meaning(cell), plain(unit) if is_unit(unit) else ""

    dated = ~np.isnat(table.dates)
    between = table.rows[~dated & (table.rows < table.rows[dated].max(initial=0))] - 1
    names = grid.columns[header.positions["date"]].take(between)
    is_date = [isinstance(c, str) and vocabulary.meaning(c) == "date" for c in names.distinct]
    for row in between[names.spread(is_date, bool)]:
        end = min(row + header.first_data_row - header.row, len(grid.widths))
        second = (
            stacked_name(cells, vocabulary)
            for cells in zip(*map(grid.row, range(row, end)), strict=True)
        )
        for cell, first in zip(second, header.names, strict=True):
            if vocabulary.meaning(cell) and said(cell) != said(first):
                raise DataError(
                    f"{table.where}, row {row + 1}: this second header has {cell!r} where the "
                    f"first has {first!r}. Put each table in a file or sheet of its own"
                )


def refuse_hourly(table: Table, date: Column, usable: NDArray[np.bool_]) -> None:
    days = len(np.unique(table.dates[usable]))
    if len(np.unique(date.codes[usable])) > 2 * days:
        raise DataError(f"{table.where}: has several times a day; give one row a day")


def repeated_days(table: Table, grid: Grid, header: Header) -> list[Note]:
    """Several rows of a day are averaged, unless a column shows them to be different things."""
    days = table.dates.astype(np.int64) * len(table.labels) + table.label_of
    count, named = len(np.unique(days)), any(label.text for label in table.labels)
    if len(days) <= 1.1 * count:
        return []
    for at in header.unknown:
        column, name = grid.columns[at].take(table.rows - 1), header.names[at]
        kinds_a_day = len(np.unique(days * len(column.distinct) + column.codes)) / count
        if kinds_a_day > 1.1 and "cells" in table.samples and _holds_taxa(name, column):
            raise DataError(
                f"{table.where}: a sample has a row for each {name!r}, and their mean is not its "
                "count. Add up the harmful genera into one row for each station and day; if "
                f'the rows are repeats, set "{name}" to "ignore" under reading.columns'
            )
        # A scum may be sampled again now and then, but another analyte is never a repeat.
        often = 1.1 if _OF_ANALYTES.search(without_unit(name)) else 1.5
        if kinds_a_day <= often or len(column.distinct) > len(days) / 3:
            continue
        if not named and kinds_a_day > 1.5:
            raise DataError(
                f"{table.where}: there is no station column, and {name!r} tells apart rows of one "
                f'day. Under reading.columns, set "{name}" to "station", or to "ignore" to '
                "average them"
            )
        if "cells" in table.samples and _are_unlike(table.samples["cells"], days, column.codes):
            raise DataError(
                f"{table.where}: {name!r} tells apart rows of one station and day, whose values "
                "are too unlike to be repeats. Give each place a station of its own, or add up "
                f'the parts of a sample; to average them, set "{name}" to "ignore" under '
                "reading.columns"
            )
    layered = {"depth", "수심", "replicate"} & set(map(without_unit, header.names))
    if named or layered or len(days) <= 1.5 * count:
        return []
    reason = "most days have several rows and no station is named, so they were averaged"
    return [Note(file=table.where, reason=reason)]


def refuse_unnamed_sites(table: Table, grid: Grid, header: Header) -> None:
    """Sites that are sampled on different days share no day to give them away."""
    if "cells" not in table.samples or any(label.text for label in table.labels):
        return
    for at in header.unknown:
        if not _OF_PLACES.search(without_unit(name := header.names[at])):
            continue
        column = grid.columns[at].take(table.rows - 1)
        rows_each = np.bincount(column.codes[column.filled()], minlength=1)
        places = (rows_each >= max(5, 0.02 * len(table.rows))).sum()
        if places > 1 and not all(map(is_number, column.distinct)):
            raise DataError(
                f"{table.where}: there is no station column, and {name!r} names several places. "
                f'Under reading.columns, set "{name}" to "station", or to "ignore" to take them '
                "as one"
            )


def _holds_taxa(name: str, column: Column) -> bool:
    if re.search("dominant|우점", name, re.IGNORECASE):
        return False
    names = [bool(_GENUS.match(text_of(cell))) for cell in column.distinct]
    return bool(_OF_TAXA.search(without_unit(name))) or sum(names) > 1


def _are_unlike(values: np.ndarray, days: np.ndarray, kinds: np.ndarray) -> bool:
    logs = pd.Series(np.log(np.where(values > 0, values, np.nan)))
    by_kind = (logs - logs.groupby(days).transform("mean")).groupby(kinds)
    means = by_kind.mean()[by_kind.count() >= 0.1 * len(np.unique(days))]
    return bool(means.max() - means.min() > UNLIKE)
