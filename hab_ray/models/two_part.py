"""Ridge regression in two parts: whether the count is zero, and how high it is if not.

Counts jump between zero and the tens with nothing in between, so one mean fits neither state.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from hab_ray.config import HORIZONS
from hab_ray.data.limits import SPAN_YEARS
from hab_ray.features import Inputs
from hab_ray.models.checks import require
from hab_ray.models.checks.tensors import shaped

LEVEL_PENALTY = 1.5
ZERO_PENALTY = 0.3
MOST_NEWTON_STEPS = 20
# How the anchor moves the level and the log-odds of a zero, before any other input speaks.
ANCHOR_SLOPES = np.array([0.4, -0.8])
# Neighbouring horizons follow nearly the same law, so each borrows a little from them.
BORROWING = np.array([[17, 3, 0, 0], [4, 12, 4, 0], [0, 4, 12, 4], [0, 0, 4, 16]]) / 20
# How far the level, and the log-odds of a zero, are expected to wander in a year.
YEARLY_WANDER = np.array([0.2, 0.1])
MOST_YEARS = 2 * SPAN_YEARS


@dataclass(frozen=True)
class TwoPart:
    # The last axis of each is the level, then the log-odds of a zero.
    coefficients: np.ndarray
    intercepts: np.ndarray
    # How each earlier year differed from the next, the newest first, and the last day learned from.
    # So forecasts start from the river as it lately was, not as it was on average.
    wander: np.ndarray
    last_day: np.ndarray

    @classmethod
    def fit(cls, basis: np.ndarray, inputs: Inputs) -> Self:
        known = 1.0 * ~np.isnan(inputs.targets)
        targets, carried = np.nan_to_num(inputs.targets), _carried(inputs)
        present = known * (targets > 0)
        # Pooled over the horizons, so that one with no targets still starts somewhere sensible.
        level = (present * (targets - carried[..., 0])).sum() / max(present.sum(), 1e-9)
        odds = ((known - present).sum() + 1e-3) / (present.sum() + 1e-3)
        zero = np.log(odds) - np.average(carried[..., 1], weights=known)
        start = carried + np.array([level, zero])

        days = inputs.origin.astype(float)
        size, last_day = basis.shape[1], days.max(keepdims=True)
        years = _years_back(inputs, last_day, int(np.ptp(days) / 365.25))
        for_level, for_zero = (np.column_stack([basis, far * years]) for far in YEARLY_WANDER)
        coefficients = np.zeros((for_level.shape[1], len(HORIZONS), 2))
        for step in np.flatnonzero(known.any(axis=0)):
            rest = targets[:, step] - start[:, step, 0]
            coefficients[:, step, 0] = _ridge(for_level, rest, present[:, step], LEVEL_PENALTY)
            is_zero = targets[:, step] == 0
            coefficients[:, step, 1] = _logistic_ridge(
                for_zero, start[:, step, 1], is_zero, known[:, step]
            )
        if known.any(axis=0).all():
            coefficients = BORROWING @ coefficients
        wander = coefficients[size:] * YEARLY_WANDER
        return cls(coefficients[:size], np.array([level, zero]), wander, last_day)

    def __call__(self, basis: np.ndarray, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The level and the log-odds of a zero, each rows by horizons."""
        parts = _carried(inputs) + self.intercepts + np.tensordot(basis, self.coefficients, 1)
        parts += np.tensordot(_years_back(inputs, self.last_day, len(self.wander)), self.wander, 1)
        return stepped(parts[..., 0], parts[..., 1] + inputs.zero_shift, inputs.step)

    def tensors(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_tensors(cls, tensors: dict[str, np.ndarray], basis_size: int) -> Self:
        # Formats 1 and 2 have no wander.
        tensors = {"wander": np.zeros((0, len(HORIZONS), 2)), "last_day": np.zeros(1)} | tensors
        years = len(tensors["wander"])
        require(years <= MOST_YEARS, f"it has over {MOST_YEARS} years")
        return cls(
            shaped(tensors, "coefficients", basis_size, len(HORIZONS), 2),
            shaped(tensors, "intercepts", 2),
            shaped(tensors, "wander", years, len(HORIZONS), 2),
            shaped(tensors, "last_day", 1),
        )


def stepped(level: np.ndarray, zero: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both parts after a step. Fewer cells bring more zeros; heavier blooms leave winter alone."""
    return level + step, zero - np.minimum(step, 0)


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 * (1 + np.tanh(log_odds / 2))


def _carried(inputs: Inputs) -> np.ndarray:
    return inputs.anchor[..., None] * ANCHOR_SLOPES


def _years_back(inputs: Inputs, last_day: np.ndarray, count: int) -> np.ndarray:
    """A ramp for each year before the last one. All are 0 in that year and after it."""
    years = (last_day - inputs.origin.astype(float)) / 365.25
    return np.clip(years[:, None] - np.arange(1, count + 1), 0, 1)


def _ridge(basis: np.ndarray, goal: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    rows = weights > 0
    root = np.sqrt(weights[rows])
    weighted = basis[rows] * root[:, None]
    products = weighted.T @ weighted + penalty * np.eye(basis.shape[1])
    return np.linalg.solve(products, weighted.T @ (goal[rows] * root))


def _logistic_ridge(
    basis: np.ndarray, start: np.ndarray, happened: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Newton's method; scikit-learn's logistic regression cannot start from given log-odds."""
    coefficients = np.zeros(basis.shape[1])
    for _ in range(MOST_NEWTON_STEPS):
        learned = basis @ coefficients
        chance = logistic(start + learned)
        slope = chance * (1 - chance) + 1e-3
        working = learned + (happened - chance) / slope
        step = _ridge(basis, working, weights * slope, ZERO_PENALTY) - coefficients
        largest = np.abs(basis @ step).max()
        # Where one outcome is rare, a whole step overshoots and never comes back.
        coefficients += step * min(1, 3 / max(largest, 1e-9))
        if largest < 0.5:
            break
    return coefficients
