"""What a training run will do, settled before Ray starts: its groups, studies and fits."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from hab_ray.config import Settings
from hab_ray.data.record import Record
from hab_ray.ensemble.archive import MOST_BYTES
from hab_ray.errors import DataError
from hab_ray.features import Inputs, build_inputs
from hab_ray.features.inputs import FEWEST_CASES
from hab_ray.models import FAMILIES, NETWORK
from hab_ray.training.folds import Period, checkable, counted_weeks, periods

# About what a group takes in an archive: its kernel ridge and tables, and each seed's network and
# trees, which grow fuller with each year of the record.
GROUP_BYTES, NETWORK_BYTES, TREE_BYTES, YEAR_BYTES = 900_000, 150_000, 700_000, 12_000
POOLED = "all"
FEWEST_WEEKS = 30
SHORTEST_DAYS = 365
# One year alone can be so even that a flat forecast wins the search.
TRIAL_FOLDS = 2

PRESETS = {
    "quick": {"trials": 6, "folds": 2, "seeds": 2, "effort": 1.0},
    "standard": {"trials": 50, "folds": 4, "seeds": 5, "effort": 1.0},
    "paper": {"trials": 50, "folds": 3, "seeds": 5, "effort": 1.0},
}

Stage = Literal["fold", "held_out", "final"]


@dataclass(frozen=True)
class Group:
    """Stations that share their members, with everything that a trial or a fit needs."""

    name: str
    inputs: Inputs
    folds: tuple[Period, ...]
    held_out: Period
    effort: float
    seed: int

    @property
    def choosing(self) -> Inputs:
        """What choices may rest on: nothing from the held-out period."""
        return self.inputs.before(self.held_out.start)

    def trial_folds(self) -> list[tuple[Period, np.ndarray]]:
        """The folds that score a trial, latest first, each with its cases among `choosing`."""
        inputs = self.choosing
        cases = checkable(inputs.only_targets((inputs.origin >= self.folds[0].start)[:, None]))
        folds = [(fold, cases[fold.rows(inputs)]) for fold in self.folds[::-1]]
        return [pair for pair in folds if pair[1].any()][:TRIAL_FOLDS]


@dataclass(frozen=True)
class Study:
    group: str
    family: str
    trials: int
    seed: int
    # A trial is a task for each of these: the number of one trial fold, or None for them all.
    parts: tuple[int | None, ...] = (None,)


@dataclass(frozen=True)
class FitOrder:
    group: str
    family: str
    params: Mapping[str, Any]
    stage: Stage
    # The fit learns from the weeks before `cutoff`, and forecasts from there to `end`.
    cutoff: np.datetime64
    end: np.datetime64
    seed: int
    resampled: bool = False

    @property
    def key(self) -> str:
        parts = [self.group, self.family, self.params, self.stage, str(self.cutoff), self.seed]
        return "fit-" + _digest(json.dumps(parts, sort_keys=True).encode())[:32]


@dataclass(frozen=True)
class Plan:
    record: Record
    settings: Settings
    groups: dict[str, Group]
    skipped: dict[str, str]
    fingerprint: str

    def studies(self) -> list[Study]:
        trials = budget(self.settings)["trials"]
        return [
            Study(
                group,
                name,
                trials,
                _seed(self.settings.seed, group, name),
                self._parts(group, name),
            )
            for group in self.groups
            for name, family in FAMILIES.items()
            if family.searched
        ]

    def fit_orders(self, group: str, family: str, params: Mapping[str, Any]) -> list[FitOrder]:
        """The final members, each on its own resample, and the fits for each later period.

        A period gets as many seeds, so that the spread and the scores are those of the bag that is
        saved. The paper's recipe is too slow for that, and gets one.
        """
        folds, held_out = self.groups[group].folds, self.groups[group].held_out
        seeds = budget(self.settings)["seeds"] if FAMILIES[family].searched else 1
        period_seeds = 1 if self.settings.preset == "paper" else seeds
        first = _seed(self.settings.seed, group, family)
        stages: list[tuple[Stage, Period, int]] = [
            ("final", Period(held_out.end, held_out.end), seeds),
            ("held_out", held_out, period_seeds),
            *(("fold", fold, period_seeds) for fold in folds[::-1]),
        ]
        return [
            FitOrder(group, family, params, stage, period.start, period.end, first + n, count > 1)
            for stage, period, count in stages
            for n in range(count)
        ]

    def _parts(self, group: str, family: str) -> tuple[int | None, ...]:
        # Everything waits for the pooled network, so its folds run side by side. Any other fold
        # is too short to be worth the driver's time for a task of its own.
        if family == NETWORK and group == POOLED:
            return tuple(range(len(self.groups[group].trial_folds())))
        return (None,)


def budget(settings: Settings) -> dict[str, Any]:
    return PRESETS[settings.preset] | settings.budget.model_dump(exclude_none=True)


def make_plan(record: Record, settings: Settings, inputs: Inputs | None = None) -> Plan:
    """Raises DataError if no station has enough counts. `inputs` replaces the record's own."""
    inputs = build_inputs(record, settings) if inputs is None else inputs
    parts = {POOLED: inputs}
    if settings.apart:
        parts = {each.code: inputs.take(inputs.station == each.code) for each in record.stations}
    amounts, groups, skipped = budget(settings), {}, {}
    for name, rows in parts.items():
        if reason := _too_little(rows):
            skipped[name] = reason
        else:
            *folds, held_out = periods(rows, amounts["folds"] + 1)
            groups[name] = Group(name, rows, (*folds,), held_out, amounts["effort"], settings.seed)
    if not groups:
        name, reason = next(iter(skipped.items()))
        subject = f"No station's record is enough to train on. {name}" if settings.apart else None
        raise DataError(f"{subject or 'The record is too short to train on'}: {reason}.")
    _refuse_outgrowing_an_archive(len(groups), len(counted_weeks(inputs)) / 52, amounts)
    return Plan(record, settings, groups, skipped, _fingerprint(record, settings, inputs))


