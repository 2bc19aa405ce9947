"""CatBoost, saved in its binary format."""

import tempfile
from pathlib import Path
from typing import Any, ClassVar

import catboost
import numpy as np

from hab_ray.models.base import Params
from hab_ray.models.booster import Booster, Examples
from hab_ray.models.checks.catboost_cbm import checked_cbm
from hab_ray.models.spaces import Space, between, paper_schedule, steps

FIXED = {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False}


class CatBoost(Booster):
    SUFFIX = "cbm"
    DEFAULTS: ClassVar[Params] = {
        "n_estimators": 80,
        "learning_rate": 0.07,
        "depth": 5,
        "l2_leaf_reg": 15,
        "colsample_bylevel": 0.25,
        "random_strength": 2,
        "subsample": 0.8,
    }

    @classmethod
    def space(cls, paper: bool) -> Space:
        if paper:
            return (
                between("l2_leaf_reg", 3, 8)
                | steps("border_count", 32, 252, 10)
                | steps("colsample_bylevel", 0.3, 0.8, 0.1)
                | steps("depth", 3, 9)
                | between("subsample", 0.5, 1.0)
                | paper_schedule()
            )
        return (
            between("learning_rate", 0.04, 0.1, log=True)
            | steps("depth", 3, 6)
            | between("l2_leaf_reg", 3, 60, log=True)
            | between("colsample_bylevel", 0.1, 0.35)
            | between("random_strength", 0.5, 6, log=True)
            | between("subsample", 0.5, 1.0)
        )

    @staticmethod
    def grow(examples: Examples, params: Params, trees: int, seed: int, paper: bool) -> Any:
        options = {"border_count": 32, **params, **FIXED, "iterations": trees, "random_seed": seed}
        model = catboost.CatBoost(options)
        model.fit(
            catboost.Pool(
                examples.table, examples.corrections, weight=examples.weights, thread_count=1
            )
        )
        # These differ on every fit, and the same seed has to give the same bytes.
        for key in ("model_guid", "train_finish_time", "training"):
            del model.get_metadata()[key]
        return model

    @staticmethod
    def apply(model: Any, table: np.ndarray) -> np.ndarray:
        return model.predict(table, thread_count=1)

    @staticmethod
    def attribute(model: Any, table: np.ndarray) -> np.ndarray:
        rows = catboost.Pool(table, thread_count=1)
        return model.get_feature_importance(
            rows, type="ShapValues", shap_mode="NoPreCalc", thread_count=1
        )

    @staticmethod
    def dump(model: Any) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.cbm")
            model.save_model(str(path))
            return path.read_bytes()

    @staticmethod
    def parse(native: bytes, columns: int) -> Any:
        return catboost.CatBoost().load_model(blob=checked_cbm(native, columns))


MEMBER = CatBoost
