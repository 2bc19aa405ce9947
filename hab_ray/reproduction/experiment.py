"""Runs the paper's recipe on one station, and writes its tables and figures."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hab_ray import storage
from hab_ray.config import HORIZONS, Settings
from hab_ray.data.columns import label
from hab_ray.data.panel import week_numbers
from hab_ray.data.record import Record, Station
from hab_ray.data.safe_csv import csv_bytes
from hab_ray.data.stations import find_station
from hab_ray.ensemble.columns import COMPARED
from hab_ray.ensemble.model import Model
from hab_ray.errors import DataError, SettingsError
from hab_ray.evaluation.backtest import replay
from hab_ray.evaluation.scores import compare
from hab_ray.features import Inputs, build_inputs
from hab_ray.features.inputs import variable_of
from hab_ray.reproduction import published
from hab_ray.reproduction.figures import correlation_figure, forecast_figure
from hab_ray.reproduction.folder import DEPARTURES_HEADING, FIGURES, NOTES, RUN, TABLES
from hab_ray.training.pipeline import carry_out
from hab_ray.training.plan import PRESETS, budget, make_plan

LABELS = {name: COMPARED.get(name, "final") for name in (*published.RESULTS, "persistence")}


@dataclass(frozen=True)
class Reproduction:
    """The scores beside the published ones, what led to them, and notes on this run."""

    results: pd.DataFrame
    best_parameters: pd.DataFrame
    correlation: pd.DataFrame
    forecasts: pd.DataFrame
    notes: tuple[str, ...]


def run_experiment(
    record: Record,
    settings: Settings,
    out: str,
    station: str | None,
    years: tuple[int, int],
    overwrite: bool,
    progress: bool,
) -> Reproduction:
    """Train from the first of `years` up to the second, and test on the second."""
    first_year, test_year = years
    if not 1900 < first_year < test_year < 2200:
        raise SettingsError("The first training year has to come before the test year.")
    site = find_station(record.stations, station) if station else _default_station(record)
    record, test_start = _one_station(record, site, years), pd.Timestamp(test_year, 1, 1)
    known = record.until(test_start - pd.Timedelta(days=1))
    inputs = build_inputs(known, settings).only_targets(np.array(HORIZONS) == 1)
    try:
        plan = make_plan(known, settings, inputs)
    except DataError as error:
        raise DataError(f"In the training years, {first_year}-{test_year - 1}: {error}") from None
    model = carry_out(plan, storage.join(out, RUN), overwrite, progress)

    table = replay(model, record, settings, test_start).query("horizon == 1")
    table = table[table["week"].dt.year == test_year]
    forecasts = table.assign(mean_final=table["mean"])[
        ["station", "origin", "horizon", "week", "observed", *(f"mean_{name}" for name in LABELS)]
    ]
    title = f"{site.name}{' (simulated)' * record.simulated}"
    headline = f"{title}, one week ahead: {first_year}-{test_year - 1} against {test_year}."
    result = Reproduction(
        results=_beside_published(compare(table, settings.target)),
        best_parameters=_best_parameters(model),
        correlation=_correlation(inputs),
        forecasts=forecasts.reset_index(drop=True),
        notes=(headline, *_notes(model, inputs)),
    )
    figures = (
        correlation_figure(result.correlation.set_index("variable"), title),
        forecast_figure(forecasts, LABELS, settings.target, headline),
    )
    # The notes come first, so that a run which is cut short still knows its files.
    files = {NOTES: "\n".join([*result.notes, ""]).encode()}
    files |= {f"{name}.csv": csv_bytes(getattr(result, name)) for name in TABLES}
    files |= zip(FIGURES, figures, strict=True)
    for name, content in files.items():
        storage.write_bytes(storage.join(out, name), content)
    return result


def _default_station(record: Record) -> Station:
    if len(record.stations) == 1:
        return record.stations[0]
    try:
        return find_station(record.stations, published.STATION)
    except DataError:
        names = ", ".join(station.name for station in record.stations[:30])
        raise DataError(f"Choose one of the stations with --station: {names}.") from None


def _one_station(record: Record, site: Station, years: tuple[int, int]) -> Record:
    samples = record.samples
    samples = samples[(samples["station"] == site.code) & samples["date"].dt.year.between(*years)]
    days = samples["date"][samples["cells"].notna()]
    weeks = week_numbers(days.to_numpy())
    followed = days.dt.year[np.isin(weeks + 1, weeks)]
    if (followed == years[1]).sum() < 2 or not (followed < years[1]).any():
        raise DataError(
            f"The paper forecasts one week ahead, so {site.name} needs counts in consecutive weeks "
            f"both in {years[0]}-{years[1] - 1} and in {years[1]}. "
            "Choose the years with --first-year and --test-year."
        )
    return replace(record, samples=samples, stations=(site,))


def _beside_published(scores: pd.DataFrame) -> pd.DataFrame:
    measures = ["r2", "mae", "rmse"]
    theirs = pd.DataFrame(published.RESULTS, index=measures).T.add_prefix("published_")
    ours = scores.set_index("forecast").reindex(list(LABELS))[["n", *measures]]
    return ours.join(theirs).rename(index=LABELS).rename_axis("model").reset_index()


def _best_parameters(model: Model) -> pd.DataFrame:
    rows = [
        (LABELS[family], name, round(value, 6))
        for family, params in model.manifest.groups[0].params.items()
        for name, value in params.items()
    ]
    return pd.DataFrame(rows, columns=["model", "parameter", "value"])


def _correlation(inputs: Inputs) -> pd.DataFrame:
    names = {"own.latest": "log count", "season.month": "month"}
    columns = [names.get(name) or label(variable_of(name) or name)[0] for name in inputs.channels]
    weekly = pd.DataFrame(inputs.window[inputs.age == 0, -1], columns=columns)
    return weekly.dropna(axis=1, how="all").corr().rename_axis("variable").reset_index()


def _notes(model: Model, inputs: Inputs) -> list[str]:
    used = model.manifest.groups[0].variables
    unused: dict[str, list[str]] = {}
    for channel, variable in enumerate(map(variable_of, inputs.channels)):
        if variable and variable not in used:
            absent = np.isnan(inputs.window[..., channel]).all()
            why = "this record has none" if absent else "here they are too sparse or never vary"
            unused.setdefault(why, []).append(label(variable)[0])
    settings = model.manifest.settings
    target = "the count" if settings.target.column == "cells" else label(settings.target.column)[0]
    return [
        f"Inputs: {', '.join([target, 'month', *(label(name)[0] for name in used)])}.",
        *(
            f"The paper also uses these; {why}: {', '.join(names)}."
            for why, names in unused.items()
        ),
        f"The published figures are for {published.STATION} in {published.TEST_YEAR}.",
        f"The search and the fits took {sum(model.manifest.stage_seconds.values()):.0f} s.",
        DEPARTURES_HEADING,
        *(
            f"- budget.{name} is {amount:g}, not the recipe's {usual:g}, as the settings ask."
            for name, amount in budget(settings).items()
            if amount != (usual := PRESETS["paper"][name])
        ),
        *(f"- {departure}" for departure in published.DEPARTURES),
    ]
