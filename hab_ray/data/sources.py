"""From what a caller names to the tables in it, leaving out hab-ray's own results."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TypeAlias

import numpy as np
import pandas as pd

from hab_ray import storage
from hab_ray.config import Settings
from hab_ray.data import limits
from hab_ray.data.columns import Vocabulary, nearest
from hab_ray.data.dates import days_in
from hab_ray.data.formats import file_grids
from hab_ray.data.grids import HEAD_ROWS, Grid, frame_grid
from hab_ray.data.headers import find_header
from hab_ray.data.limits import Room
from hab_ray.data.notes import Note, printable
from hab_ray.data.numbers import is_number
from hab_ray.data.own_results import without_own_results
from hab_ray.data.record import Record
from hab_ray.data.rows import read_table
from hab_ray.data.table import Table
from hab_ray.errors import DataError

TABLE_ENDINGS = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".parquet", ".pq"}
# What hab-ray itself writes or is configured by, and what systems leave in folders.
_IGNORED_ENDINGS = {".hab", ".html", ".json", ".jsonl", ".toml", ".log", ".lock", ".ini", ".db"}


@dataclass(frozen=True)
class Upload:
    """A file's content held in memory. Its name is only ever shown, never opened."""

    name: str
    content: bytes


Source: TypeAlias = str | Path | pd.DataFrame | Upload | Record
Sources: TypeAlias = Source | Sequence[Source]


def as_list(sources: Sources) -> list[Source]:
    if isinstance(sources, Sequence) and not isinstance(sources, str):
        return list(sources)
    return [sources]


def read_tables(
    sources: list[Source], settings: Settings, until: np.datetime64 | None, room: Room
) -> tuple[list[Table], list[Note]]:
    vocabulary = Vocabulary.of(settings)
    tables: list[Table] = []
    notes: list[Note] = []
    for sheets, in_folder in _files(sources, vocabulary, room, notes):
        if not (grids := without_own_results(sheets)):
            if sheets and not in_folder:
                notes.append(
                    Note(file=sheets[0].file, reason="holds hab-ray's results, not samples")
                )
            continue
        before = len(tables)
        for grid in grids:
            where = f"{grid.file} [{grid.sheet}]" if len(sheets) > 1 else grid.file
            if header := find_header(grid, vocabulary, where):
                table, found = read_table(grid, header, where, settings, until)
                tables.append(table)
                notes += found
            elif _may_hold_data(grid):
                reason = _no_header(grid, vocabulary)
                notes.append(Note(file=where, reason=reason, unread_until=_newest_day(grid)))
        if len(tables) == before and not in_folder:
            raise DataError(f"{grids[0].file}: {_no_header(grids[0], vocabulary)}")
        limits.refuse_above(room.rows, sum(len(t.rows) for t in tables), "rows", "the input")
    return tables, notes


def _may_hold_data(grid: Grid) -> bool:
    """Portals save a web page's table as .xls, where numbers lie between tags."""
    cells = (cell for column in grid.columns for cell in column.distinct)
    return any(is_number(cell) or "</td>" in str(cell).lower() for cell in cells)


def _newest_day(grid: Grid) -> dt.date | None:
    """Among the first and the last cells of each column, where a table keeps its newest rows."""
    ends = (cell for c in grid.columns for cell in (*c.distinct[:HEAD_ROWS], *c.distinct[-20:]))
    return max((day for cell in ends if not is_number(cell) for day in days_in(cell)), default=None)


def _files(
    sources: list[Source], vocabulary: Vocabulary, room: Room, notes: list[Note]
) -> Iterator[tuple[list[Grid], bool]]:
    """Each file's grids, and whether it merely lay in a folder."""
    seen: set[str] = set()
    for number, source in enumerate(sources, 1):
        if isinstance(source, pd.DataFrame):
            name = "frame" if len(sources) == 1 else f"frame {number}"
            yield [frame_grid(name, source, room)], False
        elif isinstance(source, Upload):
            yield file_grids(printable(source.name), source.content, vocabulary, room), False
        elif isinstance(source, str | Path):
            notes += _unread_folders(source, sources)
            for file in storage.list_files(source):
                in_folder = file.location != str(storage.local_path(source) or source)
                shown, ending = printable(file.location), PurePath(file.name).suffix.lower()
                ignored = ending in _IGNORED_ENDINGS and (in_folder or len(sources) > 1)
                if ignored or file.name.startswith("~$") or file.location in seen:
                    continue
                seen.add(file.location)
                if in_folder and ending not in TABLE_ENDINGS:
                    notes.append(Note(file=shown, reason="not a CSV, Excel or Parquet file"))
                    continue
                limits.refuse_above(limits.FILE_BYTES, file.size, "bytes", shown)
                content = storage.read_bytes(file.location)
                yield file_grids(shown, content, vocabulary, room), in_folder
        else:
            raise DataError(
                f"cannot read a {type(source).__name__} here: give paths, URIs or pandas frames, "
                "or one record on its own"
            )


def _unread_folders(source: str | Path, sources: list[Source]) -> list[Note]:
    """Folders inside a folder are not read, which matters if they hold tables and are no run."""
    folder = storage.local_path(source)
    inside = {
        file.parent
        for file in (folder.glob("[!.]*/*") if folder else ())
        if file.suffix.lower() in TABLE_ENDINGS and not (file.parent / "resume").is_dir()
    }
    inside -= {storage.local_path(named) for named in sources if isinstance(named, str | Path)}
    reason = "a folder inside a folder is read only if it is named too"
    return [Note(file=printable(str(path)), reason=reason) for path in sorted(inside)]


def _no_header(grid: Grid, vocabulary: Vocabulary) -> str:
    rows = [grid.header] if grid.header else map(grid.row, range(min(len(grid.widths), HEAD_ROWS)))
    likeliest = max(rows, key=lambda row: sum(map(bool, row)), default=[])
    names = [name[:40] for name in likeliest if name]
    if not names:
        return "is empty"
    has_date = any(vocabulary.meaning(name) == "date" for name in names)
    if has_date and (held := [n for n in names if vocabulary.meaning(n) == vocabulary.target]):
        return f"the unit under {held[0]!r} is not that of {vocabulary.target}; set target.column"
    missing = (
        f"no column of {vocabulary.target} or another variable" if has_date else "no date column"
    )
    return (
        f"{missing} among {', '.join(map(repr, names[:12]))}. "
        f"{nearest(vocabulary.target, names) if has_date else ''}"
        "The setting reading.columns can say what a column holds"
        + ". If the columns are stations, give each its own rows"
        * (has_date and len(names) > 2)
    )
