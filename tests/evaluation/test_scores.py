import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hab_ray
from hab_ray.config import Settings, Target
from hab_ray.data.reading import read_record
from hab_ray.evaluation.scores import scored, skill
from hab_ray.exports.table import as_csv
from hab_ray.pages.notices import replay_notices
from tests.training_in_process import train_in_process


@pytest.fixture(scope="module")
def table(river_model, river):
    return hab_ray.backtest(river_model, river, "2023-01-01")


def test_scores_come_by_station_season_and_horizon_and_losses_add_up(table):
    final = (
        hab_ray.score(table)
        .query("forecast == 'final'")
        .set_index(["station", "season", "horizon"])
    )
    parts = final.xs("1", level="horizon").drop("all", level="station").drop("all", level="season")
    whole = final.loc[("all", "all", "1")]
    assert len(parts) == 6
    assert np.average(parts["rmse"] ** 2, weights=parts["n"]) == pytest.approx(whole["rmse"] ** 2)
    assert (
        whole["gain_persistence_low"] < whole["gain_persistence"] < whole["gain_persistence_high"]
    )


def test_a_station_where_persistence_wins_is_named(table):
    worst = table["station"].iloc[0]
    spoiled = table.assign(mean=table["mean"] + 3 * (table["station"] == worst))
    verdicts = skill(spoiled, Target(), ["station"]).set_index("station")["verdict"]
    assert verdicts.pop(worst) == "does not beat persistence"
    assert set(verdicts) == {"beats persistence"}


def test_what_never_varied_or_was_never_reached_is_not_assessable(table):
    scores = skill(table.assign(observed=0.0, mean_persistence=0.0), Target())
    assert set(scores["verdict"]) == {"not assessable"}
    assert scores[["gain_persistence", "brier_1000", "onset_precision"]].isna().all(axis=None)


def test_onsets_are_caught_missed_and_falsely_called():
    weeks = pd.date_range("2024-01-01", periods=40, freq="7D")
    level = ["caution" if week in (10, 11, 20) else "none" for week in range(44)]
    # Called three weeks before the first onset, not before the second, and twice running in vain.
    called = (7, 9, 28, 29)
    table = pd.DataFrame(
        {
            "station": "A",
            "origin": origin,
            "horizon": horizon,
            "alert_level": level[week],
            "observed_level": level[week + horizon],
            "p_alert_by": 0.9 * (week in called),
            "observed": 0.0,
            "last_count": 0.0,
            "count_age_weeks": 0,
            **dict.fromkeys(("p_1000", "p_10000", "p_1000000"), 0.0),
            "mean_persistence": 0.0,
            "mean_seasonal": 4.0,
        }
        for week, origin in enumerate(weeks)
        for horizon in (1, 2, 3, 4)
    )
    scores = hab_ray.onsets(table).set_index("forecast")
    assert scores.loc["final"].tolist() == [2, 1, 1, 1, 2, 3]
    assert scores.loc["persistence", ["caught", "false_calls"]].tolist() == [0, 0]
    assert scores.loc["seasonal", ["caught", "lead_weeks"]].tolist() == [2, 4]


def test_scores_equal_the_independent_scorers(real_data, tmp_path):
    weirs = real_data / "nakdong_weirs_2013_2024.csv"
    record = read_record(weirs, Settings(), until=pd.Timestamp("2018-12-31"))
    model = train_in_process(record.until(pd.Timestamp("2016-12-31")))
    table = hab_ray.backtest(model, record, "2017-01-01")
    table.to_csv(tmp_path / "ours.csv", index=False)
    scorer = [sys.executable, real_data.parent / "tools" / "score.py", weirs, tmp_path / "ours.csv"]
    printed = subprocess.check_output(
        [*scorer, "--from", "2017-01-01", "--to", "2018-12-24", "--json"]
    )
    theirs = pd.DataFrame(json.loads(printed)).set_index("forecast")
    ours = hab_ray.score(table[table["week"] <= "2018-12-24"])
    ours = ours.query("station == 'all' and season == 'all'").set_index("forecast")
    ours = ours.rename(columns={"quantile_score": "qs", "onset_precision": "onset_ap"})
    measures = list(theirs.columns.drop("horizon"))
    np.testing.assert_allclose(ours.loc["final", measures], theirs.loc["ours", measures], atol=1e-8)
    np.testing.assert_allclose(
        ours.loc["persistence", "rmse"], theirs.loc["persistence", "rmse"], atol=1e-4
    )


