"""The report: whether a model can be trusted, and how it came to be."""

from typing import Any

import pandas as pd

from hab_ray.config import HORIZONS, QUANTILE_LEVELS, Settings, Target
from hab_ray.ensemble.columns import COMPARED, chance_column
from hab_ray.ensemble.model import Model
from hab_ray.evaluation.onsets import onset_events, onset_scores
from hab_ray.evaluation.scores import BASELINES, cases_of, compare, skill
from hab_ray.pages import anatomy, verdict
from hab_ray.pages.axis import log_axis
from hab_ray.pages.calibration import reliability, shares_below
from hab_ray.pages.notices import replay_notices
from hab_ray.pages.page import render
from hab_ray.pages.rounding import exact
from hab_ray.pages.text import Text, as_given, join, say, station_name, target_name, unit_name


def training_report(
    model: Model, backtest: pd.DataFrame | None = None, settings: Settings | None = None
) -> str:
    """On the held-out period, or on a `backtest` that was made under `settings`."""
    manifest, settings = model.manifest, settings or model.manifest.settings
    target, kind = settings.target, "held_out" if backtest is None else "backtest"
    table = model.table("held_out") if backtest is None else backtest
    known = {station.code: station_name(station) for station in manifest.stations}
    names = {
        code: known.get(code) or as_given(name)
        for code, name in table[["station", "name"]].drop_duplicates().to_numpy()
    }
    by_horizon, by_station = skill(table, target), skill(table, target, ["station"])
    by_horizon = by_horizon.sort_values("horizon")
    weak = [names[code] for code in by_station["station"][by_station["verdict"] == verdict.WEAK]]
    onsets, trials = onset_scores(table, settings), model.table("trials")
    searches = anatomy.searches(manifest, trials)

    overall = skill(table, target, [])
    sentences = [
        say(f"verdict.{kind}", n=len(names), **verdict.period(table)),
        verdict.skill_sentences(overall, by_horizon, weak),
        verdict.onset_sentence(onsets, settings),
    ]
    if unverified := sorted(set(table["horizon"][~table["verified"]])):
        sentences.append(say("notice.unverified", detail=", ".join(map(str, unverified))))
    name = say(f"report.{kind}", variable=target_name(target))
    return render(
        "report",
        name,
        None,
        name=name,
        manifest=manifest,
        simulated=manifest.simulated or any(table.get("simulated", ())),
        settings=settings,
        unit=unit_name(target),
        notices=replay_notices(table, manifest),
        grade=say(f"conclusion.{next(iter(overall['verdict']), 'not assessable')}"),
        verdict=join(sentences, " "),
        names=names,
        forecast_name=anatomy.forecast_name,
        by_horizon=by_horizon.to_dict("records"),
        by_station=by_station.to_dict("records"),
        rmse=compare(table, target).set_index(["forecast", "horizon"])["rmse"].to_dict(),
        compared=[*(name for name in COMPARED if name not in BASELINES), "final", *BASELINES],
        briers={v: chance_column(v).replace("p_", "brier_") for v in target.thresholds.values()},
        onsets=onsets.to_dict("records"),
        events=onset_events(table, settings).to_dict("records"),
        searches=searches,
        bars=anatomy.bar_charts(model, trials),
        data=_charts(table, by_horizon, target)
        | {"searches": {search.family: search.courses for search in searches}},
    )


def _charts(table: pd.DataFrame, by_horizon: pd.DataFrame, target: Target) -> dict[str, Any]:
    cases = cases_of(table, target)
    drawn = table.assign(day=table["week"].to_numpy("datetime64[D]").astype(int))
    drawn = drawn[["station", "day", "horizon", "observed", "q10", "q50", "q90"]]
    words: dict[str, Text] = {
        key: say(f"chart.{key}")
        for key in ("ahead", "quantile", "below", "stated", "reached", "trial", "loss")
    }
    return {
        "words": {key: vars(text) for key, text in words.items()},
        "axis": log_axis(float(drawn[["observed", "q90"]].max().max()), target),
        "weeks": {
            code: _plain(own.drop(columns="station")) for code, own in drawn.groupby("station")
        },
        "gains": [
            {
                "name": vars(anatomy.forecast_name(name)),
                "rows": _plain(
                    by_horizon.reindex(
                        columns=["horizon", *(f"gain_{name}{e}" for e in ("", "_low", "_high"))]
                    )
                ),
            }
            for name in BASELINES
        ],
        "levels": QUANTILE_LEVELS,
        "calibration": [
            {"name": vars(say("word.weeks_ahead", n=horizon)), "shares": shares_below(own)}
            for horizon in HORIZONS
            if len(own := cases[cases["horizon"] == horizon])
        ],
        "reliability": [
            {"name": vars(as_given(f"≥ {exact(value)}")), "rows": rows}
            for value in target.thresholds.values()
            if (rows := reliability(cases, value, target))
        ],
    }


def _plain(table: pd.DataFrame) -> list[list[float | None]]:
    """Rows of numbers as JSON can hold them."""
    return table.round(3).astype(object).where(table.notna(), None).to_numpy().tolist()
