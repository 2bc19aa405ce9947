"""Replaying past weeks with a frozen model, and setting each forecast beside what happened."""

import numpy as np
import pandas as pd

from hab_ray.config import Settings, Target
from hab_ray.data.panel import weekly_panel
from hab_ray.data.record import Record
from hab_ray.ensemble.model import Model
from hab_ray.forecasting.alerts import level_names, state_at
from hab_ray.forecasting.forecast import answer, prepare_replay


def replay(model: Model, record: Record, settings: Settings, start: pd.Timestamp) -> pd.DataFrame:
    table = answer(model, prepare_replay(model.manifest, record, settings, start))
    return with_outcomes(table, record, settings.target)


def with_outcomes(table: pd.DataFrame, record: Record, target: Target) -> pd.DataFrame:
    """Adds the week's `observed` log count and the `observed_level` at its end, where known."""
    counts = weekly_panel(record, target).rename(columns={"log_cells": "observed"})
    table = table.merge(counts[["station", "week", "observed"]], "left", ["station", "week"])
    weeks = table["week"].to_numpy()
    levels = state_at(record, table["station"].to_numpy(), weeks, target).level
    last_count = counts["week"].where(counts["observed"].notna()).groupby(counts["station"]).max()
    names = pd.Series(np.array(level_names(target))[levels])
    return table.assign(
        observed_level=names.where(weeks <= last_count[table["station"]].to_numpy())
    )
