"""The linear forecast that the boosters and the network start from and correct.

A record has only a few hundred weeks. Left to learn the seasons alone, flexible models memorise
particular years; started from a smooth seasonal ridge, they only have to add what it misses.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from hab_ray.features import Inputs
from hab_ray.models.scaling import Scaler
from hab_ray.models.two_part import TwoPart, logistic

HARMONICS = np.arange(1, 13)
# Higher harmonics are held smaller, so that the season is smooth over about two weeks.
HARMONIC_SIZES = 0.25 * np.exp(-((HARMONICS * 0.12) ** 2))
# A guide takes some 10 kB, and a group of stations needs about ten.
MOST_KEPT = 256


@dataclass(frozen=True)
class Guide:
    scaler: Scaler
    ridge: TwoPart

    @classmethod
    def fit(cls, inputs: Inputs) -> Self:
        scaler = Scaler.fit(inputs, inputs.table, inputs.columns, skip=("season.",))
        return cls(scaler, TwoPart.fit(_basis(scaler, inputs), inputs))

    def parts(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The level if above zero, and the log-odds of a zero."""
        return self.ridge(_basis(self.scaler, inputs), inputs)

    def mean(self, inputs: Inputs) -> np.ndarray:
        level, zero = self.parts(inputs)
        return level * logistic(-zero)

    def explain(self, inputs: Inputs) -> np.ndarray:
        """Rows by horizons by the inputs' columns: each one's push on the mean, to first order."""
        used = len(self.scaler.names)
        pushes = _basis(self.scaler, inputs)[:, : 3 * used, None, None]
        pushes = pushes * self.ridge.coefficients[: 3 * used]
        pushes = pushes.reshape(len(inputs), 3, used, -1, 2).sum(axis=1)
        level, zero = (part[:, None] for part in self.parts(inputs))
        on_mean = logistic(-zero) * (pushes[..., 0] - level * logistic(zero) * pushes[..., 1])
        return self.scaler.in_place_of(on_mean.swapaxes(1, 2), inputs.columns)

    def tensors(self) -> dict[str, np.ndarray]:
        return self.scaler.tensors("guide") | self.ridge.tensors()

    @classmethod
    def from_tensors(cls, tensors: dict[str, np.ndarray]) -> Self | None:
        if "guide.names" not in tensors:
            return None
        scaler = Scaler.from_tensors(tensors, "guide")
        basis_size = 3 * len(scaler.names) + 2 * len(HARMONICS) + 1
        return cls(scaler, TwoPart.from_tensors(tensors, basis_size))


_KEPT: dict[bytes, Guide] = {}


def guide_for(inputs: Inputs) -> Guide | None:
    """Fitted once in a process, as a fold's trials and seeds all share it. The paper has none."""
    if inputs.paper:
        return None
    digest = hashlib.sha256(repr(inputs.columns).encode())
    for values in (inputs.origin, inputs.anchor, inputs.table, inputs.targets):
        digest.update(values.tobytes())
    if not (guide := _KEPT.get(key := digest.digest())):
        if len(_KEPT) >= MOST_KEPT:
            _KEPT.clear()
        with threadpool_limits(1):
            guide = _KEPT[key] = Guide.fit(inputs)
    return guide


def _basis(scaler: Scaler, inputs: Inputs) -> np.ndarray:
    """The inputs, the same again as they vary with the season, the season, and a constant."""
    state = scaler(inputs.table, inputs.columns).astype(float)
    angles = 2 * np.pi * inputs.year_fraction[:, None] * HARMONICS
    sin, cos = np.sin(angles), np.cos(angles)
    return np.column_stack(
        [
            0.09 * state,
            0.07 * state * sin[:, :1],
            0.07 * state * cos[:, :1],
            HARMONIC_SIZES * sin,
            HARMONIC_SIZES * cos,
            np.full(len(inputs), 3),
        ]
    )
