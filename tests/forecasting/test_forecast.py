from datetime import date

import numpy as np
import pandas as pd
import pytest

import hab_ray
from hab_ray.data.reading import read_record
from hab_ray.ensemble.columns import QUANTILE_COLUMNS
from hab_ray.forecasting.outlook import Outlook
from hab_ray.pages.notices import in_words


def said(table):
    return " ".join(table.attrs["notices"])


def test_quantiles_chances_and_levels_agree(river_model, river):
    table = hab_ray.backtest(river_model, river, "2023-01-01")
    assert (np.diff(table[QUANTILE_COLUMNS]) >= 0).all()
    assert (table["q05"] >= 0).all()
    assert (table["p_1000"] >= table["p_10000"]).all()
    assert (table.loc[table["q50"] > np.log10(1002), "p_1000"] >= 0.5).all()
    assert (table.loc[table["q90"] < np.log10(1000), "p_1000"] <= 0.1).all()
    np.testing.assert_allclose(table.filter(regex="^chance_").sum(axis=1), 1)
    # After one high sample, the alert comes exactly when the next is high too.
    armed = table.query("horizon == 1 and alert_level == 'none' and last_count >= 1000")
    assert len(armed) > 3
    np.testing.assert_allclose(1 - armed["chance_none"], armed["p_1000"])
    assert (
        table.query("horizon == 1 and alert_level == 'none' and last_count < 1000")["chance_none"]
        == 1
    ).all()


def test_thresholds_can_change_at_forecast_time_but_the_target_cannot(river_model, river):
    table = hab_ray.forecast(river_model, river, config={"target": {"thresholds": "recreation"}})
    assert list(table.filter(regex=r"^p_\d")) == ["p_20000", "p_100000"]
    with pytest.raises(hab_ray.SettingsError, match="log_offset"):
        hab_ray.forecast(river_model, river, config={"target": {"log_offset": 0.1}})


def test_a_week_with_no_count_is_still_the_origin(river_model, river_frames):
    samples, rain = river_frames
    flood = samples[~samples["date"].between("2023-07-17", "2023-07-30")]
    table = hab_ray.forecast(river_model, [flood, rain], as_of="2023-07-26")
    assert set(table["origin"]) == {pd.Timestamp("2023-07-24")}
    assert (table["count_age_weeks"] >= 2).all()
    assert "The origin week has no result" in said(table)


@pytest.mark.parametrize("last_rain", [None, "2024-05-01"])
def test_absent_rain_is_named_and_is_not_dry_weather(river_model, river_frames, last_rain):
    samples, rain = river_frames
    given = [samples] if last_rain is None else [samples, rain[rain["date"] <= last_rain]]
    table = hab_ray.forecast(river_model, given)
    dry = hab_ray.forecast(river_model, [samples, rain.assign(rain_mm=0.0)])
    assert set(table["lacked"]) == {"rain_mm"}
    assert set(dry["lacked"]) == {""}
    assert "lack the latest rain readings" in said(table)
    assert (table["mean"] - dry["mean"]).abs().max() > 0.02


def test_an_unknown_station_with_a_few_counts_gets_a_forecast_that_says_so(river_model):
    weeks = pd.date_range("2024-07-01", periods=3, freq="7D")
    table = hab_ray.forecast(
        river_model, pd.DataFrame({"station": "Pond", "date": weeks, "cells": 8000})
    )
    assert {"training", "earlier_years", "neighbours"} <= set(table["lacked"][0].split())
    assert "did not include Pond" in said(table)
    assert 300 < table["cells"][0] < 100_000


def test_a_day_that_has_not_come_is_refused(river_model, river):
    with pytest.raises(hab_ray.DataError, match="has not begun"):
        hab_ray.forecast(river_model, river, as_of=pd.Timestamp.today() + pd.Timedelta(days=30))


