"""A simulated river whose counts step to another level."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hab_ray
from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.features import build_inputs
from hab_ray.forecasting.drivers import explain
from hab_ray.forecasting.forecast import answer, prepare
from hab_ray.forecasting.outlook import Outlook
from hab_ray.models.guide import Guide
from hab_ray.models.steps import NOTABLE_STEP, SIZES, STEP_CHANCE, _expected_sizes
from tests.training_in_process import train_in_process


@pytest.fixture(scope="module")
def frames():
    """Long enough that the model has seen good and poor years, and takes neither for a step."""
    return hab_ray.simulate(stations=3, years=9, seed=5)


@pytest.fixture(scope="module")
def model(frames):
    return trained(frames, "2022-12-31")


def trained(data, until):
    return train_in_process(read_record(list(data), Settings(), until=pd.Timestamp(until)))


def stepped(frames, factor, first, last="2100", stations=1):
    samples, rain = frames
    chosen = samples["station"].isin(samples["station"].unique()[-stations:])
    chosen &= samples["date"].between(first, last)
    return [samples.assign(cells=(samples["cells"] * np.where(chosen, factor, 1)).round()), rain]


def without_steps(model):
    groups = tuple(g.model_copy(update={"step_chance": 0}) for g in model.manifest.groups)
    return hab_ray.Model(model.manifest.model_copy(update={"groups": groups}), model.files)


def test_an_unchanged_river_is_left_alone(model, frames):
    assert hab_ray.backtest(model, list(frames), "2023-01-01")["step"].abs().max() < NOTABLE_STEP


@pytest.mark.parametrize(("factor", "word"), [(0.03, "below"), (30, "above")])
def test_a_step_is_followed_and_named_at_its_station_only(model, frames, factor, word):
    data = stepped(frames, factor, "2023-03-01")
    tables = [hab_ray.backtest(m, data, "2023-11-01") for m in (model, without_steps(model))]
    here = tables[0]["station"] == data[0]["station"].unique()[-1]
    followed, ignored = (((t["mean"] - t["observed"])[here] ** 2).mean() for t in tables)
    assert followed < 0.9 * ignored
    assert (tables[0]["step"][here] * np.log10(factor) > 0).all()
    assert tables[0]["step"][~here].abs().mean() < 0.1

    name = tables[0]["name"][here].iloc[0]
    notices = hab_ray.forecast(model, data).attrs["notices"]
    assert any(f"Results at {name} have long run well {word}" in notice for notice in notices)
    assert f"{name} long ran well away" in hab_ray.report(model, tables[0])
    assert "long ran well away" not in hab_ray.report(model, tables[1])


def test_a_backtest_and_a_forecast_follow_the_same_step(model, frames):
    data = stepped(frames, 0.03, "2023-03-01")
    replayed = hab_ray.backtest(model, data, "2023-06-01")
    replayed = replayed[replayed["origin"] == "2023-10-02"]
    made = hab_ray.forecast(model, data, as_of="2023-10-08")
    assert made["step"].min() < -0.3
    np.testing.assert_allclose(made[["step", "mean"]], replayed[["step", "mean"]], atol=1e-4)


def test_a_step_is_dropped_once_the_counts_are_back(model, frames):
    table = hab_ray.backtest(model, stepped(frames, 0.03, "2023-03-01", "2023-12-31"), "2023-01-01")
    lowest = table.groupby("origin")["step"].min()
    assert lowest["2023-10-02"] < -0.5
    assert lowest["2024-08-05"] > -0.1


def test_training_again_does_not_forget_a_recent_step(frames):
    data = stepped(frames, 0.01, "2023-03-01")
    model = trained(data, "2023-09-30")
    assert hab_ray.forecast(model, data, as_of="2023-10-08")["step"].min() < -0.1


def test_a_step_is_a_driver_of_its_own_and_not_part_of_the_season(model, frames):
    record = read_record(stepped(frames, 0.03, "2023-03-01"), Settings())
    followed, ignored = (
        Outlook.make(each, record, model.settings(), drivers=True).drivers.query(
            "horizon == 4 and station == station.iloc[-1]"
        )
        for each in (model, without_steps(model))
    )
    assert "counts here have long run below what was expected" in followed["words"].tolist()
    seasons = [drivers.set_index("topic")["effect"]["season"] for drivers in (followed, ignored)]
    assert seasons[0] == pytest.approx(seasons[1], abs=0.05)


def test_a_step_is_a_driver_only_where_the_table_tells_of_it(model, frames):
    question = prepare(
        model.manifest, read_record(stepped(frames, 0.03, "2023-03-01"), Settings()), Settings()
    )
    table = answer(model, question)
    assert "step" in set(explain(model, question, table)["topic"])
    assert "step" not in set(explain(model, question, table.assign(step=0.1))["topic"])


def test_the_guide_starts_from_recent_years_after_a_step_long_ago(frames, monkeypatch):
    inputs = build_inputs(
        read_record(stepped(frames, 30, "2022", stations=3), Settings()), Settings()
    )
    known = inputs.before(np.datetime64("2024-01-01"))
    later = inputs.take(inputs.origin >= np.datetime64("2024-01-01"))

    def shortfall():
        level = Guide.fit(known).parts(later)[0]
        return (later.targets - level)[later.targets > 0].mean()

    wandering = shortfall()
    monkeypatch.setattr("hab_ray.models.two_part.YEARLY_WANDER", np.zeros(2))
    assert abs(wandering) < 0.7 * abs(shortfall())


def test_two_odd_months_are_no_step_however_odd_but_four_are():
    evidence = np.tile(-100 * SIZES, (17, 1, 1))
    sizes = _expected_sizes(evidence, STEP_CHANCE)
    assert sizes[8] > -NOTABLE_STEP
    assert sizes[16] < -2 * NOTABLE_STEP


@given(st.integers(0, 1000), st.integers(1, 39), st.sampled_from([0.1, 3, 1000]))
def test_a_step_stays_in_range_and_ignores_later_weeks_and_other_stations(seed, weeks, strength):
    evidence = np.random.default_rng(seed).normal(0, strength, (40, 3, len(SIZES)))
    whole = _expected_sizes(evidence, STEP_CHANCE)
    assert (np.abs(whole) <= SIZES.max() + 1e-9).all()
    part = _expected_sizes(evidence[:weeks, :1], STEP_CHANCE)
    np.testing.assert_allclose(part, whole[:weeks, :1], atol=1e-9)


def test_the_held_out_year_shows_the_step_that_it_followed(frames):
    model = trained(stepped(frames, 0.03, "2023-06-01"), "2024-08-18")
    steps = model.table("held_out").groupby("station")["step"].min()
    assert steps.idxmin() == "SIM-A3"
    assert steps.min() < -NOTABLE_STEP
