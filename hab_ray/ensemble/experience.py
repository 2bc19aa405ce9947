"""Forecasting from counts higher than the members learned from, as in a river's first bloom.

Members that have seen little but zeros expect zeros, whatever the counts say. So past their
experience the forecast is handed over to the recent level, easing slowly, with a wide spread.
"""

from statistics import NormalDist
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from hab_ray.config import Target
from hab_ray.data.record import to_log
from hab_ray.ensemble.spread import STALE_WEEKS
from hab_ray.ensemble.tables import HIGHEST_LOG
from hab_ray.features import Inputs
from hab_ray.models.base import DRAWS

# A few high weeks teach nothing about how a bloom goes on.
FAMILIAR_QUANTILE = 0.99
# Up to this share of a bloom, a stray colony in clear water is no bloom.
TRACE = 0.01
# By horizon: how much of its rise a bloom keeps, and how far counts stray from that.
KEPT = np.array([0.95, 0.9, 0.85, 0.8])
SCATTER = np.array([0.7, 0.95, 1.15, 1.3])
# Where a bloom begins on the log scale of counts. A target whose blooms begin lower strays less.
COUNTS_THRESHOLD = 3
# From this share on, about twice the familiar counts, readers are told.
NOTABLE_SHARE = 0.3
_NORMAL = np.array([NormalDist().inv_cdf((draw + 0.5) / DRAWS) for draw in range(DRAWS)])


class Experience(BaseModel):
    """The mean of the log counts that members learned from, and the highest that is familiar."""

    model_config = ConfigDict(frozen=True)

    mean: float = Field(ge=0, le=HIGHEST_LOG)
    familiar: float = Field(ge=0, le=HIGHEST_LOG)
    # The share of `SCATTER` that suits the target.
    scatter: float = Field(ge=0, le=1)

    @classmethod
    def of(cls, learned: Inputs, target: Target) -> Self:
        counts = learned.latest[learned.age == 0]
        trace, threshold = to_log(np.array([TRACE, 1]) * target.bloom_level, target)
        return cls(
            mean=counts.mean(),
            familiar=max(np.quantile(counts, FAMILIAR_QUANTILE), trace),
            scatter=min(threshold / COUNTS_THRESHOLD, 1),
        )

    def share(self, inputs: Inputs) -> np.ndarray:
        """Per row, how much is handed over: all of it at ten times the familiar counts."""
        fresh = np.maximum(1 - inputs.age / STALE_WEEKS, 0)
        return np.clip(_level(inputs) - self.familiar, 0, 1) * fresh

    def carried_on(self, inputs: Inputs) -> np.ndarray:
        """Rows by horizons by equally likely values, in rising order."""
        centre = self.mean + KEPT * (_level(inputs)[:, None] - self.mean)
        return np.maximum(centre[..., None] + self.scatter * SCATTER[:, None] * _NORMAL, 0)


def handed_over(own: np.ndarray, carried: np.ndarray | float, share: np.ndarray) -> np.ndarray:
    """`own`, with each row's `share` of it given to `carried`."""
    return own + share.reshape(-1, *[1] * (own.ndim - 1)) * (carried - own)


def _level(inputs: Inputs) -> np.ndarray:
    """Halfway from the latest count to its moving average, so that one scum is not a bloom."""
    return inputs.latest + inputs.column("own.mean1_gap") / 2
