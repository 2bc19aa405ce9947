"""Scores in the terminal."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hab_ray.config import HORIZONS, Settings
from hab_ray.ensemble.columns import COMPARED
from hab_ray.ensemble.model import Model
from hab_ray.evaluation.onsets import onset_scores
from hab_ray.evaluation.scores import BASELINES, BLOCK_WEEKS, FEWEST_BLOCKS, compare, skill
from hab_ray.pages import rounding

LABELS = COMPARED | {"final": "final blend"}
NOT_ASSESSABLE = "n/a"


def print_held_out(model: Model) -> None:
    print_scores(model.table("held_out"), model.manifest.settings, "Held-out")
    if model.manifest.simulated:
        print("Simulated data: these scores say nothing about a real river.")


def print_scores(table: pd.DataFrame, settings: Settings, title: str) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    first, last = table["origin"].min(), table["origin"].max()
    console.print(f"{title} origins {first:%Y-%m-%d} to {last:%Y-%m-%d}, on the log scale")
    by_horizon = skill(table, settings.target)
    if by_horizon.empty:
        console.print("Not assessable: no count is followed by another within four weeks.")
        return
    console.print(_side_by_side(table, settings))
    console.print(_final(by_horizon.set_index("horizon").reindex(HORIZONS)))
    console.print(_by_station(table, settings))
    console.print(_by_season(table, settings))
    _print_onsets(console, table, settings)
    if unverified := sorted(set(table["horizon"][~table["verified"]])):
        console.print(f"Unverified, for lack of samples: weeks {', '.join(map(str, unverified))}.")


def _side_by_side(table: pd.DataFrame, settings: Settings) -> Table:
    rmse = compare(table, settings.target).pivot(index="forecast", columns="horizon", values="rmse")
    shown = _table("RMSE", *(f"week {horizon}" for horizon in HORIZONS))
    for name in sorted(LABELS, key=lambda name: name in BASELINES):
        cells = map(_number, rmse.loc[name].reindex(HORIZONS))
        shown.add_row(LABELS[name], *cells, style="bold" if name == "final" else None)
    return shown


def _final(scores: pd.DataFrame) -> Table:
    shown = _table("final blend", *(f"week {horizon}" for horizon in HORIZONS))
    for name in BASELINES:
        gains = [_gain(row, name) for _, row in scores.iterrows()]
        shown.add_row(f"gain on {name}", *(gain for gain, _ in gains))
        shown.add_row("  90% interval", *(interval for _, interval in gains))
    names = {"quantile_score": "quantile score", "cover80_bloom": "80% cover in bloom"}
    names |= {c: f"Brier at {c.removeprefix('brier_')}" for c in scores if c.startswith("brier_")}
    for column, name in (names | {"onset_precision": "onset precision"}).items():
        shown.add_row(name, *map(_number, scores[column]))
    shown.caption = (
        "Onset precision: how well the chances rank rises past the first threshold; 1 is best. "
        f"{NOT_ASSESSABLE}: not assessable, as nothing varied or reached it, or no earlier year "
        "was given. "
        f"An interval needs origins in {FEWEST_BLOCKS} spans of {BLOCK_WEEKS} weeks."
    )
    return shown


def _by_station(table: pd.DataFrame, settings: Settings) -> Table:
    names = dict(zip(table["station"], table["name"], strict=True))
    shown = _table("station", "RMSE", "gain", "90% interval", "over all four weeks")
    weak = skill(table, settings.target, ["station", "horizon"]).query("gain_persistence <= 0")
    for _, row in skill(table, settings.target, ["station"]).iterrows():
        verdict = row["verdict"]
        weeks = sorted(weak["horizon"][weak["station"] == row["station"]])
        if weeks and row["gain_persistence"] > 0:
            verdict += f"\nbut not in week {', '.join(map(str, weeks))}"
        gain = _gain(row, "persistence")
        shown.add_row(Text(names[row["station"]]), _number(row["rmse"]), *gain, verdict)
    return shown


def _by_season(table: pd.DataFrame, settings: Settings) -> Table:
    months = ", ".join(map(str, settings.target.bloom_months))
    names = {"bloom": f"bloom: months {months}", "other": "other months"}
    shown = _table("season", "RMSE", "gain", "90% interval")
    for _, row in skill(table, settings.target, ["season"]).sort_values("season").iterrows():
        shown.add_row(names[row["season"]], _number(row["rmse"]), *_gain(row, "persistence"))
    shown.caption = "The setting target.bloom_months gives the months."
    return shown


def _print_onsets(console: Console, table: pd.DataFrame, settings: Settings) -> None:
    scores = onset_scores(table, settings)
    console.print(f"Alert onsets, called at a {settings.call_chance:.0%} chance within four weeks")
    if not scores["onsets"].any():
        wrong = scores["false_calls"].iloc[0]
        console.print(f"Not assessable: no alert began. The forecast falsely called {wrong}.")
        return
    shown = _table("forecast", "caught", "missed", "falsely called", "mean lead, weeks")
    for row in scores.itertuples():
        counts = map(str, (row.caught, row.missed, row.false_calls))
        shown.add_row(LABELS[row.forecast], *counts, _number(row.lead_weeks, ".1f"))
    shown.caption = "Persistence calls once a high count is in, so compare the leads too."
    console.print(shown)


def _table(first: str, *others: str) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in others:
        table.add_column(header, justify="right")
    return table


def _gain(row: pd.Series, baseline: str) -> tuple[str, str]:
    gain, low, high = (row[f"gain_{baseline}{end}"] for end in ("", "_low", "_high"))
    lowest = rounding.gain(low).removesuffix("%")
    interval = "" if pd.isna(low) else f"{lowest} to {rounding.gain(high)}"
    return rounding.gain(gain, NOT_ASSESSABLE), interval


def _number(value: float, form: str = ".3f") -> str:
    return rounding.score(value, form, NOT_ASSESSABLE)
