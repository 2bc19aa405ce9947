"""Ridge regression on a kernel of likeness: in the river's state, in the time of year, or both.

It is smooth where trees are stepped, so its errors differ from theirs.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from safetensors.numpy import load, save
from scipy.linalg import cholesky, solve, solve_triangular

from hab_ray.config import HORIZONS
from hab_ray.features import Inputs
from hab_ray.models.base import Files, Lesson, Params
from hab_ray.models.scaling import Scaler
from hab_ray.models.spaces import Space

# A fixed number of reference rows keeps the cost in proportion to the record.
LANDMARKS = 600
PENALTY = 1.5
SKIPPED = ("water.", "daily.", "own.zeros", "season.phase", "season.sin", "season.cos")


@dataclass(frozen=True)
class KernelRidge:
    scaler: Scaler
    landmarks: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def space(cls, paper: bool) -> Space:
        return {}

    @classmethod
    def fit(cls, lesson: Lesson, params: Params) -> Self:
        inputs = lesson.inputs
        scaler = Scaler.fit(inputs, inputs.table, inputs.columns, SKIPPED)
        points = _points(scaler, inputs)
        chosen = np.random.default_rng(lesson.seed).permutation(len(points))
        landmarks = points[chosen[: lesson.scaled(LANDMARKS)]]
        identity = np.eye(len(landmarks))
        root = cholesky(_kernel(landmarks, landmarks) + 1e-4 * identity, lower=True)
        basis = solve_triangular(root, _kernel(landmarks, points), lower=True).T
        corrections = inputs.targets - _carried(inputs)
        coefficients = np.zeros((len(landmarks), len(HORIZONS)))
        for index, column in enumerate(corrections.T):
            scale = np.sqrt(lesson.weights) * ~np.isnan(column)
            weighted = basis * scale[:, None]
            coefficients[:, index] = solve(
                weighted.T @ weighted + PENALTY * identity,
                weighted.T @ (np.nan_to_num(column) * scale),
                assume_a="pos",
            )
        return cls(scaler, landmarks, solve_triangular(root.T, coefficients))

    def predict(self, inputs: Inputs) -> np.ndarray:
        likeness = _kernel(_points(self.scaler, inputs), self.landmarks)
        return (_carried(inputs) + likeness @ self.coefficients)[..., None]

    def save(self) -> Files:
        arrays = {"landmarks": self.landmarks, "coefficients": self.coefficients}
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return {"ridge.safetensors": save(self.scaler.tensors() | arrays)}

    @classmethod
    def load(cls, files: Files) -> Self:
        tensors = load(files["ridge.safetensors"])
        return cls(Scaler.from_tensors(tensors), tensors["landmarks"], tensors["coefficients"])


def _carried(inputs: Inputs) -> np.ndarray:
    # Less than the whole anchor: the kernel learns the season better than the anchor knows it.
    return 0.6 * inputs.anchor


def _points(scaler: Scaler, inputs: Inputs) -> np.ndarray:
    """The day of the year, then the scaled inputs."""
    day = (inputs.origin - inputs.origin.astype("datetime64[Y]")).astype(float)
    state = scaler(inputs.table, inputs.columns) / np.sqrt(len(scaler.names))
    return np.column_stack([day, state])


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = first[:, 1:], second[:, 1:]
    linear = a @ b.T
    state = np.exp((2 * linear - (a * a).sum(1)[:, None] - (b * b).sum(1)) / 8)
    days = np.abs(first[:, :1].astype(int) - second[:, 0].astype(int))
    # The chord, not the arc, keeps the kernel positive definite around the year.
    weeks = np.sin(np.pi * np.arange(366) / 365.25) * 52.18 / np.pi
    same_week, same_season = (np.exp(-0.5 * (weeks / width) ** 2) for width in (1.5, 8))
    together = 0.3 + 0.3 * same_season + 0.1 * same_week
    return 1 + 0.1 * linear + 0.25 * same_week[days] + state * together[days]


MEMBER = KernelRidge
