"""A column's numbers in our units, without those that cannot be true."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from hab_ray.config import Target
from hab_ray.data.columns import VARIABLES, Variable, is_api_field
from hab_ray.data.grids import Column
from hab_ray.data.record import from_log
from hab_ray.errors import DataError
from hab_ray.units import FAHRENHEIT, ends_in_other_unit, is_unit, plain, stated_unit, with_volume

_PLACEHOLDERS = np.array([8888888, 88888888, 888888888, 9999999, 99999999, 999999999])
_ANY_TARGET = Variable("", "", 0, 1e15)


def without_units(column: Column, name: str, header: str) -> Column:
    """The column with "12.5 mm" as "12.5", if that is its unit. Any other stays, as a fault."""
    stated = stated_unit(header)
    variable = VARIABLES.get(name, _ANY_TARGET)
    own = variable.unit if variable.factor(stated, variable.own_unit) in (1, None) else ""
    units = "|".join(filter(None, [re.escape(stated.replace(" ", "")), own]))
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
    numbers: NDArray[np.float64], name: str, header: str, target: Target | None, where: str
) -> tuple[NDArray[np.float64], dict[str, NDArray[np.bool_]]]:
    """The usable values, and where the others were, by reason. `target` is given if this is it."""
    variable = VARIABLES.get(name, _ANY_TARGET)
    unreadable = np.isinf(numbers)
    placeholder = (numbers[:, None] == _PLACEHOLDERS).any(axis=1)
    numbers = np.clip(numbers, -1e100, 1e100)
    unit, wanted = stated_unit(header), target.unit if target else variable.own_unit
    if not unit and is_api_field(header) and variable.factor(variable.own_unit, wanted):
        unit = variable.own_unit
    if target and name == "log_cells":
        numbers = from_log(np.minimum(numbers, 99), target)
    elif name.endswith("_temp") and plain(unit) in FAHRENHEIT:
        numbers = (numbers - 32) / 1.8
    elif target and not is_unit(unit) and ends_in_other_unit(header, with_volume(wanted)):
        raise DataError(
            f"{where}: the column {header!r} seems not to be in the target's unit, {wanted!r}. "
            "Write its unit in brackets to have it converted, or set target.unit"
        )
    elif factor := variable.factor(unit, wanted):
        numbers = numbers * factor
    elif target and is_unit(unit):
        # Any other input is only compared with itself, but the target meets the thresholds.
        raise DataError(
            f"{where}: the column {header!r} is in a unit that cannot be converted to the "
            f"target's, {target.unit!r}. Convert it and write that unit in the header, or "
            "set target.unit and its thresholds"
        )
    scale = variable.factor(variable.own_unit, wanted) or 1
    low, high = scale * (max(variable.low, 0) if target else variable.low), scale * variable.high
    impossible = ((numbers < low) | (numbers > high)) & ~unreadable & ~placeholder
    faults = {
        "not a number": unreadable,
        "a placeholder": placeholder,
        f"impossible: outside {low:,.10g} to {high:,.10g}": impossible,
    }
    return np.where(unreadable | placeholder | impossible, np.nan, numbers), faults
