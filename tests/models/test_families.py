"""One contract, checked on every family."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hyperopt.pyll.stochastic import sample

from hab_ray.config import Settings
from hab_ray.features import build_inputs
from hab_ray.models import BOOSTERS, FAMILIES, NETWORK, cnn_lstm
from hab_ray.models.base import Lesson, pool
from hab_ray.models.drift import CAUTION, with_drift
from hab_ray.models.guide import Guide, guide_for
from hab_ray.models.scaling import Scaler

CUTOFF = np.datetime64("2023-01-02")
SEARCHED = [name for name, family in FAMILIES.items() if family.searched]


def lesson_of(inputs, effort=0.3):
    return Lesson(inputs.before(CUTOFF).with_targets(), seed=3, effort=effort)


@pytest.fixture(scope="module")
def inputs(river):
    return build_inputs(river, Settings())


@pytest.fixture(scope="module")
def later(inputs):
    return inputs.take(inputs.origin >= CUTOFF)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_beats_persistence_at_every_horizon(family, inputs, later):
    forecast = FAMILIES[family].member.fit(lesson_of(inputs, 1), {}).predict(later).mean(axis=-1)
    own = np.nanmean((forecast - later.targets) ** 2, axis=0)
    assert (own < np.nanmean((later.latest[:, None] - later.targets) ** 2, axis=0)).all()


@pytest.mark.parametrize("preset", ["standard", "paper"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_member_repeats_and_survives_saving(family, preset, river):
    inputs, member = build_inputs(river, Settings(preset=preset)), FAMILIES[family].member
    first, second = (member.fit(lesson_of(inputs, 0.05), {}) for _ in range(2))
    assert first.save() == second.save()
    np.testing.assert_allclose(member.load(first.save()).predict(inputs), first.predict(inputs))


@pytest.mark.parametrize("family", SEARCHED)
def test_each_searched_parameter_changes_the_fitted_model(family, inputs, later):
    member, rng = FAMILIES[family].member, np.random.default_rng(0)
    drawn = [sample(member.space(paper=False), rng) for _ in range(20)]
    lesson = lesson_of(inputs.only_targets(np.arange(4) == 0))
    for name in drawn[0]:
        ends = (end(params[name] for params in drawn) for end in (min, max))
        low, high = (member.fit(lesson, drawn[0] | {name: v}).predict(later) for v in ends)
        assert np.abs(low - high).max() > 1e-6, name


@pytest.mark.parametrize("family", SEARCHED)
def test_the_papers_space_fits_more_than_a_constant(family, river):
    inputs, member = build_inputs(river, Settings(preset="paper")), FAMILIES[family].member
    params = sample(member.space(paper=True), np.random.default_rng(1))
    assert member.fit(lesson_of(inputs, 0.02), params).predict(inputs)[:, 0].std() > 1e-4


@pytest.mark.parametrize("level", [0.0, 2.0])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_constant_target_is_forecast_as_that_constant(family, level, river):
    flat = replace(river, samples=river.samples.assign(cells=10**level - 1))
    inputs = build_inputs(flat, Settings())
    forecast = FAMILIES[family].member.fit(lesson_of(inputs), {}).predict(inputs)
    np.testing.assert_allclose(np.median(forecast, axis=-1), level, atol=0.03)


@pytest.mark.parametrize("family", BOOSTERS)
def test_a_booster_credits_the_input_that_drives_the_target(family, inputs):
    table, column = inputs.table.copy(), inputs.columns.index("water.nitrogen")
    table[:, column] = np.random.default_rng(0).normal(size=len(inputs))
    driven = replace(inputs, table=table, targets=np.tile(5 + table[:, [column]], 4).astype(float))
    moves = FAMILIES[family].member.fit(lesson_of(driven), {}).explain(driven)
    assert np.abs(moves).mean(axis=(0, 1)).argmax() == column
    assert np.corrcoef(moves[:, 0, column], table[:, column])[0, 1] > 0.95


def test_attention_shares_out_the_past_weeks(inputs, later):
    weights = FAMILIES[NETWORK].member.fit(lesson_of(inputs), {}).explain(later)
    assert weights.shape == later.window.shape[:2]
    np.testing.assert_allclose(weights.sum(axis=1), 1)


def test_the_network_keeps_its_best_validation_weights(inputs, monkeypatch):
    # The held-back weeks say the opposite, so every further step can only make them worse.
    lesson = lesson_of(replace(inputs, paper=True))
    held = np.arange(len(lesson.inputs)) % 2 == 0
    targets = np.where(held[:, None], 0.0, np.ones((len(held), 4)))
    lesson = replace(lesson, inputs=replace(lesson.inputs, targets=targets), draws=1 * ~held)
    monkeypatch.setattr(cnn_lstm, "STEPS_BETWEEN_CHECKS", 1)
    kept = cnn_lstm.MEMBER.fit(replace(lesson, effort=0.24), {}).predict(inputs)
    monkeypatch.setattr(cnn_lstm, "STEPS_BETWEEN_CHECKS", 1000)
    last = cnn_lstm.MEMBER.fit(replace(lesson, effort=0.24), {}).predict(inputs)
    assert kept.mean() < 0.3 < 0.8 < last.mean()


def test_the_network_leaves_torch_as_it_found_it(inputs):
    before = torch.get_num_threads(), torch.random.get_rng_state()
    member = FAMILIES[NETWORK].member
    member.load(member.fit(lesson_of(inputs, 0.05), {}).save()).predict(inputs)
    assert torch.get_num_threads() == before[0]
    assert torch.equal(torch.random.get_rng_state(), before[1])


def test_an_input_that_the_last_year_lacks_is_dropped(inputs):
    table = inputs.table.copy()
    table[inputs.origin > np.datetime64("2023-06-01"), inputs.columns.index("water.water_temp")] = (
        np.nan
    )
    assert "water.water_temp" in Scaler.fit(inputs, inputs.table, inputs.columns).names
    assert "water.water_temp" not in Scaler.fit(inputs, table, inputs.columns).names


def test_missing_rain_is_read_as_average_rain_not_as_dry_weather(inputs):
    scaler = Scaler.fit(inputs, inputs.table, inputs.columns)
    rain = list(scaler.names).index("daily.rain_mm.14")
    missing, dry = (
        scaler(np.full((1, len(inputs.columns)), v), inputs.columns) for v in (np.nan, 0)
    )
    assert missing[0, rain] == 0
    assert dry[0, rain] < -1


def test_pooling_keeps_the_mean_and_the_share_of_zeros():
    first, second = np.array([[0, 0, 0, 2.0]]), np.array([[0, 3, 4, 5.0]])
    assert pool([first, second]).tolist() == [[0, 0, 2.5, 4.5]]


def test_new_zeros_shift_the_odds_once_they_are_known_and_only_on_their_river(inputs, later):
    guide, change = Guide.fit(lesson_of(inputs).inputs), np.datetime64("2023-10-02")
    here = later.station == later.station[0]
    later = replace(later, river=np.where(here, "here", "there"))
    emptied = np.where(here[:, None] & (later.target_weeks >= change), 0, later.targets)
    before, after = (with_drift(i, guide, 0) for i in (later, replace(later, targets=emptied)))
    moved = after.zero_shift - before.zero_shift
    assert not moved[(later.origin < change) | ~here].any()
    assert (moved[here & (later.origin > change + 100)] > 0.2).all()
    assert guide.mean(after)[here].mean() < guide.mean(before)[here].mean()


def test_caution_makes_sure_odds_of_a_zero_less_sure(inputs, later):
    guide = Guide.fit(lesson_of(inputs).inputs)
    plain, cautious = (guide.parts(with_drift(later, guide, c))[1] for c in (0, CAUTION))
    sure = np.abs(plain) > 2
    assert sure.any()
    assert (np.abs(cautious) < np.abs(plain))[sure].all()
    assert (np.sign(cautious) == np.sign(plain))[sure].all()


@pytest.mark.parametrize("family", SEARCHED)
def test_a_resample_changes_a_member_but_not_its_guide(family, inputs, later):
    whole = lesson_of(inputs)
    lessons = whole, replace(whole, draws=np.arange(len(whole.inputs)) % 3)
    plain, resampled = (FAMILIES[family].member.fit(lesson, {}) for lesson in lessons)
    assert np.array_equal(plain.guide.mean(later), resampled.guide.mean(later))
    assert not np.allclose(plain.predict(later), resampled.predict(later))


def test_a_guide_is_shared_only_among_lessons_that_are_the_same(inputs):
    known = lesson_of(inputs).inputs
    guide = guide_for(known)
    assert guide_for(lesson_of(inputs).inputs) is guide
    for name in ("table", "targets", "anchor"):
        other = replace(known, **{name: getattr(known, name)[::-1]})
        assert not np.allclose(guide_for(other).mean(known), guide.mean(known))
