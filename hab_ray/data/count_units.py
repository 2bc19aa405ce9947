"""The unit of the counts, where a table gives it in its title, a note or a column of its own."""

import re

import numpy as np
from numpy.typing import NDArray

from hab_ray.config import CELL_UNIT
from hab_ray.data.columns import ROLES, fold, is_api_field
from hab_ray.data.grids import HEAD_ROWS, Grid, text_of
from hab_ray.data.headers import Header
from hab_ray.data.numbers import is_number
from hab_ray.errors import DataError
from hab_ray.units import (
    concentration_factor,
    is_unit,
    other_cell_unit_in,
    plain,
    stated_unit,
    unit_below,
    with_volume,
)

_OF_UNITS = re.compile("(?<!comm)unit|uom|einheit|단위")


def row_factors(
    grid: Grid,
    header: Header,
    rows: NDArray[np.intp],
    undated: NDArray[np.intp],
    wanted: str,
    where: str,
) -> NDArray[np.float64] | float:
    """What brings the counts in `rows` to the header's unit, or to `wanted` if it states none."""
    name = header.names[header.positions["cyanobacteria"]]
    stated = stated_unit(name) or CELL_UNIT * is_api_field(name)
    goal = stated if is_unit(stated) else with_volume(wanted)
    if (at := _unit_column(grid, header, rows)) is None:
        if not is_unit(stated):
            _refuse_other(_other_in_title(header, goal), f"{where}: the title", name, goal)
            for row in undated[:HEAD_ROWS]:
                cells = (grid.columns[n].text(row) for n in {0, header.positions["cyanobacteria"]})
                other = other_cell_unit_in(" ".join(cells)[:1000], goal)
                _refuse_other(other, f"{where}, row {row + 1}: this note", name, goal)
        return 1.0
    column = grid.columns[at].take(rows)
    texts = list(map(text_of, column.distinct))
    units = [unit if is_unit(unit := unit_below(text)) else "" for text in texts]
    factors = [
        1 if plain(unit) == plain(goal) else concentration_factor(unit, goal) for unit in units
    ]
    converts = any(factor not in (None, 1) for factor in factors)
    for code, (unit, factor) in enumerate(zip(units, factors, strict=True)):
        # A row without a unit is the header's, unless it may repeat that of the rows above.
        unclear = converts if not unit else factor is None or (factor != 1 and is_unit(stated))
        if unclear:
            raise DataError(
                f"{where}, row {rows[np.argmax(column.codes == code)] + 1}: the unit is "
                f"{texts[code]!r}, and {name!r} is read in {goal!r}. Give every count a unit of "
                f'cells that the header does not contradict. If "{header.names[at]}" is not about '
                'the counts, set it to "ignore" under reading.columns'
            )
    return column.spread([factor or 1 for factor in factors], np.float64)


def _unit_column(grid: Grid, header: Header, rows: NDArray[np.intp]) -> int | None:
    """The one after the counts, the only variable's, or one of cells; never another measure's."""
    after = header.positions["cyanobacteria"] + 1
    candidates = [at for at in header.unknown if _OF_UNITS.search(fold(header.names[at]))]
    for at in sorted(candidates, key=lambda at: at != after):
        if at - 1 in header.unknown and any(map(is_number, grid.columns[at - 1].distinct)):
            continue
        units = [plain(unit_below(text_of(cell))) for cell in grid.columns[at].take(rows).distinct]
        is_theirs = at == after or (_is_alone(header) and len(candidates) == 1)
        if any(is_unit(unit) and (is_theirs or "cell" in unit) for unit in units):
            return at
    return None


def _is_alone(header: Header) -> bool:
    return header.positions.keys() - ROLES.keys() == {"cyanobacteria"}


def _other_in_title(header: Header, goal: str) -> str | None:
    """Above a table of nothing but counts, any unit in brackets is theirs."""
    title = header.title[:1000]
    if "cell" in plain(unit := stated_unit(title)) or not (is_unit(unit) and _is_alone(header)):
        return other_cell_unit_in(title, goal)
    return unit if concentration_factor(unit, goal) != 1 else None


def _refuse_other(unit: str | None, source: str, name: str, goal: str) -> None:
    if unit:
        raise DataError(
            f"{source} gives the unit {unit!r}, and {name!r} would be read in {goal!r}. "
            "Write the column's own unit in its header, in brackets"
        )
