from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from hab_ray.config import Settings
from hab_ray.errors import DataError
from hab_ray.models import FAMILIES
from hab_ray.training import tasks
from hab_ray.training.plan import make_plan
from tests.training_in_process import TINY, train_in_process

SETTINGS = Settings().updated(TINY)


def with_counts_scrambled_from(record, day):
    samples = record.samples
    later = samples["date"] >= pd.Timestamp(day)
    return replace(
        record,
        samples=samples.assign(cells=samples["cells"].mask(later, samples["cells"] * 0 + 777)),
    )


def test_the_standard_plan_has_fifty_trials_and_five_resampled_seeds_per_family(river):
    plan = make_plan(river, Settings())
    assert [study.trials for study in plan.studies()] == [50] * 4
    final = [
        order
        for study in plan.studies()
        for order in plan.fit_orders(study.group, study.family, {})
        if order.stage == "final" and order.resampled
    ]
    assert len({order.seed for order in final}) == len(final) == 20


def test_a_resample_draws_whole_weeks(river):
    origins = make_plan(river, SETTINGS).groups["all"].inputs.origin
    first, second = (tasks.resample_weeks(origins, seed) for seed in (1, 2))
    assert (pd.Series(first).groupby(origins).nunique() == 1).all()
    assert 0.28 < (first == 0).mean() < 0.45
    assert (first != second).any()


@pytest.mark.parametrize("family", ["lightgbm", "cnn_lstm"])
def test_a_trial_sees_nothing_of_the_held_out_year(river, family):
    group = make_plan(river, SETTINGS).groups["all"]

    def loss(day):
        changed = make_plan(with_counts_scrambled_from(river, day), SETTINGS).groups["all"]
        return tasks.trial_loss(changed, family, {})

    assert loss(group.held_out.start) == tasks.trial_loss(group, family, {})
    assert loss(group.folds[-1].start) != tasks.trial_loss(group, family, {})


def test_the_pooled_networks_parts_make_up_its_trial(river):
    plan = make_plan(river, SETTINGS)
    (study,) = (study for study in plan.studies() if len(study.parts) > 1)
    loss = partial(tasks.trial_loss, plan.groups["all"], study.family, {})
    assert study.family == "cnn_lstm"
    assert np.mean([loss(part=part) for part in study.parts]) == loss()


def test_the_held_out_year_is_forecast_by_as_many_seeds_as_are_saved(river):
    plan = make_plan(river, SETTINGS)
    orders = [
        order for order in plan.fit_orders("all", "lightgbm", {}) if order.stage == "held_out"
    ]
    first, second = (tasks.fit(plan.groups["all"], order).arrays["forecasts"] for order in orders)
    assert not np.array_equal(first, second)
    scored = train_in_process(river).table("held_out")["mean_lightgbm"]
    bagged = np.maximum((first + second) / 2, 0)
    np.testing.assert_allclose(np.sort(scored), np.sort(bagged, axis=None), atol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_folds_first_forecast_learned_nothing_from_later_weeks(river, family):
    plan = make_plan(river, SETTINGS)
    order = plan.fit_orders("all", family, {})[-1]
    changed = make_plan(with_counts_scrambled_from(river, order.cutoff + 7), SETTINGS)
    ours, theirs = (tasks.fit(p.groups["all"], order).arrays["forecasts"] for p in (plan, changed))
    np.testing.assert_array_equal(ours[0], theirs[0])
    assert not np.array_equal(ours, theirs)


def test_held_out_forecasts_rest_on_no_held_out_outcome(river):
    start = make_plan(river, SETTINGS).groups["all"].held_out.start
    ours, theirs = (
        train_in_process(record).table("held_out").set_index("origin").loc[pd.Timestamp(start)]
        for record in (river, with_counts_scrambled_from(river, start + 7))
    )
    assert len(ours) == 12
    pd.testing.assert_frame_equal(
        *(t.drop(columns=["observed", "observed_level"]) for t in (ours, theirs))
    )


def test_a_short_record_is_refused_with_what_it_has_and_needs(river):
    with pytest.raises(DataError, match=r"too short.*counts in \d+ weeks.*needs 30"):
        make_plan(river.until(pd.Timestamp("2020-01-31")), Settings())


def test_the_fingerprint_follows_data_and_settings_but_not_hardware(river):
    def fingerprint(record=river, **changes):
        return make_plan(record, Settings().updated(changes)).fingerprint

    assert fingerprint() == fingerprint(gpu="off", max_cpus=1)
    wetter = replace(river, daily=river.daily.assign(rain_mm=river.daily["rain_mm"] + 1))
    others = [
        fingerprint(seed=1),
        fingerprint(wetter),
        fingerprint(with_counts_scrambled_from(river, "2024-08-01")),
    ]
    assert len({fingerprint(), *others}) == 4


def test_more_stations_apart_than_an_archive_holds_are_refused_before_training(river):
    config = {"budget": {"seeds": 50, "effort": 20}}
    assert make_plan(river, Settings().updated(config)).groups
    with pytest.raises(DataError, match=r"each of 3 stations .* holds about 2"):
        make_plan(river, Settings().updated(config, pooling="station"))
    with pytest.raises(DataError, match=r"Lower budget\.seeds"):
        make_plan(river, Settings().updated({"budget": {"seeds": 50, "effort": 60}}))


def test_a_first_bloom_in_the_held_out_year_is_beyond_the_experience_that_scores_it(river):
    start = make_plan(river, Settings().updated(TINY)).groups["all"].held_out.start
    cells = river.samples["cells"]
    quiet = river.samples.assign(cells=cells.where(river.samples["date"] >= start, 0 * cells))
    held_out = train_in_process(replace(river, samples=quiet)).table("held_out")
    blooming = held_out.query("last_count > 3000 and count_age_weeks == 0")
    assert blooming["lacked"].str.contains("experience").mean() > 0.9