def test_drivers_name_a_rise_upstream_and_their_share(river_model, river_frames):
    samples, rain = river_frames
    samples = samples[samples["date"] <= "2024-06-16"].copy()
    upstream, below, _ = samples["station"].unique()
    samples.loc[samples["date"] >= "2024-05-27", "cells"] = 300
    samples.loc[samples.index[samples["station"] == upstream][-1], "cells"] = 900_000
    settings = river_model.settings()
    record = hab_ray.check([samples, rain]).record
    drivers = Outlook.make(river_model, record, settings, drivers=True).drivers
    own = drivers[(drivers["station"] == below) & (drivers["horizon"] == 1)].set_index("words")
    assert own.loc["counts upstream are rising", "effect"] > 0
    assert own["share"].sum() == pytest.approx(own["explained"].iloc[0], abs=0.01)
    assert drivers["explained"].between(0.01, 1).all()


def test_no_driver_speaks_of_a_usual_rise_beside_a_forecast_of_none(river_model, river):
    for day in pd.date_range("2023-01-15", "2023-04-30", freq="14D"):
        table = hab_ray.forecast(river_model, river, as_of=day, drivers=True)
        assert not table.query("q50 == 0")["drivers"].str.contains("usually higher").any()


def test_a_short_record_is_said_to_lack_earlier_years_and_not_its_readings(
    river_model, river_frames
):
    samples, rain = river_frames
    table = hab_ray.forecast(river_model, [samples[samples["date"] >= "2024-07-01"], rain])
    assert set(table["lacked"]) == {"earlier_years"}


def test_no_driver_speaks_of_upstream_where_there_is_none(river_model, river):
    topics = pd.concat(
        Outlook.make(river_model, river, river_model.settings(), day, drivers=True).drivers
        for day in pd.date_range("2023-05-07", periods=6, freq="28D")
    )
    assert set(topics.query("topic == 'upstream'")["station"]) == {"SIM-A2", "SIM-A3"}


def test_a_closed_station_leaves_its_alert_and_is_named(river_model, river_frames):
    samples, rain = river_frames
    closed = samples[(samples["station"] != "SIM-A3") | (samples["date"] < "2023-08-15")].copy()
    closed.loc[closed["station"].eq("SIM-A3") & (closed["date"] > "2023-07-01"), "cells"] = 50_000
    soon, late = (
        hab_ray.forecast(river_model, [closed, rain], as_of=day)
        for day in ("2023-09-10", "2024-03-10")
    )
    assert [table["alert_level"].iloc[-1] for table in (soon, late)] == ["warning", "none"]
    assert "no result for Simulated A3 in over half a year" in said(late)
    assert "half a year" not in said(soon)


@pytest.mark.parametrize(
    ("row", "column", "told"), [(-1, "cells", True), (-30, "cells", False), (-1, "ph", False)]
)
def test_a_recent_count_that_was_set_aside_is_told(river_model, river_frames, row, column, told):
    samples = river_frames[0].astype({column: object})
    samples.loc[samples.index[row], column] = "12 (scum)"
    assert ("was not used" in said(hab_ray.forecast(river_model, samples))) == told


@pytest.mark.parametrize(
    ("day", "told"),
    [(day, True) for day in ("2024-08-32", "2204-08-12", "2004-08-12", "", "〃", "상동")]
    + [(day, False) for day in ("Average", "8월 평균", "2015.02.30")],
)
def test_a_count_with_a_mistyped_day_is_told(river_model, river_frames, day, told):
    samples = river_frames[0].astype({"date": str})
    samples.loc[samples.index[-1], "date"] = day
    assert ("was not used" in said(hab_ray.forecast(river_model, samples))) == told


def test_stations_keep_their_trained_places_if_a_table_omits_them(river_model, river_frames):
    samples, rain = river_frames
    whole = hab_ray.forecast(river_model, [samples, rain])
    bare = hab_ray.forecast(river_model, [samples.drop(columns=["river", "river_order"]), rain])
    pd.testing.assert_frame_equal(bare, whole)


def test_a_code_whose_case_has_changed_is_still_the_trained_station(river_model, river_frames):
    samples, rain = river_frames
    lower = samples.drop(columns=["river", "river_order"]).assign(
        station=samples["station"].str.lower()
    )
    whole, changed = (hab_ray.forecast(river_model, [table, rain]) for table in (samples, lower))
    pd.testing.assert_frame_equal(changed.drop(columns="station"), whole.drop(columns="station"))
    assert said(changed) == said(whole)


