"""A fixed set of four-week paths around the blend. Every quantile and chance summarises them."""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from hab_ray.config import HORIZONS, QUANTILE_LEVELS
from hab_ray.models.base import DRAWS

# Members judge their spread on weeks that they learned from, so it is usually a little narrow.
USUAL_WIDTH = 1.1
WIDTHS = (0.8, 0.95, USUAL_WIDTH, 1.25, 1.4, 1.6, 1.9)
# Another width has to earn its place: a few years' small gain does not repeat.
DOUBT = 0.08
# How the error grows with the weeks since the last count, and where it stops growing.
STALE_GROWTH = 0.1
STALE_WEEKS = 8
PRIOR_CASES = 30


class Spread(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    # Stretches the members' shape, by as much as out-of-fold outcomes asked for.
    width: float
    # By horizon and path: which of the week's sorted values the path takes.
    ranks: list[list[int]]

    @classmethod
    def fit(cls, shape: np.ndarray, centre: np.ndarray, observed: np.ndarray) -> Self:
        """Learn from out-of-fold forecasts; `observed` is rows by horizons, NaN if not a case."""
        cases = ~np.isnan(observed)
        # A few values of each shape tell the widths apart as well as all of them.
        few = shape[cases][:, DRAWS // 40 :: DRAWS // 20]
        losses = [
            quantile_loss(quantiles(_values(few, centre[cases], width)), observed[cases]).mean()
            for width in WIDTHS
        ]
        doubt = 1 + DOUBT * np.abs(np.log(np.array(WIDTHS) / USUAL_WIDTH))
        width = WIDTHS[np.argmin((np.array(losses) + 1e-9) * doubt)]
        return cls(width=width, ranks=_ranks(observed - centre).tolist())

    def paths(self, shape: np.ndarray, centre: np.ndarray, age: np.ndarray) -> np.ndarray:
        """Rows by horizons by equally likely paths, in log counts and never below zero."""
        lead = np.array(HORIZONS)
        stale = (1 + np.minimum(age, STALE_WEEKS)[:, None] / lead) ** STALE_GROWTH
        return self.tied(_values(shape, centre, self.width * stale[..., None]))

    def tied(self, values: np.ndarray) -> np.ndarray:
        """Each week's values, in rising order, as paths."""
        return values[:, np.arange(len(HORIZONS))[:, None], self._ranks]

    @cached_property
    def _ranks(self) -> np.ndarray:
        return np.array(self.ranks).reshape(len(HORIZONS), DRAWS)


def quantiles(paths: np.ndarray) -> np.ndarray:
    """The last axis as `QUANTILE_LEVELS`."""
    ordered = np.sort(paths, axis=-1)
    place = np.array(QUANTILE_LEVELS) * paths.shape[-1] - 0.5
    below = place.astype(int)
    return ordered[..., below] + (ordered[..., below + 1] - ordered[..., below]) * (place - below)


def quantile_loss(forecast_quantiles: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Twice the mean pinball loss, which is close to the CRPS."""
    levels, miss = np.array(QUANTILE_LEVELS), observed[..., None] - forecast_quantiles
    return 2 * np.maximum(levels * miss, (levels - 1) * miss).mean(axis=-1)


def _values(shape: np.ndarray, centre: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """The shape moved to the blend and stretched. A zero is a state of its own, and stays put."""
    present = shape > 0
    total = shape.sum(axis=-1, keepdims=True)
    middle = total / np.maximum(present.sum(axis=-1, keepdims=True), 1)
    offset = middle * (1 - width) + centre[..., None] - total / shape.shape[-1]
    return np.maximum(shape * width + offset, 0) * present


def _ranks(residuals: np.ndarray) -> np.ndarray:
    """Ranks that tie the four weeks together as closely as their residuals were tied."""
    measured = pd.DataFrame(residuals).corr("spearman").fillna(0).to_numpy()
    known = 1.0 * ~np.isnan(residuals)
    pairs, apart = known.T @ known, np.abs(np.subtract.outer(HORIZONS, HORIZONS))
    correlation = (pairs * measured + PRIOR_CASES * 0.5**apart) / (pairs + PRIOR_CASES)
    np.fill_diagonal(correlation, 1)
    sizes, directions = np.linalg.eigh(correlation)
    noise = np.random.default_rng(0).standard_normal((DRAWS, len(HORIZONS)))
    # Whitened, so that these few paths carry no chance correlation of their own.
    white = np.linalg.qr(noise - noise.mean(axis=0))[0]
    root = directions * np.sqrt(np.maximum(sizes, 0)) @ directions.T
    return (root @ white.T).argsort(axis=1).argsort(axis=1)
