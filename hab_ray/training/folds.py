"""Rolling-origin periods: each is forecast by members that learned only from the weeks before."""

from dataclasses import dataclass

import numpy as np

from hab_ray.features import Inputs
from hab_ray.features.inputs import FEWEST_CASES, WEEK

YEAR_WEEKS = 52
FEWEST_PERIOD_WEEKS = 6
FEWEST_TRAINING_WEEKS = 12


@dataclass(frozen=True)
class Period:
    start: np.datetime64
    end: np.datetime64

    def rows(self, inputs: Inputs) -> np.ndarray:
        return (inputs.origin >= self.start) & (inputs.origin < self.end)


def counted_weeks(inputs: Inputs) -> np.ndarray:
    return np.unique(inputs.origin[inputs.age == 0])


def periods(inputs: Inputs, most: int) -> list[Period]:
    """Up to `most` periods that end with the record, oldest first: years, if it is long enough."""
    weeks = counted_weeks(inputs)
    span = int((weeks[-1] - weeks[0]) / WEEK) + 1
    step = WEEK * (YEAR_WEEKS if span >= 3 * YEAR_WEEKS else max(span // 4, 1))
    found: list[Period] = []
    start = end = weeks[-1] + WEEK
    while len(found) < most:
        start = start - step
        if (weeks < start).sum() < max(FEWEST_TRAINING_WEEKS, len(weeks) // 5):
            break
        # A period with hardly a count, such as a year without sampling, joins the one before.
        if ((weeks >= start) & (weeks < end)).sum() >= FEWEST_PERIOD_WEEKS:
            found.append(Period(start, end))
            end = start
    return found[::-1]


def checkable(inputs: Inputs) -> np.ndarray:
    """The rows and horizons to search and calibrate on.

    They are the cases of the horizons that have enough. Where samples are more than four weeks
    apart there are none, and forecasts from older counts stand in.
    """
    cases = inputs.cases & verified(inputs)
    return cases if cases.any() else ~np.isnan(inputs.targets)


def verified(inputs: Inputs) -> np.ndarray:
    return inputs.cases.sum(axis=0) >= FEWEST_CASES
