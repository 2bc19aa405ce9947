"""Scores of a table of forecasts with outcomes. Losses are summed before any ratio is taken."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hab_ray.config import Target
from hab_ray.data.record import to_log
from hab_ray.ensemble.columns import COMPARED, QUANTILE_COLUMNS, chance_column
from hab_ray.ensemble.model import Model
from hab_ray.ensemble.spread import quantile_loss
from hab_ray.forecasting.table import DECIMALS

BASELINES = ("persistence", "seasonal")
# Errors run on for weeks and are shared along a river, so whole blocks of origins are resampled.
BLOCK_WEEKS = 8
FEWEST_BLOCKS = 3
RESAMPLES = 1000
INTERVAL = (0.05, 0.95)
MOST_STOOD_IN = 0.2
# A saved table holds ten digits.
SLACK = 1e-9

# Each column of some cases.
Cases = dict[str, np.ndarray]


def scored(table: pd.DataFrame) -> pd.DataFrame:
    """The rows whose origin week and target week both have a count."""
    return table[(table["count_age_weeks"] == 0) & table["observed"].notna()]


def cases_of(table: pd.DataFrame, target: Target) -> pd.DataFrame:
    """The scored rows, each with its season."""
    cases = scored(table)
    in_bloom = cases["week"].dt.month.isin(target.bloom_months)
    return cases.assign(season=np.where(in_bloom, "bloom", "other"), mean_final=cases["mean"])


def compare(table: pd.DataFrame, target: Target) -> pd.DataFrame:
    """RMSE, MAE and R² of each family, ensemble and baseline, by horizon."""
    rows = []
    for (horizon,), cases in sorted(_slices(table, target, ["horizon"]).items()):
        variance = cases["observed"].var()
        for name in (*COMPARED, "final"):
            error = _errors(cases, name)
            squared = np.mean(error**2)
            r2 = 1 - squared / variance if variance > 1e-12 else np.nan
            rows.append((name, horizon, len(error), np.sqrt(squared), np.abs(error).mean(), r2))
    return pd.DataFrame(rows, columns=["forecast", "horizon", "n", "rmse", "mae", "r2"])


def skill(table: pd.DataFrame, target: Target, by: Sequence[str] = ("horizon",)) -> pd.DataFrame:
    """The final forecast's scores, by any of station, horizon and season. NaN: not assessable.

    `gain_<baseline>` is the share of the baseline's RMSE that the forecast saves, with a 90%
    block-bootstrap interval in `_low` and `_high`.
    """
    rows = [
        dict(zip(by, key, strict=True)) | _accuracy(cases) | _probability(cases, target)
        for key, cases in _slices(table, target, by).items()
    ]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*by, "n", "rmse", "verdict"])


def all_scores(table: pd.DataFrame, target: Target) -> pd.DataFrame:
    """Every forecast by horizon, and the final one by station and season too, in one table."""
    keys = ["station", "season", "horizon"]
    slices = [keys[2:], keys[1:], keys[:1], keys[::2], keys]
    final = [skill(table, target, by).assign(forecast="final") for by in slices]
    compared = compare(table, target)
    final[0] = final[0].merge(compared[["forecast", "horizon", "r2"]], on=["forecast", "horizon"])
    scores = pd.concat([compared[compared["forecast"] != "final"], *final], ignore_index=True)
    labels = scores[["forecast", *keys]].astype({"horizon": "Int64"}).astype("str").fillna("all")
    return labels.join(scores.drop(columns=labels.columns))


def held_out_scores(model: Model) -> pd.DataFrame:
    return all_scores(model.table("held_out"), model.manifest.settings.target)


def reached(observed: np.ndarray, threshold: float, target: Target) -> np.ndarray:
    return observed + SLACK >= to_log(threshold, target)


def stood_in(table: pd.DataFrame) -> np.ndarray:
    """The rows whose seasonal average is only persistence, as no earlier year has the week."""
    same = table["mean_seasonal"] == table["mean_persistence"]
    return (same & table["lacked"].str.contains("earlier_years")).to_numpy()


def lacks_seasons(stood: np.ndarray) -> bool:
    """Whether persistence stood in so often that the seasonal average is no other baseline."""
    return bool(stood.sum() > MOST_STOOD_IN * len(stood))


def _slices(table: pd.DataFrame, target: Target, by: Sequence[str]) -> dict[tuple[Any, ...], Cases]:
    cases = cases_of(table, target)
    columns = {name: cases[name].to_numpy() for name in cases.columns}
    columns["stood_in"] = stood_in(cases)
    groups = cases.groupby(list(by), sort=False).indices if by else {(): np.arange(len(cases))}
    return {
        key if isinstance(key, tuple) else (key,): {n: v[chosen] for n, v in columns.items()}
        for key, chosen in groups.items()
        if len(chosen)
    }


def _accuracy(cases: Cases) -> dict[str, float | str]:
    observed, error = cases["observed"], cases["mean"] - cases["observed"]
    weeks = (cases["origin"] - cases["origin"].min()) // np.timedelta64(7, "D")
    block = np.unique(weeks // BLOCK_WEEKS, return_inverse=True)[1]
    own = np.bincount(block, error**2)
    scores = {"n": len(error), "rmse": np.sqrt(np.mean(error**2)), "mae": np.abs(error).mean()}
    for name in BASELINES:
        theirs = np.bincount(block, _errors(cases, name) ** 2)
        gain = low = high = np.nan
        if np.ptp(observed) > 1e-9 and theirs.sum() > 1e-6:
            gain = 1 - np.sqrt(own.sum() / theirs.sum())
            if len(own) >= FEWEST_BLOCKS:
                low, high = _gain_interval(own, theirs)
        scores[f"rmse_{name}"] = np.sqrt(theirs.sum() / len(error))
        scores |= {f"gain_{name}": gain, f"gain_{name}_low": low, f"gain_{name}_high": high}
    return scores | {
        "verdict": _verdict(scores["gain_persistence"], scores["gain_persistence_low"])
    }


def _errors(cases: Cases, name: str) -> np.ndarray:
    errors = cases[f"mean_{name}"] - cases["observed"]
    absent = name == "seasonal" and lacks_seasons(cases["stood_in"])
    return np.full(len(errors), np.nan) if absent else errors


def _gain_interval(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """From each block's squared errors."""
    from scipy.special import ndtri, stdtrit

    count = len(own)
    drawn = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    ratios = np.log((own[drawn].sum(axis=1) + 1e-6) / (theirs[drawn].sum(axis=1) + 1e-6))
    ratio = np.log((own.sum() + 1e-6) / (theirs.sum() + 1e-6))
    # A bootstrap of few blocks is too sure, so it is widened as Student's t widens a normal.
    # Blocks with little error, such as a winter's, hardly count among them.
    sizes = own / max(own.sum(), 1e-9) + theirs / theirs.sum()
    degrees = max(sizes.sum() ** 2 / (sizes**2).sum() - 1, 1)
    widening = stdtrit(degrees, INTERVAL[1]) / ndtri(INTERVAL[1]) * np.sqrt(1 + 1 / degrees)
    limits = ratio + widening * (np.quantile(ratios, INTERVAL) - ratio)
    return 1 - np.exp(limits[::-1] / 2)


