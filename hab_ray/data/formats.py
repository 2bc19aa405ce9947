"""A file's bytes as grids: delimited text, an Excel workbook or Parquet."""

import codecs
import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray.data import limits
from hab_ray.data.columns import Vocabulary
from hab_ray.data.dates import looks_like_date
from hab_ray.data.grids import HEAD_ROWS, Column, Grid, frame_grid
from hab_ray.data.limits import FULL_ROOM, Room
from hab_ray.errors import DataError

_ENCODINGS = ("utf-8", "cp949", "cp1252", "latin-1")
_LINE = re.compile(r".*\n|.+")
_BATCH_ROWS = 2_000
_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d{1,12})["'][^>]*(?<!/)>""")


def file_grids(
    name: str, content: bytes, vocabulary: Vocabulary, room: Room = FULL_ROOM
) -> list[Grid]:
    limits.refuse_above(limits.FILE_BYTES, len(content), "bytes", name)
    if len(content) <= len(codecs.BOM_UTF8):
        return [Grid(name, [], np.zeros(0, np.intp))]
    try:
        if content.startswith(b"PAR1"):
            return [_parquet_grid(name, content, room)]
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return list(_sheet_grids(name, content, room))
        return [_text_grid(name, content, vocabulary, room)]
    except (DataError, KeyboardInterrupt, SystemExit):
        raise
    # Each format's parser has its own exceptions, and a Rust panic is not even an Exception.
    except BaseException as error:
        cause = " ".join(str(error).split())[:200]
        raise DataError(f"{name}: damaged, or not a CSV, Excel or Parquet file: {cause}") from None


def _text_grid(name: str, content: bytes, vocabulary: Vocabulary, room: Room) -> Grid:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    limits.refuse_above(room.rows, text.count("\n"), "rows", name)
    head = text[:50_000].splitlines()[:HEAD_ROWS]

    def headers_found(delimiter: str) -> int:
        rows = (
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in head
        )
        return max((sum(bool(vocabulary.meaning(c)) for c in row[:60]) for row in rows), default=0)

    # Where no header is known, the commonest mark at least shows them rightly in the error.
    delimiter = max(
        ",;\t|",
        key=lambda mark: (found := headers_found(mark), 0 if found else "".join(head).count(mark)),
    )
    columns, widths = _gather(name, _rows(name, text, delimiter), room)
    return Grid(name, columns, widths, delimiter=delimiter)


def _rows(name: str, text: str, delimiter: str) -> Iterator[list[str]]:
    """A quoted cell may span lines, but one that holds a row began with a stray quote."""
    reader = csv.reader(_lines(name, text), delimiter=delimiter, skipinitialspace=True)
    rows = lines = 0
    # The only error left to the reader is a cell of over 131,072 characters.
    with suppress(csv.Error):
        for row in reader:
            if reader.line_num > lines + 1 and any(_holds_rows(cell, delimiter) for cell in row):
                break
            rows, lines = rows + 1, reader.line_num
            yield row
        else:
            return
    raise DataError(
        f'{name}, row {rows + 1}: a cell opens with a quote (") that swallows the rows below it. '
        "Remove or close the quote"
    )


def _holds_rows(cell: str, delimiter: str) -> bool:
    """Whether a later line has a date as one of its cells, or it lies between two ditto marks."""
    _, *later = cell.split("\n")
    dates = (part.strip() for line in later if delimiter in line for part in line.split(delimiter))
    dittoed = cell.startswith((delimiter, "\n")) and cell.endswith((delimiter, "\n"))
    return any(map(looks_like_date, dates)) or (dittoed and bool(later) and delimiter in cell)


def _lines(name: str, text: str) -> Iterator[str]:
    for line in _LINE.finditer(text):
        # Splitting a line of millions of cells would fill the memory before its width was known.
        length = line.end() - line.start()
        limits.refuse_above(limits.LINE_LENGTH, length, "characters in a line", name)
        yield line[0]


def _gather(
    name: str, rows: Iterable[Sequence[Any]], room: Room
) -> tuple[list[Column], NDArray[np.intp]]:
    """Rows to columns, a batch at a time, keeping only each column's distinct cells."""
    remaining = iter(rows)
    seen: list[dict[Any, int]] = []
    codes: list[list[NDArray[np.intp]]] = []
    widths: list[int] = []
    while batch := list(islice(remaining, _BATCH_ROWS)):
        before = len(widths)
        widths += map(len, batch)
        width = max(len(seen), *widths[before:])
        room.refuse_large_table(len(widths), width, name)
        while len(seen) < width:
            seen.append({"": 0})
            codes.append([np.zeros(before, np.intp)])
        blank = ("",) * len(batch)
        transposed = zip_longest(*batch, fillvalue="")
        for known, parts in zip(seen, codes, strict=True):
            positions, distinct = pd.factorize(np.array(next(transposed, blank), dtype=object))
            numbered = [known.setdefault(cell, len(known)) for cell in distinct]
            parts.append(np.array([*numbered, 0], dtype=np.intp)[positions])
    columns = [Column(np.concatenate(p), list(k)) for k, p in zip(seen, codes, strict=True)]
    return columns, np.array(widths, dtype=np.intp)


def _parquet_grid(name: str, content: bytes, room: Room) -> Grid:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
    meta = file.metadata
    room.refuse_large_table(meta.num_rows, meta.num_columns, name)
    unpacked = sum(meta.row_group(group).total_byte_size for group in range(meta.num_row_groups))
    limits.refuse_above(room.unpacked_bytes, unpacked, "bytes unpacked", name)
    # Text stays a dictionary, or one long value repeated in every row would fill the memory.
    flat = [field.name for field in file.schema_arrow if not field.type.num_fields]
    table = pyarrow.parquet.ParquetFile(io.BytesIO(content), read_dictionary=flat).read(flat)
    return frame_grid(name, table.to_pandas(), room)


def _sheet_grids(name: str, content: bytes, room: Room) -> Iterator[Grid]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    if content.startswith(b"PK"):
        _refuse_large_workbook(name, content, room)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        columns, widths = _gather(name, ([_plain(cell) for cell in row] for row in rows), room)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            # A name merged down a column holds for each of its rows.
            if left == right and left < len(columns) and top < len(widths):
                columns[left].codes[top : bottom + 1] = columns[left].codes[top]
        yield Grid(name, columns, widths, sheet=about.name)


def _plain(cell: Any) -> Any:
    """TRUE would pass for the number 1, and an error cell stands for its text, such as #REF!."""
    return str(cell) if isinstance(cell, bool) else getattr(cell, "value", cell)


def _refuse_large_workbook(name: str, content: bytes, room: Room) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can cost gigabytes."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    parts = archive.infolist()
    unpacked = sum(part.file_size for part in parts)
    limits.refuse_above(room.unpacked_bytes, unpacked, "bytes unpacked", name)
    if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
        raise DataError(f"{name}: not an xlsx workbook; unpack it, or save it as xlsx or CSV")
    cells = 0
    for part in parts:
        height = width = 0
        with archive.open(part) as xml:
            tail = b""
            while chunk := xml.read(1 << 20):
                if found := _FILLED_CELL.findall(tail + chunk):
                    letters, numbers = map(set, zip(*found, strict=True))
                    height = max(height, *map(int, numbers))
                    width = max(width, *map(_column_number, letters))
                    room.refuse_large_table(height, width, name)
                tail = chunk[-200:]
        cells += height * width
        limits.refuse_above(room.cells, cells, "cells", name)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:-5:-1]))
