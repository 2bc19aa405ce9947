from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from hab_ray.data.record import from_log
from hab_ray.evaluation.scores import skill
from hab_ray.evaluation.track_record import replayed
from hab_ray.pages import history
from hab_ray.pages.calibration import reliability, shares_below
from hab_ray.pages.fans import fan_charts
from hab_ray.pages.stations import station_outlooks
from tests.pages.outlooks import SUMMER, TODAY, outlook_of


def test_only_weeks_that_the_model_was_not_trained_on_are_replayed(river_model, river):
    settings, until = river_model.settings(), pd.Timestamp(river_model.manifest.trained_until)
    table = replayed(river_model, river.until(until + pd.Timedelta(weeks=3)), settings)
    assert table["week"].min() > until
    assert table["origin"].nunique() == 4
    assert replayed(river_model, river.until(until - pd.Timedelta(weeks=3)), settings) is None


def test_last_week_is_what_the_model_said_last_week(river_model, river, outlook, past):
    said = outlook_of(river_model, river, SUMMER - pd.Timedelta(weeks=1)).table
    recent = history.recent_forecasts(past, outlook)
    changes = history.changes(recent, station_outlooks(outlook, TODAY))
    assert [change.high for change in changes] == pytest.approx(
        said.query("horizon == 1")["cells_high"].tolist(), rel=0.01
    )
    assert [change.level for change in changes] == said["alert_level"][::4].tolist()


def test_a_logged_forecast_stands_before_a_replayed_one(outlook, past):
    logged = past[past["origin"] == past["origin"].unique()[-2]]
    logged = logged.assign(issued=logged["origin"], q10=8.0, q90=9.0, alert_level="outbreak")
    logged = logged.assign(station=logged["station"].str.lower())
    recent = history.recent_forecasts(pd.concat([logged, past], ignore_index=True), outlook)
    changes = history.changes(recent, station_outlooks(outlook, TODAY))
    assert {change.outcomes[-1] for change in changes if not change.now.stale} == {"below"}
    assert "(outbreak" in history.change_sentences(changes)[0].en
    assert "where the log had them" in history.source(recent).en


def test_forecasts_logged_after_their_weeks_are_not_called_issued(outlook, past):
    on_time, late = (
        history.source(history.recent_forecasts(past.assign(issued=day), outlook)).en
        for day in (past["origin"], past["week"].max() + timedelta(days=7))
    )
    assert on_time.startswith("As they were issued")
    assert late.startswith("Replayed")


def test_a_log_of_other_stations_or_of_later_weeks_is_no_history(outlook, past):
    assert history.recent_forecasts(past.assign(station="elsewhere"), outlook) is None
    assert history.recent_forecasts(outlook.table, outlook) is None


def test_the_record_equals_the_scores(river_model):
    table, target = river_model.table("held_out"), river_model.settings().target
    tallies, scores = history.tallies(table, target), skill(table, target).sort_values("horizon")
    assert [t.rmse for t in tallies] == pytest.approx(scores["rmse"].tolist())
    assert [t.rmse_persistence for t in tallies] == pytest.approx(list(scores["rmse_persistence"]))
    assert [t.inside / t.cases for t in tallies] == pytest.approx(scores["cover80"].tolist())


def test_the_usual_range_comes_from_the_same_season_of_earlier_years(outlook):
    samples = outlook.record.samples
    in_season = np.where(samples["date"].dt.month.between(6, 8), 500.0, 0.0)
    counts = np.where(samples["date"].dt.year == 2024, 90_000.0, in_season)
    record = replace(outlook.record, samples=samples.assign(cells=counts))
    for chart in fan_charts(replace(outlook, record=record))["stations"].values():
        usual = {week: ends for week, *ends in chart["usual"]}
        assert from_log(usual[0], outlook.settings.target) == pytest.approx([500, 500], rel=0.01)
        assert usual[-12] == [0, 0]


def test_a_sound_forecast_lies_on_the_diagonal_even_with_many_zeros(outlook):
    random = np.random.default_rng(0)
    centre = random.normal(1, 1.5, 20_000)
    levels = np.array([5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95])
    noise = np.sort(random.normal(size=20_000))
    cases = pd.DataFrame(
        {f"q{n:02d}": np.maximum(centre + np.quantile(noise, n / 100), 0) for n in levels}
    ).assign(
        observed=np.maximum(centre + random.normal(size=len(centre)), 0),
        p_1000=1 - np.searchsorted(noise, 3 - centre) / len(noise),
    )
    assert shares_below(cases) == pytest.approx(levels / 100, abs=0.02)
    assert shares_below(cases.assign(observed=cases["observed"] + 1))[5] < 0.3
    for stated, reached, _ in reliability(cases, 1000, outlook.settings.target):
        assert reached == pytest.approx(stated, abs=0.05)