def shortfall(record: Record, settings: Settings) -> str | None:
    """Why the record is not enough to train on, or None if it is."""
    try:
        make_plan(record, settings)
    except DataError as error:
        return str(error)
    return None


def _refuse_outgrowing_an_archive(groups: int, years: float, amounts: dict[str, Any]) -> None:
    seed = NETWORK_BYTES + amounts["effort"] * (TREE_BYTES + YEAR_BYTES * years)
    most = int(MOST_BYTES // (GROUP_BYTES + amounts["seeds"] * seed))
    if not most:
        raise DataError("This model would outgrow its archive. Lower budget.seeds or effort.")
    if groups > most:
        raise DataError(
            f"A model for each of {groups:,} stations would outgrow one archive, which holds "
            f'about {most:,}. Train fewer at a time, or use pooling = "all".'
        )


def _too_little(inputs: Inputs) -> str | None:
    weeks = counted_weeks(inputs)
    days = int((weeks[-1] - weeks[0]).astype(int)) + 7 if len(weeks) else 0
    if len(weeks) < FEWEST_WEEKS or days < SHORTEST_DAYS:
        return (
            f"it has counts in {len(weeks)} weeks over {days} days, and training needs "
            f"{FEWEST_WEEKS} such weeks over at least a year"
        )
    last_two = periods(inputs, 2)
    if len(last_two) == 2:
        earlier = inputs.before(last_two[1].start)
        if np.isfinite(earlier.targets[last_two[0].rows(earlier)]).sum() >= FEWEST_CASES:
            return None
    return "its counts are too bunched in time to leave two later periods for checking"


def _fingerprint(record: Record, settings: Settings, inputs: Inputs) -> str:
    shaping = settings.model_dump_json(exclude={"gpu", "max_cpus"})
    shaping += repr((record.stations, record.simulated))
    counts = record.samples[["station", "date", "cells"]].dropna().astype({"date": "M8[s]"})
    arrays = pd.util.hash_pandas_object(counts, index=False), inputs.table, inputs.window
    return _digest(shaping.encode(), *(np.nan_to_num(a, nan=-99).tobytes() for a in arrays))


def _seed(*parts: object) -> int:
    return int(_digest(repr(parts).encode())[:7], 16)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()
