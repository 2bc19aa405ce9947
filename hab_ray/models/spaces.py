"""Search ranges in plain terms. HyperOpt is imported on use, so a forecast never loads it."""

import math
from typing import Any

Space = dict[str, Any]


def between(name: str, low: float, high: float, *, log: bool = False) -> Space:
    from hyperopt import hp

    if log:
        return {name: hp.loguniform(name, math.log(low), math.log(high))}
    return {name: hp.uniform(name, low, high)}


def steps(name: str, low: float, high: float, step: float = 1) -> Space:
    """From `low` to `high` in equal steps; whole numbers if the step is one."""
    from hyperopt import hp
    from hyperopt.pyll import scope

    value = low + step * hp.quniform(name, -0.49, round((high - low) / step) + 0.49, 1)
    return {name: scope.int(value) if isinstance(step, int) else value}


def one_of(name: str, *options: float) -> Space:
    from hyperopt import hp

    return {name: hp.choice(name, options)}


def paper_schedule() -> Space:
    return steps("learning_rate", 0.01, 0.05, 0.005) | steps("n_estimators", 1000, 10_000, 10)


def paper_trees() -> Space:
    """The paper's one space for XGBoost and LightGBM."""
    penalties = (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 5, 10, 100)
    return (
        one_of("reg_alpha", *penalties)
        | one_of("reg_lambda", *penalties)
        | steps("colsample_bytree", 0.5, 1.0, 0.1)
        # The paper's 250 to 350 allows no split on one station's 400 weeks.
        | steps("min_child_weight", 1, 11)
        | steps("max_depth", 10, 25)
        | steps("subsample", 0.7, 0.9, 0.1)
        | paper_schedule()
    )
