"""Ridge regression in two parts: whether the count is zero, and how high it is if not.

Counts jump between zero and the tens with nothing in between, so one mean fits neither state.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hab_ray.config import HORIZONS
from hab_ray.features import Inputs
from hab_ray.models.base import Lesson
from hab_ray.models.checks.tensors import shaped

LEVEL_PENALTY = 1.5
ZERO_PENALTY = 0.3
MOST_NEWTON_STEPS = 20
# How the anchor moves the level and the log-odds of a zero, before any other input speaks.
ANCHOR_SLOPES = np.array([0.4, -0.8])
# Neighbouring horizons follow nearly the same law, so each borrows a little from them.
BORROWING = np.array([[17, 3, 0, 0], [4, 12, 4, 0], [0, 4, 12, 4], [0, 0, 4, 16]]) / 20


@dataclass(frozen=True)
class TwoPart:
    # The last axis of each is the level, then the log-odds of a zero.
    coefficients: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(cls, basis: np.ndarray, lesson: Lesson) -> Self:
        inputs = lesson.inputs
        known = ~np.isnan(inputs.targets) * lesson.weights[:, None]
        targets, carried = np.nan_to_num(inputs.targets), _carried(inputs)
        present = known * (targets > 0)
        # Pooled over the horizons, so that one with no targets still starts somewhere sensible.
        level = (present * (targets - carried[..., 0])).sum() / max(present.sum(), 1e-9)
        odds = ((known - present).sum() + 1e-3) / (present.sum() + 1e-3)
        zero = np.log(odds) - np.average(carried[..., 1], weights=known)
        start = carried + np.array([level, zero])

        coefficients = np.zeros((basis.shape[1], len(HORIZONS), 2))
        for step in np.flatnonzero(known.any(axis=0)):
            rest = targets[:, step] - start[:, step, 0]
            coefficients[:, step, 0] = _ridge(basis, rest, present[:, step], LEVEL_PENALTY)
            is_zero = targets[:, step] == 0
            coefficients[:, step, 1] = _logistic_ridge(
                basis, start[:, step, 1], is_zero, known[:, step]
            )
        if known.any(axis=0).all():
            coefficients = BORROWING @ coefficients
        return cls(coefficients, np.array([level, zero]))

    def __call__(self, basis: np.ndarray, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The level and the log-odds of a zero, each rows by horizons."""
        parts = _carried(inputs) + self.intercepts + np.tensordot(basis, self.coefficients, 1)
        return parts[..., 0], parts[..., 1] + inputs.zero_shift

    def tensors(self) -> dict[str, np.ndarray]:
        return {"coefficients": self.coefficients, "intercepts": self.intercepts}

    @classmethod
    def from_tensors(cls, tensors: dict[str, np.ndarray], basis_size: int) -> Self:
        coefficients = shaped(tensors, "coefficients", basis_size, len(HORIZONS), 2)
        return cls(coefficients, shaped(tensors, "intercepts", 2))


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 * (1 + np.tanh(log_odds / 2))


def _carried(inputs: Inputs) -> np.ndarray:
    return inputs.anchor[..., None] * ANCHOR_SLOPES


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
