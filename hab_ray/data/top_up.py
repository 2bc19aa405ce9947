"""A service's newer rows over those of a saved file, which its user may have edited."""

import numpy as np
import pandas as pd

IN_ANALYSIS = "분석중"
# Both tables hold each row's parsed day under this name.
DAY = "_day"
_NO_VALUE = ["", IN_ANALYSIS]
_EMPTY_IF_DRY = "sumRn"


def topped_up(
    old: pd.DataFrame, new: pd.DataFrame, asked_again: np.ndarray, place: str, result: str
) -> pd.DataFrame:
    """A row of `new` that was not `asked_again` only answers what is still in analysis."""
    old, new = (_by_turn(table, place) for table in (old, new))
    rows = old.reindex(new.index, fill_value="")
    was, has_value = rows[new.columns], ~new.isin(_NO_VALUE)
    if _EMPTY_IF_DRY in new:
        has_value[_EMPTY_IF_DRY] |= has_value[result]

    # The rows of a day with several are taken whole, or else paired only by an equal count.
    several = _on_days_of(new, new[new.index.get_level_values(-1) > 0])
    due = asked_again | _on_days_of(new, old[old[result] == IN_ANALYSIS])
    counted = ~old[result].isin(_NO_VALUE)
    answered = _on_days_of(new, new[has_value[result]])
    whole = several & due & (answered | ~_on_days_of(new, old[counted]))

    pending = was == IN_ANALYSIS
    awaited = asked_again | (pending & has_value).any(axis=1).to_numpy()
    fresh = pending | ((was == "") & awaited[:, None]) | (has_value & asked_again[:, None])
    paired = ~several | (has_value[result] & (new[result] == was[result])).to_numpy()
    rows[new.columns] = new.where((fresh & paired[:, None]) | whole[:, None], was)
    rows = rows[new.index.isin(old.index) | whole | (asked_again & ~several)]

    others = old[~old.index.isin(new.index)]
    withdrawn = _on_days_of(others, new[answered & (asked_again | whole)])
    others = others[~withdrawn | others[result].isin(_NO_VALUE)]
    # A row with no count that a whole day pushed aside may hold a user's own reading.
    displaced = old[old.index.isin(new.index[whole]) & (old[result] == "")]
    own = np.zeros(len(displaced), bool)
    for name in new.columns:
        cells, sent = (t.set_index(t[name], append=True).droplevel(2) for t in (displaced, new))
        own |= ~cells.index.isin(sent.index) & ~displaced[name].isin(_NO_VALUE).to_numpy()
    # It goes last in its day, so that the next top-up pairs the same rows.
    table = pd.concat([pd.concat([rows, others]).sort_index(), displaced[own]])
    return table.sort_index(level=[0, 1], sort_remaining=False, kind="stable", ignore_index=True)


def _by_turn(table: pd.DataFrame, place: str) -> pd.DataFrame:
    """Indexed by station, day, and the row's turn among those of that day."""
    turn = table.groupby([place, DAY], dropna=False).cumcount()
    index = pd.MultiIndex.from_arrays([table[place], table[DAY], turn])
    return table.set_axis(index).drop(columns=DAY)


def _on_days_of(table: pd.DataFrame, other: pd.DataFrame) -> np.ndarray:
    return table.index.droplevel(-1).isin(other.index.droplevel(-1))