def _verdict(gain: float, low: float) -> str:
    if np.isnan(gain):
        return "not assessable"
    if gain <= 0:
        return "does not beat persistence"
    return "beats persistence" if low > 0 else "may beat persistence"


def _probability(cases: Cases, target: Target) -> dict[str, float]:
    observed = cases["observed"]
    quantiles = np.column_stack([cases[name] for name in QUANTILE_COLUMNS])
    inside = (cases["q10"] <= observed + SLACK) & (observed - SLACK <= cases["q90"])
    in_bloom = cases["season"] == "bloom"
    scores = {
        "quantile_score": quantile_loss(quantiles, observed).mean(),
        "cover80": inside.mean(),
        "cover80_bloom": inside[in_bloom].mean() if in_bloom.any() else np.nan,
    }
    for threshold in target.thresholds.values():
        above, column = reached(observed, threshold, target), chance_column(threshold)
        brier = np.mean((cases[column] - above) ** 2) if above.any() else np.nan
        scores[f"brier_{column.removeprefix('p_')}"] = brier
    first = target.first_threshold
    quiet = cases["mean_persistence"] < to_log(first, target).round(DECIMALS)
    rose = reached(observed[quiet], first, target)
    return scores | {
        "onset_precision": _average_precision(rose, cases[chance_column(first)][quiet])
    }


def _average_precision(happened: np.ndarray, chance: np.ndarray) -> float:
    from sklearn.metrics import average_precision_score

    return float(average_precision_score(happened, chance)) if happened.any() else np.nan
