"""Did the forecast warn of alerts? An onset is a week in which the level first rises from none."""

import numpy as np
import pandas as pd

from hab_ray.config import HORIZONS, Settings, Target
from hab_ray.evaluation.scores import BASELINES
from hab_ray.features.inputs import WEEK
from hab_ray.forecasting.alerts import levels_along


def onset_events(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A row per onset: `station`, `week`, and `lead_<forecast>` in weeks, NaN if it was missed.

    The lead runs from the earliest of the four origins before it at which an alert was called.
    """
    watched = _watched(table, settings)
    watched = watched[watched["onset"].notna()]
    ahead = (watched["onset"] - watched["origin"]) / WEEK
    leads = {f"lead_{name}": ahead.where(watched[name]) for name in ("final", *BASELINES)}
    keys = [watched["station"], watched["onset"].rename("week")]
    return pd.DataFrame(leads).groupby(keys, sort=False).max().reset_index()


def onset_scores(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Onsets caught, missed and falsely called. Wrong calls in running weeks count as one."""
    events, watched = onset_events(table, settings), _watched(table, settings)
    next_week = (watched["origin"].diff() == WEEK) & watched["station"].duplicated()
    rows = []
    for name in ("final", *BASELINES):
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
    quiet = table[table["alert_level"] == "none"].sort_values(["station", "origin", "horizon"])
    origins = quiet[quiet["horizon"] == HORIZONS[-1]]

    def by_horizon(values: pd.Series) -> np.ndarray:
        return values.to_numpy().reshape(-1, len(HORIZONS))

    alerted = by_horizon(quiet["observed_level"].fillna("none") != "none")
    onset = origins["origin"] + WEEK * (alerted.argmax(axis=1) + 1)
    counts = origins["last_count"].to_numpy()
    return origins[["station", "origin"]].assign(
        onset=onset.where(alerted.any(axis=1)),
        settled=origins["observed_level"].notna(),
        final=origins["p_alert_by"] >= settings.call_chance,
        **{
            name: _leads_to_alert(by_horizon(quiet[f"mean_{name}"]), counts, settings.target)
            for name in BASELINES
        },
    )


def _leads_to_alert(path: np.ndarray, last_count: np.ndarray, target: Target) -> np.ndarray:
    levels = levels_along(path[..., None], np.zeros(len(path), int), last_count, target)
    return levels[..., 0].max(axis=1) > 0