@pytest.mark.parametrize("kept", ["observed.notna()", "week < '2024-01-01'", "horizon == 2"])
def test_onsets_are_not_counted_on_origins_that_lack_a_row(table, kept):
    with pytest.raises(hab_ray.DataError, match="by station or origin"):
        hab_ray.onsets(table.query(kept))


def test_a_backtest_is_scored_only_at_the_thresholds_that_it_was_made_with(table):
    higher = {"target": {"thresholds": {"warning": 10_000}}}
    assert "brier_10000" in hab_ray.score(table, config=higher)
    with pytest.raises(hab_ray.DataError, match="another threshold"):
        hab_ray.onsets(table, config=higher)
    with pytest.raises(hab_ray.DataError, match="config="):
        hab_ray.score(table, config={"target": {"thresholds": "recreation"}})


def test_a_saved_backtest_of_numbered_stations_scores_the_same(river_model, river_frames):
    samples = river_frames[0].drop(columns=["name", "name_ko"])
    samples = samples.assign(station=samples["river_order"], cells=samples["cells"].clip(0, 20_000))
    config = {"target": {"thresholds": "recreation"}}
    table = hab_ray.backtest(river_model, samples, "2023-01-01", config=config)
    saved = pd.read_csv(io.BytesIO(as_csv(table)))
    pd.testing.assert_frame_equal(hab_ray.score(saved, config=config), hab_ray.score(table))
    # Every high count is exactly at the threshold, and persistence calls on the first of two.
    persistence = hab_ray.onsets(saved, config=config).set_index("forecast").loc["persistence"]
    assert persistence["caught"] == persistence["onsets"] > 0
    assert "<html" in hab_ray.report(river_model, saved, config=config)


@pytest.mark.parametrize("weeks", [24, 52])
def test_the_interval_holds_the_true_gain_nine_times_in_ten(table, weeks):
    one = table.query("horizon == 1 and count_age_weeks == 0").dropna(subset="observed")
    origins = pd.date_range("2023-01-02", periods=weeks, freq="7D")
    trials = one.iloc[np.tile(np.arange(weeks), 300)].assign(
        origin=np.tile(origins, 300), station=np.repeat(np.arange(300), weeks)
    )
    # Two forecasts that are equally good, so the true gain is none.
    own, theirs = np.random.default_rng(0).normal(trials["observed"], size=(2, len(trials)))
    scores = skill(trials.assign(mean=own, mean_persistence=theirs), Target(), ["station"])
    held = (scores["gain_persistence_low"] < 0) & (scores["gain_persistence_high"] > 0)
    assert 0.85 < held.mean() < 0.95


def test_with_no_earlier_year_the_seasonal_average_is_not_assessable(river_model, river_frames):
    samples = river_frames[0].query("'2023-01-01' <= date < '2023-12-01'")
    table = hab_ray.backtest(river_model, samples, "2023-01-01")
    scores = hab_ray.score(table).set_index("forecast")
    assert scores.loc["seasonal", "rmse"].isna().all()
    assert scores.loc["final", "gain_seasonal"].isna().all()
    assert scores.loc["final", "gain_persistence"].notna().any()
    assert hab_ray.onsets(table)["forecast"].tolist() == ["final", "persistence"]
    assert "Persistence stood in" in hab_ray.report(river_model, table)


def test_a_lake_that_is_sampled_only_in_summer_keeps_its_seasonal_baseline(river_model, river):
    summers = replace(river, samples=river.samples[river.samples["date"].dt.month.between(5, 10)])
    table = hab_ray.backtest(river_model, summers, "2023-01-01")
    assert "seasonal" in set(hab_ray.onsets(table)["forecast"])
    assert not any("earlier year" in n.en for n in replay_notices(table, river_model.manifest))


def test_a_backtest_says_how_many_forecasts_were_beyond_experience(river_model, river):
    table = hab_ray.backtest(river_model, river, "2024-06-01").assign(lacked="")
    table.loc[scored(table).index[:7], "lacked"] = "experience"
    assert any(n.en.startswith("7 of the") for n in replay_notices(table, river_model.manifest))
