"""A quantile forest: the forecast is what followed the past weeks that share its leaves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import lightgbm
import numpy as np
from safetensors.numpy import load, save
from scipy import sparse

from hab_ray.features import Inputs
from hab_ray.features.causal import known_mean
from hab_ray.models.base import DRAW_LEVELS, DRAWS, Files, Lesson, Params
from hab_ray.models.lightgbm import FIXED
from hab_ray.models.scaling import Scaler
from hab_ray.models.spaces import Space

TREES = 100
LEAVES = 256
BINS = 128
GROWTH = {
    "boosting": "rf",
    "extra_trees": True,
    "num_leaves": LEAVES,
    "min_child_samples": 6,
    "feature_fraction_bynode": 0.3,
    "subsample": 0.8,
    "max_bin": 63,
}
SKIPPED = ("water.ph", "water.oxygen", "water.nitrogen", "water.phosphorus")


@dataclass(frozen=True)
class Forest:
    scaler: Scaler
    trees: lightgbm.Booster
    # The training rows: their leaf in each tree, their outcomes and their weights.
    leaves: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def space(cls, paper: bool) -> Space:
        return {}

    @classmethod
    def fit(cls, lesson: Lesson, params: Params) -> Self:
        inputs = lesson.inputs
        scaler = Scaler.fit(inputs, _levels(inputs), inputs.columns, SKIPPED)
        table = scaler(_levels(inputs), inputs.columns)
        data = lightgbm.Dataset(table, known_mean(inputs.targets.T), weight=lesson.weights)
        options = {**GROWTH, **FIXED, "seed": lesson.seed}
        trees = lightgbm.train(options, data, lesson.scaled(TREES))
        leaves = _leaves(trees, table).astype(np.uint8)
        return cls(scaler, trees, leaves, inputs.targets, lesson.weights)

    def predict(self, inputs: Inputs) -> np.ndarray:
        shared = _one_hot(_leaves(self.trees, self.scaler(_levels(inputs), inputs.columns)))
        forecasts = []
        for values, histograms, overall in self._outcomes:
            # The overall shape decides only where no leaf has seen this horizon.
            mass = np.cumsum((shared @ histograms).toarray() + 1e-6 * overall, axis=1)
            reached = np.searchsorted(DRAW_LEVELS, mass / mass[:, -1:])
            repeats = np.diff(reached, prepend=0).ravel()
            forecasts.append(np.repeat(np.tile(values, len(inputs)), repeats).reshape(-1, DRAWS))
        return np.stack(forecasts, axis=1)

    def save(self) -> Files:
        rows = {"leaves": self.leaves, "targets": self.targets, "weights": self.weights}
        rows = {name: np.ascontiguousarray(array) for name, array in rows.items()}
        return {
            "trees.txt": self.trees.model_to_string().encode(),
            "rows.safetensors": save(self.scaler.tensors() | rows),
        }

    @classmethod
    def load(cls, files: Files) -> Self:
        rows = load(files["rows.safetensors"])
        trees = lightgbm.Booster(model_str=files["trees.txt"].decode())
        return cls(
            Scaler.from_tensors(rows), trees, rows["leaves"], rows["targets"], rows["weights"]
        )

    @cached_property
    def _outcomes(self) -> list[tuple[np.ndarray, sparse.csr_array, np.ndarray]]:
        """Per horizon: each bin's mean outcome, each leaf's histogram, and the overall one."""
        members = _one_hot(self.leaves)
        by_leaf = (members / np.maximum(members.sum(axis=0), 1)).T.tocsr()
        outcomes = []
        for column in self.targets.T:
            column = column if np.isfinite(column).any() else known_mean(self.targets.T)
            rows = np.flatnonzero(~np.isnan(column))
            # Bin 0 holds exact zeros and nothing else.
            bins = np.ceil(column[rows] / max(column[rows].max(), 1e-9) * (BINS - 1)).astype(int)
            counts = np.bincount(bins, minlength=BINS)
            values = np.bincount(bins, column[rows], BINS) / np.maximum(counts, 1)
            by_row = sparse.csr_array((self.weights[rows], (rows, bins)), (len(column), BINS))
            outcomes.append((values, by_leaf @ by_row, counts / len(rows)))
        return outcomes


def _levels(inputs: Inputs) -> np.ndarray:
    """Gaps turned back into levels, since the leaves have to agree on the count itself."""
    is_gap = np.array([name.endswith("_gap") for name in inputs.columns])
    return inputs.table + is_gap * inputs.latest[:, None]


def _leaves(trees: lightgbm.Booster, table: np.ndarray) -> np.ndarray:
    return np.asarray(trees.predict(table, pred_leaf=True, num_threads=1)).reshape(len(table), -1)


def _one_hot(leaves: np.ndarray) -> sparse.csr_array:
    rows, trees = leaves.shape
    columns = (leaves + LEAVES * np.arange(trees)).ravel()
    starts = np.arange(rows + 1) * trees
    return sparse.csr_array((np.ones(leaves.size), columns, starts), (rows, trees * LEAVES))


MEMBER = Forest