def test_the_time_of_year_is_not_named_for_a_move_against_the_season(river_model, river):
    against = set()
    for day in pd.date_range("2023-04-02", periods=12, freq="21D"):
        outlook = Outlook.make(river_model, river, river_model.settings(), day, drivers=True)
        rows = outlook.drivers.query("topic == 'season'").merge(outlook.table)
        usual = (rows["mean_seasonal"] - rows["mean_persistence"]) * np.sign(rows["effect"])
        against |= set(rows["phrase"][usual < -0.16])
    assert against == {"season_conditions"}


def test_pythons_tables_say_that_they_are_simulated_and_name_their_model(river_model, river):
    replayed = hab_ray.backtest(river_model, river, "2024-06-01")
    for table in (hab_ray.forecast(river_model, river), replayed):
        labels = table[["simulated", "model", "unit"]].drop_duplicates().to_numpy().tolist()
        assert labels == [[True, river_model.manifest.id, "cells/mL"]]
    with pytest.raises(hab_ray.DataError, match="no row"):
        hab_ray.report(river_model, replayed[:0])


def test_an_old_row_without_a_date_is_told_only_while_a_sample_is_missing(
    river_model, river_frames
):
    samples = river_frames[0].astype({"date": str})
    samples.loc[samples.index[:2], "date"] = ""
    samples = pd.concat([samples, samples[-1:].assign(station="Average", name="", date="")])
    settings = river_model.settings()
    outlook = Outlook.make(river_model, read_record(samples, settings), settings)
    newest = outlook.table["last_sample"].max()
    assert not outlook.table["count_age_weeks"].any()
    for days, told in ((3, False), (10, True)):
        notices = outlook.notices((newest + pd.Timedelta(days=days)).date())
        assert any(notice.kind == "count_set_aside" for notice in notices) == told


@pytest.mark.parametrize("typed", ["2024-08-155", "2042-08-15", ""])
def test_a_misdated_second_sample_of_the_week_is_told(river_model, river_frames, typed):
    samples = river_frames[0].astype({"date": str})
    samples = pd.concat([samples, samples[-1:].assign(date=typed, cells=40_000)])
    settings = river_model.settings()
    outlook = Outlook.make(river_model, read_record(samples, settings), settings)
    notices = outlook.notices(outlook.table["last_sample"].max().date())
    assert "count_set_aside" in {notice.kind for notice in notices}


def test_a_notice_about_many_stations_names_the_first_and_counts_the_rest(river_model):
    rows = [(f"S{n}", "2024-08-12" if n < 5 else "2024-08-05", 9) for n in range(40)]
    settings = river_model.settings()
    record = read_record(pd.DataFrame(rows, columns=["station", "date", "cells"]), settings)
    outlook = Outlook.make(river_model, record, settings)
    stale = next(n for n in outlook.notices(date(2024, 8, 13)) if n.kind == "stale_count")
    assert (len(stale.stations), stale.text.count(", S")) == (35, 29)
    assert "and 5 more" in stale.text
    assert in_words(stale, outlook).en == stale.text


def test_a_stations_last_three_rows_without_dates_are_told(river_model, river_frames):
    samples = river_frames[0].astype({"date": str})
    samples.loc[samples.index[samples["station"] == "SIM-A1"][-3:], "date"] = ""
    settings = river_model.settings()
    outlook = Outlook.make(river_model, read_record(samples, settings), settings)
    notices = outlook.notices(outlook.table["last_sample"].max().date())
    assert "count_set_aside" in {notice.kind for notice in notices}


def test_a_row_without_a_date_is_not_called_an_unread_file(river_model, river_frames):
    samples = river_frames[0].astype({"date": str})
    samples = pd.concat([samples, samples[-1:].assign(date="")])
    settings = river_model.settings()
    outlook = Outlook.make(river_model, read_record(samples, settings), settings)
    kinds = {notice.kind for notice in outlook.notices(date(2024, 9, 1))}
    assert "count_set_aside" in kinds
    assert "file_unread" not in kinds
