"""Telling hab-ray's own results from data: they are never read, and they alone are replaced."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hab_ray import storage
from hab_ray.config import Settings
from hab_ray.data.columns import Vocabulary, fold
from hab_ray.data.formats import file_grids
from hab_ray.data.grids import Grid
from hab_ray.errors import DataError, StorageError

# How our own log, page and JSON begin.
_OWN_LOG = b"issued,station,origin,"
_OWN_PAGE = b'<meta name="generator" content="hab-ray">'
_OWN_JSON = b'{\n  "model": {\n    "id": '
_OWN_SHEETS = FORECAST_SHEET, NOTICES_SHEET, LEGEND_SHEET = "Forecast", "Notices", "Columns"
# Columns that together mark a table of hab-ray's results: forecasts, EFI, scores, trials and fits.
_OWN_RESULTS = (
    {"origin", "horizon"},
    {"referencedatetime", "prediction"},
    {"horizon", "rmse"},
    {"family", "loss"},
    {"family", "seconds"},
)


def without_own_results(grids: list[Grid]) -> list[Grid]:
    """A file's sheets, less those that hab-ray wrote. A user's workbook may hold some of each."""
    ours = _OWN_SHEETS if any(map(_is_own_legend, grids)) else ()
    return [grid for grid in grids if grid.sheet not in ours and not _is_own_table(grid)]


def _is_own_legend(grid: Grid) -> bool:
    """The forecast workbook explains its columns. A user's own legend names no origin."""
    cells = (fold(cell) for column in grid.columns for cell in column.distinct)
    return grid.sheet == LEGEND_SHEET and set(cells) >= {"origin", "horizon"}


def _is_own_table(grid: Grid) -> bool:
    first_rows = [grid.header] if grid.header else map(grid.row, range(min(3, len(grid.widths))))
    return any(marks <= set(map(fold, row)) for row in first_rows for marks in _OWN_RESULTS)


def refuse_bad_folder(
    out: storage.Location, names: Iterable[str], inputs: Sequence[object]
) -> None:
    """Raise before any work if these files in `out` would vanish, or replace data or a log."""
    storage.refuse_vanishing(out)
    for name in names:
        if storage.exists(file := storage.join(out, name)):
            refuse_replacing_log(file)
            refuse_replacing_data(file, inputs)


def refuse_replacing_log(file: str) -> None:
    if _OWN_LOG in storage.read_bytes(file)[:40]:
        raise StorageError(f"{file}: this is a forecast log, so choose another name")


def refuse_replacing_data(file: str, inputs: Sequence[object]) -> None:
    """Raise if the output `file` is among the inputs, unless it is an earlier result of ours."""
    locations = [source for source in inputs if isinstance(source, str | Path)]
    if storage.is_among(file, locations) and not _is_own(file, storage.read_bytes(file)):
        raise StorageError(f"{file}: this is an input, so choose another name for the output")


def _is_own(file: str, content: bytes) -> bool:
    if content.startswith(_OWN_JSON) or _OWN_PAGE in content[:1000]:
        return True
    try:
        return not without_own_results(file_grids(file, content, Vocabulary.of(Settings())))
    except DataError:
        return False
