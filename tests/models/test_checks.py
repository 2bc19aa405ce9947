"""The checked copy of a booster's file must be the model that was trained."""

import numpy as np
import pytest

from hab_ray.models import BOOSTERS, FAMILIES
from hab_ray.models.booster import Examples
from hab_ray.models.checks.trees import MOST_LEVELS, check_trees

STYLES = {
    "xgboost": {"deep": {"max_depth": 25, "min_child_weight": 1}, "bare": {"gamma": 1e9}},
    "lightgbm": {"deep": {"min_child_samples": 2}, "bare": {"min_child_samples": 1000}},
    "catboost": {"deep": {"depth": 9, "border_count": 252}, "bare": {"depth": 0}},
}


@pytest.mark.parametrize("style", ["deep", "bare"])
@pytest.mark.parametrize("family", BOOSTERS)
def test_a_checked_booster_forecasts_and_explains_exactly_as_trained(family, style):
    rng, member = np.random.default_rng(0), FAMILIES[family].member
    table = rng.normal(size=(300, 5)).astype(np.float32)
    table[:, 0] = np.nan
    examples = Examples(table, table[:, 1] ** 2 + rng.normal(size=300), np.ones(300))
    trained = member.grow(examples, STYLES[family][style], 6, 0, paper=True)
    checked = member.parse(member.dump(trained), 5)
    for ask in (member.apply, member.attribute):
        np.testing.assert_array_equal(ask(checked, table[:20]), ask(trained, table[:20]))


def check_one(splits, children):
    size = np.array([2 * len(splits) + 1])
    return check_trees(size, np.array(splits), np.array(children), np.zeros(len(splits)), 1)


def ladder(levels):
    return [0, *range(1, 2 * levels - 1, 2)], [[n, n + 1] for n in range(1, 2 * levels, 2)]


def test_a_tree_may_be_as_deep_as_the_limit_and_no_deeper():
    assert check_one(*ladder(MOST_LEVELS))[:5].tolist() == [0, 0, 0, 1, 1]
    with pytest.raises(ValueError, match="levels deep"):
        check_one(*ladder(MOST_LEVELS + 1))


def test_a_circle_apart_from_the_root_is_refused():
    with pytest.raises(ValueError, match="circle"):
        check_one([0, 3], [[1, 2], [3, 4]])
