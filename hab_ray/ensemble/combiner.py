"""The families' forecasts as one. The same code runs in a process and across the Serve graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from hab_ray.config import HORIZONS, Settings
from hab_ray.ensemble.blend import VOTES, Blend
from hab_ray.ensemble.experience import Experience, handed_over
from hab_ray.ensemble.spread import Spread
from hab_ray.features import Inputs
from hab_ray.models import FAMILIES
from hab_ray.models.base import DRAWS, pool

# By family: rows by horizons by equally likely values, its seeds pooled.
FamilyForecasts = Mapping[str, np.ndarray]
Step = Annotated[int, Field(ge=0, lt=len(HORIZONS))]


@dataclass(frozen=True)
class Combined:
    # Rows by horizons, for each family, "bagged", "stacked" and "final".
    means: dict[str, np.ndarray]
    paths: np.ndarray
    # Per row, the share of the forecast that lies beyond the members' experience.
    beyond: np.ndarray


class Combiner(BaseModel):
    model_config = ConfigDict(frozen=True)

    blend: Blend
    spread: Spread
    # How many times a family's distribution counts in the shape, if not once as in formats 1 and 2.
    votes: dict[str, Annotated[int, Field(ge=1, le=4)]] = {}
    # The paper's recipe has none, nor had formats 1 to 4.
    experience: Experience | None = None
    # For each horizon, the place of the one whose members forecast it. The paper's have no guide
    # to start from, so a horizon without targets would forecast no cells.
    taught_by: tuple[Step, Step, Step, Step] = (0, 1, 2, 3)

    @classmethod
    def fit(
        cls,
        forecasts: FamilyForecasts,
        inputs: Inputs,
        cases: np.ndarray,
        settings: Settings,
        learned: Inputs,
    ) -> Self:
        """Learn from out-of-fold forecasts of `inputs`, on the rows and horizons in `cases`.

        `learned` holds the rows that trained the members which are to be combined.
        """
        means = family_means(forecasts)
        blend = fit_blend(means, inputs, cases, settings)
        centre = blend(means)["final"]
        observed = np.where(cases, inputs.targets, np.nan)
        spread = Spread.fit(_shape(forecasts, VOTES), centre, observed)
        if not learned.paper:
            experience = Experience.of(learned, settings.target)
            return cls(blend=blend, spread=spread, votes=VOTES, experience=experience)
        taught = np.flatnonzero(~np.isnan(learned.targets).all(axis=0))
        nearest = np.abs(np.arange(len(HORIZONS))[:, None] - taught).argmin(axis=1)
        return cls(blend=blend, spread=spread, votes=VOTES, taught_by=taught[nearest].tolist())

    def __call__(self, forecasts: FamilyForecasts, inputs: Inputs) -> Combined:
        if inputs.paper:
            forecasts = {name: values[:, self.taught_by] for name, values in forecasts.items()}
        means = self.blend(family_means(forecasts))
        paths = self.spread.paths(_shape(forecasts, self.votes), means["final"], inputs.age)
        share = self.experience.share(inputs) if self.experience else np.zeros(len(inputs))
        if self.experience and share.any():
            carried = self.spread.tied(self.experience.carried_on(inputs))
            paths = handed_over(paths, carried, share)
            means["final"] = handed_over(means["final"], carried.mean(axis=-1), share)
        return Combined(means, paths, share)


def family_means(forecasts: FamilyForecasts) -> dict[str, np.ndarray]:
    return {name: np.maximum(forecasts[name].mean(axis=-1, dtype=float), 0) for name in FAMILIES}


def fit_blend(
    means: Mapping[str, np.ndarray], inputs: Inputs, cases: np.ndarray, settings: Settings
) -> Blend:
    # Stations sampled in one week share their errors, so evidence is counted in weeks.
    weeks = len(np.unique(inputs.origin[cases.any(axis=1)]))
    on_cases = {name: mean[cases] for name, mean in means.items()}
    return Blend.fit(on_cases, inputs.targets[cases], weeks, settings)


def _shape(forecasts: FamilyForecasts, votes: Mapping[str, int]) -> np.ndarray:
    shaped = [name for name in FAMILIES if forecasts[name].shape[-1] == DRAWS]
    return pool(forecasts[name] for name in shaped for _ in range(votes.get(name, 1)))
