import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri

from hab_ray.config import Settings
from hab_ray.ensemble.blend import Blend
from hab_ray.ensemble.spread import Spread, quantiles
from hab_ray.models import BOOSTERS, FAMILIES
from hab_ray.models.base import DRAW_LEVELS, DRAWS


def noisy_forecasts(best):
    rng = np.random.default_rng(0)
    observed = rng.uniform(0, 5, 2000)
    noise = {name: 0.2 if name == best else 1 for name in FAMILIES}
    return {name: observed + rng.normal(0, size, 2000) for name, size in noise.items()}, observed


def test_the_stacker_favours_the_better_booster_as_evidence_grows():
    means, observed = noisy_forecasts("catboost")
    little, much = (Blend.fit(means, observed, weeks, Settings()) for weeks in (2, 2000))
    assert little.stack["catboost"] == pytest.approx(1 / 3, abs=0.03)
    assert much.stack["catboost"] > 0.85
    assert sum(much.stack.values()) == pytest.approx(1) == sum(much.weights.values())


@pytest.mark.parametrize("boosters", ["bagged", "stacked"])
def test_the_papers_final_forecast_is_the_mean_of_boosters_and_network(boosters):
    means, observed = noisy_forecasts("xgboost")
    made = Blend.fit(means, observed, 500, Settings(preset="paper", boosters=boosters))(means)
    np.testing.assert_allclose(made["bagged"], np.mean([means[name] for name in BOOSTERS], axis=0))
    np.testing.assert_allclose(made["final"], (made[boosters] + means["cnn_lstm"]) / 2)
    assert not np.allclose(made["bagged"], made["stacked"])


def fitted_spread(error_size, shared=0.0):
    rng = np.random.default_rng(0)
    centre = np.full((1500, 4), 4.0)
    errors = shared**0.5 * rng.normal(size=(1500, 1)) + (1 - shared) ** 0.5 * rng.normal(
        size=(1500, 4)
    )
    shape = centre[..., None] + 0.4 * ndtri(DRAW_LEVELS)
    return Spread.fit(shape, centre, centre + error_size * errors), shape[:1], centre[:1]


def test_a_spread_that_was_too_narrow_is_widened_and_a_right_one_is_kept():
    assert fitted_spread(0.4)[0].width <= 1.1
    assert fitted_spread(0.7)[0].width >= 1.3


@pytest.mark.parametrize("shared", [0.0, 0.8])
def test_paths_hang_together_as_the_errors_did(shared):
    spread, shape, centre = fitted_spread(0.4, shared)
    paths = spread.paths(shape, centre, np.zeros(1))[0]
    assert np.corrcoef(paths)[0, 1] == pytest.approx(shared, abs=0.08)


def test_an_old_count_widens_the_spread():
    spread, shape, centre = fitted_spread(0.4)
    fresh = spread.paths(shape, centre, np.array([0])).std()
    assert spread.paths(shape, centre, np.array([3])).std() > 1.05 * fresh


SPREAD = fitted_spread(0.7)[0]


@given(st.integers(0, 1000), st.floats(0, 7), st.floats(0, 1), st.integers(0, 200))
def test_quantiles_never_cross_or_fall_below_zero(seed, centre, zeros, age):
    rng = np.random.default_rng(seed)
    shape = np.sort(rng.uniform(0, 6, (1, 4, DRAWS)) * (rng.random((1, 4, DRAWS)) > zeros))
    found = quantiles(SPREAD.paths(shape, np.full((1, 4), centre), np.array([age])))
    assert (found >= 0).all()
    assert (np.diff(found) >= 0).all()


def test_on_little_evidence_the_kernel_ridge_has_half_the_weight():
    weights = Blend.fit(*noisy_forecasts("catboost"), 1, Settings()).weights
    assert weights["kernel_ridge"] == pytest.approx(0.5, abs=0.02)
