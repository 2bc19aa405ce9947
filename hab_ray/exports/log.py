"""The log: a CSV file of forecasts as they were issued. Rows are added, and never changed."""

import io
from dataclasses import dataclass
from datetime import date
from typing import Self

import pandas as pd

from hab_ray import storage
from hab_ray.config import Target
from hab_ray.ensemble.columns import COMPARED_COLUMNS, QUANTILE_COLUMNS
from hab_ray.errors import DataError
from hab_ray.exports.table import as_csv, labelled
from hab_ray.forecasting.outlook import Outlook

DATES = ["issued", "origin", "week"]
NUMBERS = ["horizon", "mean", *QUANTILE_COLUMNS, "mean_persistence", "count_age_weeks"]
NUMBERS += ["cells", "cells_low", "cells_high", "last_count", "p_alert_by"]
TEXTS = ["station", "alert_level", "target", "model"]
KEY = ["target", "station", "origin", "horizon"]


@dataclass(frozen=True)
class Log:
    location: str
    # Every cell as text, so that writing it again changes nothing.
    rows: pd.DataFrame

    @classmethod
    def open(cls, location: str) -> Self:
        """The log at `location`, or an empty one. Any other file is refused, never written over."""
        content = storage.read_bytes(location) if storage.exists(location) else b""
        if not content.strip():
            return cls(location, pd.DataFrame(columns=[*DATES, *NUMBERS, *TEXTS], dtype="str"))
        try:
            log = cls(location, _as_text(content))
        except ValueError as error:
            raise DataError(f"{location}: not a forecast log in UTF-8 CSV: {error}") from None
        if lacking := [name for name in (*DATES, *NUMBERS, *TEXTS) if name not in log.rows]:
            raise DataError(
                f"{location}: not a forecast log parted by commas: it has no column {lacking[0]!r}"
            )
        return log

    def standing(self, target: Target) -> pd.DataFrame:
        """Each origin's forecast: the last issued within its own week, or else the first."""
        rows = self._typed().sort_values("issued", kind="stable")
        # Levels and log values mean something else under other thresholds or another offset.
        rows = rows[rows["target"] == _described(target)]
        in_time = rows["issued"] < rows["origin"] + pd.Timedelta(days=7)
        return pd.concat([rows[in_time][::-1], rows[~in_time]]).drop_duplicates(KEY)

    def add(self, outlook: Outlook, today: date) -> None:
        """Write the log with this forecast added, unless it only repeats the last one."""
        members = [name for name in COMPARED_COLUMNS if name not in NUMBERS]
        table = outlook.table.drop(columns=members)
        table = labelled(table, outlook.manifest, outlook.record, outlook.settings.target)
        table.insert(0, "issued", today.isoformat())
        new = _as_text(as_csv(table.assign(target=_described(outlook.settings.target))))
        said = ["origin", *NUMBERS, *TEXTS]
        last = self.rows.drop_duplicates(KEY, keep="last")[said]
        if len(new[said].merge(last)) < len(new):
            rows = pd.concat([self.rows, new]) if len(self.rows) else new
            storage.write_bytes(self.location, as_csv(rows))

    def _typed(self) -> pd.DataFrame:
        dates = {n: pd.to_datetime(self.rows[n], format="%Y-%m-%d", errors="coerce") for n in DATES}
        numbers = {name: pd.to_numeric(self.rows[name], errors="coerce") for name in NUMBERS}
        typed = self.rows[TEXTS].assign(**dates, **numbers)
        for row, column in zip(*typed.isna().to_numpy().nonzero(), strict=True):
            name = typed.columns[column]
            kind = "a date such as 2024-08-12" if name in DATES else "a number"
            raise DataError(
                f"{self.location}, row {row + 2}, {name}: "
                f"{self.rows[name].iloc[row]!r} is not {kind}"
            )
        return typed.astype(dict.fromkeys(DATES, "datetime64[us]"))


def _described(target: Target) -> str:
    levels = (f"{level} {value:.10g}" for level, value in target.thresholds.items())
    return "; ".join([f"{target.column} ({target.unit})", f"offset {target.log_offset:g}", *levels])


def _as_text(content: bytes) -> pd.DataFrame:
    rows = pd.read_csv(io.BytesIO(content), dtype="str", keep_default_na=False)
    # The writer puts an apostrophe before text that a spreadsheet would run.
    return rows.rename(columns=lambda name: name.removeprefix("'")).replace("^'", "", regex=True)
