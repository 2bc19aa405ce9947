from dataclasses import replace

import numpy as np
import pytest

from hab_ray.config import Settings, Target
from hab_ray.ensemble.experience import Experience
from hab_ray.features import build_inputs


@pytest.fixture(scope="module")
def at_level(river):
    inputs = build_inputs(river, Settings()).take(np.arange(3))

    def steady(levels, age=(0, 0, 0)):
        return replace(inputs, latest=np.array(levels), age=np.array(age), table=0 * inputs.table)

    return steady


def test_a_trace_in_clear_water_is_no_bloom_and_an_old_count_fades(at_level):
    experience = Experience.of(at_level([0, 0, 0]), Target())
    assert experience.share(at_level(np.log10([6, 35, 5000]))) == pytest.approx([0, 0.5, 1], 0.02)
    assert experience.share(at_level([5, 5, 5], age=[0, 4, 8])).tolist() == [1, 0.5, 0]


def test_a_target_with_a_low_threshold_strays_less(at_level):
    chlorophyll = Target(column="chlorophyll", unit="mg/m3", thresholds={"high": 15})
    counts, other = (
        Experience.of(at_level([1, 1, 1]), target).carried_on(at_level([6, 6, 6])).std(axis=-1)
        for target in (Target(), chlorophyll)
    )
    assert other == pytest.approx(0.4 * counts, 0.02)


@pytest.mark.parametrize("thresholds", ["recreation", {"outbreak": 1e6}, {"watch": 20}])
def test_a_counts_thresholds_do_not_shape_the_forecast(at_level, thresholds):
    zeros = at_level([0, 0, 0])
    assert Experience.of(zeros, Target(thresholds=thresholds)) == Experience.of(zeros, Target())
