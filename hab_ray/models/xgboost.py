"""XGBoost, saved as JSON: its binary format's parser trusts the lengths that a file states."""

from typing import Any, ClassVar

import numpy as np
import xgboost

from hab_ray.models.base import Params
from hab_ray.models.booster import Booster, Examples
from hab_ray.models.checks.xgboost_json import checked_json
from hab_ray.models.spaces import Space, between, paper_trees, steps


class XGBoost(Booster):
    SUFFIX = "json"
    DEFAULTS: ClassVar[Params] = {
        "n_estimators": 80,
        "learning_rate": 0.04,
        "max_depth": 4,
        "min_child_weight": 20,
        "colsample_bynode": 0.2,
        "subsample": 0.7,
        "reg_lambda": 30,
    }

    @classmethod
    def space(cls, paper: bool) -> Space:
        if paper:
            return paper_trees()
        return (
            between("learning_rate", 0.025, 0.06, log=True)
            | steps("max_depth", 2, 5)
            | between("min_child_weight", 8, 50, log=True)
            | between("colsample_bynode", 0.1, 0.4)
            | between("subsample", 0.5, 1.0)
            | between("reg_lambda", 5, 100, log=True)
        )

    @staticmethod
    def grow(examples: Examples, params: Params, trees: int, seed: int, paper: bool) -> Any:
        fixed = {"nthread": 1, "seed": seed} | ({} if paper else {"max_bin": 48})
        data = xgboost.DMatrix(
            examples.table, examples.corrections, weight=examples.weights, nthread=1
        )
        return xgboost.train({**params, **fixed}, data, trees)

    @staticmethod
    def apply(model: Any, table: np.ndarray) -> np.ndarray:
        return model.inplace_predict(table)

    @staticmethod
    def attribute(model: Any, table: np.ndarray) -> np.ndarray:
        return model.predict(xgboost.DMatrix(table, nthread=1), pred_contribs=True)

    @staticmethod
    def dump(model: Any) -> bytes:
        return bytes(model.save_raw("json"))

    @staticmethod
    def parse(native: bytes, columns: int) -> Any:
        checked = bytearray(checked_json(native, columns))
        with xgboost.config_context(nthread=1):
            return xgboost.Booster({"nthread": 1}, model_file=checked)


MEMBER = XGBoost
