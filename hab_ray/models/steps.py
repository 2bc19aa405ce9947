"""Noticing that a station's counts have stepped to another level and stayed there.

A weir is opened, or a laboratory changes its method. Members would go on pulling each forecast
back to the levels that they learned, and following every run of errors loses in ordinary years.
So a Bayesian filter, which holds steps to be rare, weighs a few sizes of step at each station.
"""

from dataclasses import replace

import numpy as np

from hab_ray.config import HORIZONS
from hab_ray.features import Inputs
from hab_ray.features.inputs import WEEK
from hab_ray.models.guide import Guide
from hab_ray.models.two_part import stepped

# On the log scale: up to 30 times fewer or more.
SIZES = np.linspace(-1.5, 1.5, 9)
NO_STEP = 1.0 * (SIZES == 0)
USUAL_SIZE = 0.8
# The chance, each week, of a new step.
STEP_CHANCE = 1.5e-4
# A return to the old level is this many times likelier: holding on to a drop would hide a bloom.
RETURNS = 100
# A factor of two. From here on, readers are told.
NOTABLE_STEP = 0.3
# How much of a step the guide misses at each horizon. Its inputs carry the rest.
MISSED = np.array([0.6, 0.75, 0.85, 0.9])
# Errors follow Student's t, so that one flood is no step.
ERROR_SCALE, ERROR_DEGREES = 0.7, 4
# A week can at most double the odds of a step, so that a late spring is none either.
MOST_EVIDENCE = np.log(2)
# The guide is too sure of zeros, as in drift.py.
TRUST_IN_ODDS = 0.85
# A step shortly before training is not yet learned, so the filter starts this long before its end.
LOOK_BACK = 52 * WEEK


def with_steps(inputs: Inputs, guide: Guide, chance: float) -> Inputs:
    """Sets `step`. `inputs` holds every origin since `LOOK_BACK` before the guide was fitted."""
    if not chance:
        return inputs
    week = (inputs.origin - inputs.origin.min()) // WEEK
    codes, station = np.unique(inputs.station, return_inverse=True)
    fits = _log_likelihoods(inputs, guide)
    evidence = np.zeros((week.max() + 1 + max(HORIZONS), len(codes), len(SIZES)))
    for index, horizon in enumerate(HORIZONS):
        # A count is known in its own week, and its four forecasts are one piece of evidence.
        evidence[week + horizon, station] += fits[:, index] / len(HORIZONS)
    return replace(inputs, step=_expected_sizes(evidence, chance)[week, station, None] * MISSED)


def notable(step: np.ndarray) -> np.ndarray:
    """Whether readers are told of it, judged as the tables round it."""
    return np.abs(step).round(2) >= NOTABLE_STEP


def _log_likelihoods(inputs: Inputs, guide: Guide) -> np.ndarray:
    """Rows by horizons by sizes: how well each size of step would have foretold the target."""
    level, zero = (part[..., None] for part in guide.parts(inputs))
    level, odds = stepped(level, TRUST_IN_ODDS * zero, MISSED[:, None] * SIZES)
    targets = inputs.targets[..., None]
    squares = ((targets - level) / ERROR_SCALE) ** 2
    if_counted = -(ERROR_DEGREES + 1) / 2 * np.log1p(squares / ERROR_DEGREES)
    fits = np.where(targets == 0, odds, if_counted) - np.logaddexp(0, odds)
    return np.where(np.isnan(targets), 0, fits)


def _expected_sizes(evidence: np.ndarray, chance: float) -> np.ndarray:
    """Weeks by stations: the mean size of step, given the evidence up to that week."""
    new = np.exp(-0.5 * (SIZES / USUAL_SIZE) ** 2) * (1 - NO_STEP)
    moves = chance * (new / new.sum() + RETURNS * NO_STEP)
    transition = moves + (1 - moves.sum()) * np.eye(len(SIZES))
    beliefs = np.exp(np.minimum(evidence - evidence[..., SIZES == 0], MOST_EVIDENCE))
    before = NO_STEP
    for belief in beliefs:
        belief *= before @ transition
        belief /= belief.sum(axis=-1, keepdims=True)
        before = belief
    return beliefs @ SIZES
