"""Did the forecast warn of alerts? An onset is a week in which the level first rises from none."""

import numpy as np
import pandas as pd

from hab_ray.config import HORIZONS, Settings, Target
from hab_ray.errors import DataError
from hab_ray.evaluation.scores import BASELINES, lacks_seasons, scored, stood_in
from hab_ray.features.inputs import WEEK
from hab_ray.forecasting.alerts import levels_along
from hab_ray.forecasting.table import DECIMALS


def onset_events(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A row per onset: `station`, `week`, and `lead_<forecast>` in weeks, NaN if it was missed.

    The lead runs from the earliest of the four origins before it at which an alert was called.
    """
    return _events(_watched(table, settings))


def _events(watched: pd.DataFrame) -> pd.DataFrame:
    watched = watched[watched["onset"].notna()]
    ahead = (watched["onset"] - watched["origin"]) / WEEK
    leads = {f"lead_{name}": ahead.where(watched[name]) for name in ("final", *BASELINES)}
    keys = [watched["station"], watched["onset"].rename("week")]
    return pd.DataFrame(leads).groupby(keys, sort=False).max().reset_index()


def onset_scores(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Onsets caught, missed and falsely called. Wrong calls in running weeks count as one."""
    watched = _watched(table, settings)
    events = _events(watched)
    next_week = (watched["origin"].diff() == WEEK) & watched["station"].duplicated()
    rows = []
    for name in ("final", *BASELINES):
        if name == "seasonal" and lacks_seasons(stood_in(scored(table))):
            continue
        lead = events[f"lead_{name}"]
        wrong = watched[name] & watched["onset"].isna() & watched["settled"]
        rows.append(
            {
                "forecast": name,
                "onsets": len(lead),
                "caught": lead.notna().sum(),
                "missed": lead.isna().sum(),
                "false_calls": (wrong & ~(next_week & wrong.shift(fill_value=False))).sum(),
                "false_weeks": wrong.sum(),
                "lead_weeks": lead.mean(),
            }
        )
    return pd.DataFrame(rows)


def _watched(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Each origin with no alert: who called one within four weeks, and when one came."""
    _refuse_other_than_whole(table, settings.target)
    quiet = table[table["alert_level"] == "none"].sort_values(["station", "origin", "horizon"])
    origins = quiet[quiet["horizon"] == HORIZONS[-1]]

    def by_horizon(values: pd.Series) -> np.ndarray:
        return values.to_numpy().reshape(-1, len(HORIZONS))

    alerted = by_horizon(quiet["observed_level"].fillna("none") != "none")
    onset = origins["origin"] + WEEK * (alerted.argmax(axis=1) + 1)
    return origins[["station", "origin"]].assign(
        onset=onset.where(alerted.any(axis=1)),
        settled=origins["observed_level"].notna(),
        final=origins["p_alert_by"] >= settings.call_chance,
        **{
            name: _leads_to_alert(by_horizon(quiet[f"mean_{name}"]), origins, settings.target)
            for name in BASELINES
        },
    )


def _refuse_other_than_whole(table: pd.DataFrame, target: Target) -> None:
    if (table.groupby(["station", "origin"]).size() != len(HORIZONS)).any():
        raise DataError(
            "Onsets need each origin's four rows, once each, with or without an outcome. "
            "Choose a backtest's rows by station or origin only."
        )
    thresholds = [float(name[2:]) for name in table.filter(regex=r"^p_[\d.]+$").columns]
    if min(thresholds) != target.first_threshold:
        raise DataError("This backtest's alerts began at another threshold; backtest again.")


def _leads_to_alert(path: np.ndarray, origins: pd.DataFrame, target: Target) -> np.ndarray:
    # Rounding would put a count that is exactly at a threshold below it.
    paths, level = path[..., None] + 0.5 * 10**-DECIMALS, np.zeros(len(path), int)
    last_count, age = (origins[name].to_numpy() for name in ("last_count", "count_age_weeks"))
    return levels_along(paths, level, last_count, age, target)[..., 0].max(axis=1) > 0
