"""What a model family provides. Nothing here imports a model library."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from hab_ray.features import Inputs

Params = Mapping[str, Any]
Files = dict[str, bytes]

DRAWS = 200
DRAW_LEVELS = (np.arange(DRAWS) + 0.5) / DRAWS


@dataclass(frozen=True)
class Lesson:
    """What one fit learns from."""

    inputs: Inputs
    seed: int
    effort: float = 1.0
    device: str = "cpu"
    # How often this seed's resample drew each row.
    draws: np.ndarray | int = 1

    @property
    def resampled_weights(self) -> np.ndarray:
        """For trees and networks. A ridge is steady already, and only loses by a resample."""
        weights = np.broadcast_to(self.draws, len(self.inputs))
        return weights / weights.mean()

    def scaled(self, rounds: float) -> int:
        return max(2, round(rounds * self.effort))


class Member(Protocol):
    """One fitted model. Its class is the family: the name `MEMBER` in the family's module."""

    @classmethod
    def space(cls, paper: bool) -> dict[str, Any]:
        """HyperOpt's search space."""

    @classmethod
    def fit(cls, lesson: Lesson, params: Params) -> Self:
        """Learn, on one thread. A parameter that `params` lacks takes its default."""

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Rows by horizons by equally likely log counts: one, or `DRAWS` in rising order."""

    def save(self) -> Files: ...

    @classmethod
    def load(cls, files: Files) -> Self: ...


@runtime_checkable
class Explains(Protocol):
    def explain(self, inputs: Inputs) -> np.ndarray:
        """A booster's contributions, or a network's attention, for each row."""


@dataclass(frozen=True)
class Family:
    name: str
    label: str
    booster: bool = False
    uses_gpu: bool = False
    # A family that is not searched is also fitted once, not per seed.
    searched: bool = True

    @property
    def member(self) -> type[Member]:
        member: type[Member] = import_module(f"hab_ray.models.{self.name}").MEMBER
        return member


def levels_above_zero(zero_chance: np.ndarray) -> np.ndarray:
    """For each draw, its quantile level among counts above zero, or 0 where it is a zero."""
    chance = zero_chance[..., None]
    return np.maximum(DRAW_LEVELS - chance, 0) / np.maximum(1 - chance, 1e-9)


def pool(forecasts: Iterable[np.ndarray]) -> np.ndarray:
    """Several members' equally likely values as one member's, with the same overall mean."""
    parts = list(forecasts)
    merged = np.sort(np.concatenate(parts, axis=-1), axis=-1)
    return np.mean([merged[..., i :: len(parts)] for i in range(len(parts))], axis=0, dtype=float)
