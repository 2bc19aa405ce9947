"""A column's numbers in our units, without those that cannot be true."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from hab_ray.config import Target
from hab_ray.data.columns import VARIABLES, Variable, stated_unit
from hab_ray.data.grids import Column
from hab_ray.data.record import from_log

_PLACEHOLDERS = np.array([8888888, 88888888, 888888888, 9999999, 99999999, 999999999])
_ANY_TARGET = Variable("", "", 0, 1e15)


def without_units(column: Column, name: str, header: str) -> Column:
    """The column with "12.5 mm" as "12.5", if that is its unit. Any other stays, as a fault."""
    stated = stated_unit(header)
    variable = VARIABLES.get(name, _ANY_TARGET)
    own = "" if stated in variable.factors else variable.unit
    units = "|".join(filter(None, [re.escape(stated), own]))
    if not units:
        return column
    suffix = re.compile(rf"(?<=\d) ?(?:{units})\s*$", re.IGNORECASE)
    cells = [
        suffix.sub("", unicodedata.normalize("NFKC", cell))
        if isinstance(cell, str) and not "0" <= cell[-1:] <= "9"
        else cell
        for cell in column.distinct
    ]
    return Column(column.codes, cells)


def checked(
    numbers: NDArray[np.float64], name: str, header: str, target: Target | None
) -> tuple[NDArray[np.float64], dict[str, NDArray[np.bool_]]]:
    """The usable values, and where the others were, by reason. `target` is given if this is it."""
    variable = VARIABLES.get(name, _ANY_TARGET)
    unreadable = np.isinf(numbers)
    placeholder = (numbers[:, None] == _PLACEHOLDERS).any(axis=1)
    numbers = np.clip(numbers, -1e100, 1e100)
    unit = stated_unit(header)
    if target and name == "log_cells":
        numbers = from_log(np.minimum(numbers, 99), target)
    elif name.endswith("_temp") and unit in ("°f", "f", "degf"):
        numbers = (numbers - 32) / 1.8
    elif target and unit in variable.factors and unit == stated_unit(f"({target.unit})"):
        variable = _ANY_TARGET
    else:
        numbers = numbers * variable.factors.get(unit, 1)
    low = max(variable.low, 0) if target else variable.low
    impossible = ((numbers < low) | (numbers > variable.high)) & ~unreadable & ~placeholder
    faults = {
        "not a number": unreadable,
        "a placeholder": placeholder,
        f"impossible: outside {low:,.10g} to {variable.high:,.10g}": impossible,
    }
    return np.where(unreadable | placeholder | impossible, np.nan, numbers), faults
