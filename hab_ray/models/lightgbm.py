"""LightGBM, saved in its text format."""

from typing import Any, ClassVar

import lightgbm
import numpy as np

from hab_ray.models.base import Params
from hab_ray.models.booster import Booster, Examples
from hab_ray.models.checks.lightgbm_text import checked_text
from hab_ray.models.spaces import Space, between, paper_trees, steps

# LightGBM ignores `subsample` unless `subsample_freq` is set.
FIXED = {"num_threads": 1, "verbosity": -1, "subsample_freq": 1, "force_col_wise": True}


class LightGBM(Booster):
    SUFFIX = "txt"
    DEFAULTS: ClassVar[Params] = {
        "n_estimators": 80,
        "learning_rate": 0.04,
        "num_leaves": 10,
        "min_child_samples": 25,
        "colsample_bytree": 0.4,
        "subsample": 0.9,
        "reg_lambda": 10,
    }

    @classmethod
    def space(cls, paper: bool) -> Space:
        if paper:
            return paper_trees()
        return (
            between("learning_rate", 0.025, 0.06, log=True)
            | steps("num_leaves", 4, 16)
            | steps("min_child_samples", 12, 50)
            | between("colsample_bytree", 0.2, 0.7)
            | between("subsample", 0.6, 1.0)
            | between("reg_lambda", 2, 60, log=True)
        )

    @staticmethod
    def grow(examples: Examples, params: Params, trees: int, seed: int, paper: bool) -> Any:
        style = {} if paper else {"max_bin": 63, "extra_trees": True}
        data = lightgbm.Dataset(examples.table, examples.corrections, weight=examples.weights)
        return lightgbm.train({**params, **FIXED, **style, "seed": seed}, data, trees)

    @staticmethod
    def apply(model: Any, table: np.ndarray) -> np.ndarray:
        return model.predict(table, num_threads=1)

    @staticmethod
    def attribute(model: Any, table: np.ndarray) -> np.ndarray:
        return model.predict(table, pred_contrib=True, num_threads=1)

    @staticmethod
    def dump(model: Any) -> bytes:
        return model.model_to_string().encode()

    @staticmethod
    def parse(native: bytes, columns: int) -> Any:
        return lightgbm.Booster(model_str=checked_text(native, columns))


MEMBER = LightGBM
