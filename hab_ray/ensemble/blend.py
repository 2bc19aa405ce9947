"""Bagging, stacking, and the final blend of the boosters with the other families."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from hab_ray.config import Settings
from hab_ray.models import BOOSTERS, FAMILIES, NETWORK

Means = Mapping[str, np.ndarray]

# How many weeks of evidence the usual weights are worth. Years differ too much to trust one.
PRIOR_WEEKS = 50
# The boosters and the network all correct one guide, so the kernel ridge counts as two of them.
VOTES = {"kernel_ridge": 2}


class Blend(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    # The stacker's weight for each booster.
    stack: dict[str, float]
    # The final weight of "bagged" or "stacked", and of each family that is not a booster.
    weights: dict[str, float]

    @classmethod
    def fit(cls, means: Means, observed: np.ndarray, weeks: int, settings: Settings) -> Self:
        """Learn the weights from out-of-fold forecasts that span `weeks` sampled weeks."""
        stack = _shrunk_weights({name: means[name] for name in BOOSTERS}, observed, weeks)
        if settings.preset == "paper":
            return cls(stack=stack, weights={settings.boosters: 0.5, NETWORK: 0.5})
        boosters: str = settings.boosters
        parts = {boosters: cls(stack=stack, weights={})(means)[boosters]}
        parts |= {name: means[name] for name in FAMILIES if name not in BOOSTERS}
        return cls(stack=stack, weights=_shrunk_weights(parts, observed, weeks))

    def __call__(self, means: Means) -> dict[str, np.ndarray]:
        """Each family's forecast, then "bagged", "stacked" and "final"."""
        forecasts = dict(means)
        forecasts["bagged"] = _weighted(means, self.booster_weights("bagged"))
        forecasts["stacked"] = _weighted(means, self.stack)
        return forecasts | {"final": _weighted(forecasts, self.weights)}

    def booster_weights(self, ensemble: str) -> dict[str, float]:
        return self.stack if ensemble == "stacked" else dict.fromkeys(BOOSTERS, 1 / len(BOOSTERS))


def _weighted(forecasts: Means, weights: Mapping[str, float]) -> np.ndarray:
    return np.asarray(sum(weight * forecasts[name] for name, weight in weights.items()))


def _shrunk_weights(parts: Means, observed: np.ndarray, weeks: int) -> dict[str, float]:
    """Least squares with weights that are never negative, sum to one and lean toward `VOTES`."""
    from scipy.optimize import nnls

    errors = np.column_stack([part - observed for part in parts.values()])
    products = errors.T @ errors
    products = products / max(np.trace(products) / len(parts), 1e-12)
    products += PRIOR_WEEKS / weeks * np.diag([1 / VOTES.get(name, 1) for name in parts])
    # Minimising w'Pw - 2 sum(w) gives, once rescaled, the minimum of w'Pw with sum(w) = 1.
    root = np.linalg.cholesky(products)
    weights = nnls(root.T, np.linalg.solve(root, np.ones(len(parts))))[0]
    return dict(zip(parts, map(float, weights / weights.sum()), strict=True))
