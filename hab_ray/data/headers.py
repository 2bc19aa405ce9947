"""Where a grid's header is, and what each of its columns holds."""

from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from hab_ray.data.columns import DAILY, ROLES, VARIABLES, Vocabulary, without_unit
from hab_ray.data.grids import HEAD_ROWS, Grid
from hab_ray.data.numbers import is_number
from hab_ray.errors import DataError
from hab_ray.units import is_only_unit, is_unit, plain, stated_unit, unit_below

_DEEPEST_HEADER = 4


@dataclass(frozen=True)
class Header:
    # Each column's header as written, and the column that holds each role or variable.
    names: list[str]
    positions: dict[str, int]
    # Columns with a header that means nothing to us.
    unknown: list[int]
    row: int
    first_data_row: int
    title: str


def find_header(grid: Grid, vocabulary: Vocabulary, where: str) -> Header | None:
    """The first row that names a date and something else, with the rows that continue it."""
    if grid.header and (header := _interpret([grid.header], vocabulary, where, row=-1, title="")):
        return header
    # pandas takes an export's title for the names of its columns.
    title = list(grid.header or ())[:1]
    height = len(grid.widths)
    for row in range(min(height, HEAD_ROWS)):
        cells = grid.row(row)
        meanings = [vocabulary.meaning(cell) if cell else None for cell in cells]
        if "date" in meanings and sum(map(bool, cells)) > 1:
            below = map(grid.row, range(row + 1, min(row + _DEEPEST_HEADER, height)))
            rows = [cells, *takewhile(partial(_continues, meanings, vocabulary), below)]
            header = _interpret(rows, vocabulary, where, row, " ".join(title))
            # A line such as "Date: 3 May" above the table names no other column.
            if header and set(header.positions) - {"date", "name", "station"}:
                return header
        title += filter(None, cells)
    return None


def _continues(meanings: list[str | None], vocabulary: Vocabulary, row: list[str]) -> bool:
    """Whether a row below a header is more of it, rather than data or a header of its own."""
    for cell, above in zip(row, meanings, strict=True):
        dated = (
            any(map(str.isdigit, cell)) if above == "date" else vocabulary.meaning(cell) == "date"
        )
        if dated or is_number(cell):
            return False
    return True


def _interpret(
    rows: list[list[str]], vocabulary: Vocabulary, where: str, row: int, title: str
) -> Header | None:
    names, unknown = [], []
    candidates: dict[str, list[int]] = {}
    for at, stacked in enumerate(zip(*rows, strict=True)):
        names.append(stacked_name(stacked, vocabulary))
        if meaning := vocabulary.meaning(names[at]):
            candidates.setdefault(meaning, []).append(at)
        elif names[at] and not names[at].startswith("Unnamed: "):
            unknown.append(at)
    candidates.pop("ignore", None)
    if "date" not in candidates:
        return None
    positions = {}
    for meaning, columns in candidates.items():
        best, *others = sorted(columns, key=lambda at: vocabulary.rank(names[at]))
        ranks = [vocabulary.rank(names[at]) for at in (best, *others)]
        if others and meaning not in ROLES and not ranks[0] < 0 <= ranks[1]:
            raise DataError(
                f"{where}: the columns {names[best]!r} and {names[others[0]]!r} both hold "
                f'{meaning}. Rename one, or map it to "ignore" under reading.columns'
            )
        if others and meaning == "station" and "name" not in candidates:
            positions["name"] = others[0]
        positions[meaning] = best
    measured = positions.keys() - ROLES.keys() - DAILY
    is_weather = measured == {"water_temp"} and positions.keys() & DAILY
    if is_weather and without_unit(names[positions["water_temp"]]).startswith("temp"):
        # Beside rain and no sample, a plain "temperature" is the air's.
        positions.setdefault("air_temp", positions.pop("water_temp"))
    return Header(names, positions, unknown, row, row + len(rows), title)


def stacked_name(stacked: tuple[str, ...], vocabulary: Vocabulary) -> str:
    """In a header of several rows the lowest name is the most specific. A unit may lie below it."""
    lowest, *above = [cell for cell in reversed(stacked) if cell] or [""]
    named = next(filter(vocabulary.meaning, above), "")
    may_be_unit = is_only_unit(lowest.strip("()[]")) and vocabulary.meaning(named) not in ROLES
    if not named or (vocabulary.meaning(lowest) and not may_be_unit):
        return lowest
    unit, variable = unit_below(lowest), VARIABLES.get(vocabulary.meaning(named) or "")
    known = is_unit(unit) or is_only_unit(unit) or (variable and plain(unit) in variable.factors)
    return f"{named} ({unit})" if known and not is_unit(stated_unit(named)) else named
