"""What a station's chart in the bulletin draws: samples, the usual range and the forecast fan."""

from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from hab_ray.config import HORIZONS
from hab_ray.data.panel import weekly_panel
from hab_ray.data.record import to_log
from hab_ray.forecasting.outlook import Outlook
from hab_ray.pages.axis import log_axis
from hab_ray.pages.text import short_day

WEEKS_SHOWN = 12
SEASON_DAYS = 17
YEAR_DAYS = 365.25
FEWEST_USUAL = 4
FAN = ["q10", "q30", "q50", "q70", "q90"]


def fan_charts(outlook: Outlook) -> dict[str, Any]:
    """Time is in weeks from the origin's Monday, and values are on the log scale."""
    table, target = outlook.table, outlook.settings.target
    origin, week = table["origin"].iloc[0], pd.Timedelta(weeks=1)
    weeks = range(-WEEKS_SHOWN, HORIZONS[-1] + 1)

    samples = outlook.record.samples.dropna(subset="cells")
    samples = samples.assign(
        x=(samples["date"] - origin) / week, y=to_log(samples["cells"], target)
    )
    shown = _by_station(samples[samples["x"] >= weeks[0]], ["x", "y"])
    panel = weekly_panel(outlook.record, target).dropna(subset="log_cells")
    counted = _by_station(panel.assign(x=(panel["week"] - origin) / week), ["x", "log_cells"])
    charts = {
        code: {
            "samples": shown.get(code, np.zeros((0, 2))).round(4).tolist(),
            "usual": [[at, *_usual(counted[code], at)] for at in weeks],
            "fan": fan.tolist(),
        }
        for code, fan in _by_station(table, ["horizon", *FAN]).items()
    }
    highest = max(row[-1] or 0 for chart in charts.values() for r in chart.values() for row in r)
    days = [(at, vars(short_day(origin + timedelta(weeks=at)))) for at in weeks[::4]]
    return {"axis": log_axis(highest, target), "days": days, "stations": charts}


def _usual(counted: np.ndarray, week: int) -> list[float | None]:
    """The middle half of earlier years' weekly values at this time of year."""
    days_before = 7 * (week - counted[:, 0])
    years = np.round(days_before / YEAR_DAYS)
    alike = counted[(years >= 1) & (np.abs(days_before - years * YEAR_DAYS) <= SEASON_DAYS), 1]
    if len(alike) < FEWEST_USUAL:
        return [None, None]
    return np.quantile(alike, [0.25, 0.75]).round(3).tolist()


def _by_station(table: pd.DataFrame, columns: list[str]) -> dict[str, np.ndarray]:
    values = table[columns].to_numpy(float)
    return {code: values[rows] for code, rows in table.groupby("station").indices.items()}
