"""Learning, after training, that zeros have become more or less common than the model expects.

How little a laboratory can count changes from year to year, and with it the weeks that read zero.
The guide's surprises since training, as far as they are known at each origin, shift every member's
odds of a zero for that river and time of year. Shifting the level too measured worse.
"""

from dataclasses import replace

import numpy as np

from hab_ray.config import HORIZONS
from hab_ray.features import Inputs
from hab_ray.features.inputs import WEEK
from hab_ray.models.guide import Guide
from hab_ray.models.steps import with_steps
from hab_ray.models.two_part import logistic

HALF_LIFE_WEEKS = 80
PENALTY = 8
HARMONICS = np.arange(1, 6)
HARMONIC_SIZES = np.exp(-((HARMONICS * 0.24) ** 2))
LARGEST_SHIFT = 3
# In years that they have not seen, members are too sure of zeros either way, and expect too many.
# Their log-odds are drawn this share of the way toward even odds, and lowered by as much.
CAUTION = 0.15


def adapted(
    inputs: Inputs, guide: Guide, trained: np.datetime64, caution: float, step_chance: float
) -> Inputs:
    """The rows from the week `trained` on, with the steps and the drift known at each origin."""
    inputs = with_steps(inputs, guide, step_chance)
    return with_drift(inputs.take(inputs.origin >= trained), guide, caution)


def with_drift(inputs: Inputs, guide: Guide, caution: float) -> Inputs:
    """Sets `zero_shift`. `inputs` holds every origin since the guide was fitted."""
    odds = guide.parts(inputs)[1]
    chance = logistic(odds)
    known = ~np.isnan(inputs.targets)
    surprise = known * ((inputs.targets == 0) - chance)
    evidence = known * (chance * (1 - chance) + 0.02)
    shift = np.zeros(chance.shape)
    for river in np.unique(inputs.river):
        rows = inputs.river == river
        origins = inputs.origin[rows]
        week = (origins - origins.min()) // WEEK
        fraction, weekly = np.zeros(week.max() + 1), np.zeros((2, week.max() + 1, len(HORIZONS)))
        fraction[week] = inputs.year_fraction[rows]
        np.add.at(weekly[0], week, surprise[rows])
        np.add.at(weekly[1], week, evidence[rows])
        shift[rows] = _weekly_shifts(fraction, *weekly)[week]
    shift = np.clip(shift, -LARGEST_SHIFT, LARGEST_SHIFT)
    return replace(inputs, zero_shift=shift - caution * (odds + shift + 1))


def _weekly_shifts(fraction: np.ndarray, surprise: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Each week, one Newton step of a seasonal logistic ridge on the outcomes known by then."""
    angles = 2 * np.pi * fraction[:, None] * HARMONICS
    waves = (HARMONIC_SIZES * wave(angles) for wave in (np.sin, np.cos))
    basis = np.column_stack([np.ones(len(fraction)), *waves])
    # Weighing later weeks up is the same as forgetting earlier ones, and allows a running sum.
    growth = 2 ** (np.arange(len(basis)) / HALF_LIFE_WEEKS)[:, None, None]
    column, shifts = basis[..., None], np.zeros(surprise.shape)
    for step, horizon in enumerate(HORIZONS):
        pull = np.cumsum(growth * surprise[:, step, None, None] * column, axis=0) / growth
        hold = np.cumsum(growth * evidence[:, step, None, None] * column * column.mT, 0) / growth
        learned = np.linalg.solve(hold + PENALTY * np.eye(basis.shape[1]), pull)[..., 0]
        # What was forecast in a week is known only `horizon` weeks later.
        shifts[horizon:, step] = (basis[horizon:] * learned[:-horizon]).sum(axis=1)
    return shifts
