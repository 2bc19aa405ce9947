"""Two-part ridge regression on a kernel of likeness: in the river's state, the season, or both.

Its spread is that of its own errors at similar levels and times of year.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from safetensors.numpy import save

from hab_ray.config import HORIZONS
from hab_ray.features import Inputs
from hab_ray.models.base import Files, Lesson, Params, levels_above_zero
from hab_ray.models.checks import require
from hab_ray.models.checks.tensors import read_tensors, shaped
from hab_ray.models.scaling import Scaler
from hab_ray.models.spaces import Space
from hab_ray.models.two_part import TwoPart, logistic

# A fixed number of reference rows keeps the cost in proportion to the record.
LANDMARKS = 300
# Fitting this many would take tables of 3 GB each.
MOST_LANDMARKS = 20_000
# The kernel has its own season, and bends without the floored levels.
SKIPPED = ("season.", "own.bloom", "river.bloom")
# How far likeness reaches: in squared distance between states, and in weeks.
REACH = np.array([2.0, 10.0])
FORMAT_1_REACH = np.array([5.0, 8.0])
SEASONS = (np.arange(26) + 0.5) / 26
LEVELS = 12
ERROR_QUANTILES = np.linspace(0.002, 0.998, 250)
# Errors on the rows it learned from are smaller than those to come.
OPTIMISM = 1.08


@dataclass(frozen=True)
class KernelRidge:
    scaler: Scaler
    landmarks: np.ndarray
    reach: np.ndarray
    ridge: TwoPart
    # The errors' quantiles by horizon, time of year and level, and the levels they stand at.
    errors: np.ndarray
    levels: np.ndarray

    @classmethod
    def space(cls, paper: bool) -> Space:
        return {}

    @classmethod
    def fit(cls, lesson: Lesson, params: Params) -> Self:
        inputs = lesson.inputs
        scaler = Scaler.fit(inputs, inputs.table, inputs.columns, skip=SKIPPED)
        points = _points(scaler, inputs)
        chosen = np.random.default_rng(lesson.seed).permutation(len(points))
        landmarks = points[chosen[: lesson.scaled(LANDMARKS)]]
        likeness = _kernel(landmarks, landmarks, REACH) + 1e-4 * np.eye(len(landmarks))
        whiten = np.linalg.inv(np.linalg.cholesky(likeness)).T
        basis = _kernel(points, landmarks, REACH) @ whiten
        ridge = TwoPart.fit(basis, inputs)
        errors, levels = _error_table(ridge(basis, inputs)[0], inputs)
        ridge = replace(ridge, coefficients=np.tensordot(whiten, ridge.coefficients, 1))
        return cls(scaler, landmarks, REACH, ridge, errors, levels)

    def predict(self, inputs: Inputs) -> np.ndarray:
        likeness = _kernel(_points(self.scaler, inputs), self.landmarks, self.reach)
        level, zero = self.ridge(likeness, inputs)
        above = levels_above_zero(logistic(zero))
        errors = self.errors[
            np.arange(level.shape[1])[:, None],
            (inputs.year_fraction * len(SEASONS)).astype(int)[:, None, None],
            np.abs(level[..., None] - self.levels).argmin(axis=-1, keepdims=True),
            (above * len(ERROR_QUANTILES)).astype(int),
        ]
        return np.maximum(level[..., None] + errors, 0) * (above > 0)

    def save(self) -> Files:
        arrays = {name: getattr(self, name) for name in ("landmarks", "reach", "errors", "levels")}
        return {"ridge.safetensors": save(self.scaler.tensors() | self.ridge.tensors() | arrays)}

    @classmethod
    def load(cls, files: Files) -> Self:
        tensors = {"reach": FORMAT_1_REACH} | read_tensors(files["ridge.safetensors"])
        scaler, count = Scaler.from_tensors(tensors), len(tensors["landmarks"])
        require(count <= MOST_LANDMARKS, f"it has over {MOST_LANDMARKS:,} landmarks")
        return cls(
            scaler,
            shaped(tensors, "landmarks", count, 1 + len(scaler.names)),
            shaped(tensors, "reach", len(REACH)),
            TwoPart.from_tensors(tensors, count),
            shaped(tensors, "errors", len(HORIZONS), len(SEASONS), LEVELS, len(ERROR_QUANTILES)),
            shaped(tensors, "levels", LEVELS),
        )


def _points(scaler: Scaler, inputs: Inputs) -> np.ndarray:
    """The time of year, then the scaled inputs."""
    state = scaler(inputs.table, inputs.columns) / np.sqrt(len(scaler.names))
    return np.column_stack([inputs.year_fraction, state])


def _weeks_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # The chord, not the arc, keeps the kernel positive definite around the year.
    return np.sin(np.pi * np.subtract.outer(first, second)) * 52.18 / np.pi


def _bell(distance: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * (distance / width) ** 2)


def _kernel(first: np.ndarray, second: np.ndarray, reach: np.ndarray) -> np.ndarray:
    a, b = first[:, 1:], second[:, 1:]
    linear = a @ b.T
    same_state = np.exp((2 * linear - (a * a).sum(1)[:, None] - (b * b).sum(1)) / reach[0])
    weeks = _weeks_apart(first[:, 0], second[:, 0])
    same_season = _bell(weeks, reach[1])
    return 1 + 0.1 * linear + 0.12 * _bell(weeks, 2) + same_state * (0.3 + 0.5 * same_season)


def _error_table(level: np.ndarray, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    present = inputs.targets > 0
    table = np.zeros((level.shape[1], len(SEASONS), LEVELS, len(ERROR_QUANTILES)), np.float16)
    if not present.any():
        return table, np.zeros(LEVELS)
    levels = np.linspace(level[present].min(), level[present].max(), LEVELS)
    reach = max(0.6 * level[present].std(), 1e-3)
    for step in range(level.shape[1]):
        # A horizon with few errors of its own borrows the others'.
        own = present & (np.arange(level.shape[1]) == step)
        rows, steps = np.nonzero(own if own.sum() >= 30 else present)
        errors = (inputs.targets - level)[rows, steps]
        order = np.argsort(errors)
        rows, steps, errors = rows[order], steps[order], errors[order]
        near_level = _bell(np.subtract.outer(levels, level[rows, steps]), reach)
        for season, near in enumerate(_bell(_weeks_apart(SEASONS, inputs.year_fraction[rows]), 6)):
            weights = near * near_level + 0.003
            for place, mass in enumerate(weights.cumsum(axis=1)):
                shares = (mass - weights[place] / 2) / mass[-1]
                table[step, season, place] = OPTIMISM * np.interp(ERROR_QUANTILES, shares, errors)
    return table, levels


MEMBER = KernelRidge
