"""The two units of work, a trial and a fit, as plain functions. Ray only places them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from safetensors.numpy import load, save
from threadpoolctl import threadpool_limits

from hab_ray.config import HORIZONS
from hab_ray.features import Inputs
from hab_ray.models import FAMILIES
from hab_ray.models.base import Explains, Files, Lesson, Member, Params
from hab_ray.models.drift import CAUTION, adapted
from hab_ray.models.guide import guide_for
from hab_ray.models.steps import LOOK_BACK, STEP_CHANCE
from hab_ray.training.plan import FitOrder, Group

EXPLAINED_ROWS = 64


@dataclass(frozen=True)
class Fit:
    """A final fit's member, or an earlier fit's forecasts for the period after its cutoff."""

    files: Files
    # "forecasts", and from a held-out fit that explains itself, the mean size of its "explanation"
    # and the "step" that it followed.
    arrays: Mapping[str, np.ndarray]

    def to_bytes(self) -> bytes:
        files = {f"file/{name}": np.frombuffer(data, np.uint8) for name, data in self.files.items()}
        return save(files | {name: np.ascontiguousarray(a) for name, a in self.arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = load(data)
        names = sorted(name for name in arrays if name.startswith("file/"))
        return cls(
            {name.removeprefix("file/"): arrays.pop(name).tobytes() for name in names}, arrays
        )


def search_space(group: Group, family: str) -> dict[str, Any]:
    return FAMILIES[family].member.space(group.inputs.paper)


def trial_loss(
    group: Group, family: str, params: Params, device: str = "cpu", part: int | None = None
) -> float:
    """The mean RMSE over the trial folds, or the RMSE on the one that `part` numbers.

    A booster has a model per horizon, so each fold tries a different one. The network learns all
    four at once.
    """
    inputs = group.choosing
    errors = []
    for number, (fold, cases) in enumerate(group.trial_folds()):
        if part not in (None, number):
            continue
        rows, tried = fold.rows(inputs), np.asarray(cases.any(axis=0))
        if FAMILIES[family].booster:
            choices = np.flatnonzero(tried)
            tried = np.arange(len(HORIZONS)) == choices[2 * number % len(choices)]
        lesson = _lesson(group, inputs.before(fold.start).only_targets(tried), group.seed, device)
        forecasts = _learn(family, lesson, params).predict(inputs.take(rows)).mean(axis=-1)
        miss = (np.maximum(forecasts, 0) - inputs.targets[rows])[cases & tried]
        errors.append(np.sqrt(np.mean(miss**2)))
    return float(np.mean(errors))


def fit(group: Group, order: FitOrder, device: str = "cpu") -> Fit:
    lesson = _lesson(group, group.inputs.before(order.cutoff), order.seed, device, order.resampled)
    member = _learn(order.family, lesson, order.params)
    if order.stage == "final":
        return Fit(member.save(), {})
    origins = group.inputs.origin
    first = order.cutoff if group.inputs.paper else order.cutoff - LOOK_BACK
    later = group.inputs.take((origins >= first) & (origins < order.end))
    with threadpool_limits(1):
        if guide := guide_for(lesson.inputs):
            later = adapted(later, guide, order.cutoff, CAUTION, STEP_CHANCE)
        arrays = {"forecasts": member.predict(later).astype(np.float32)}
        if order.stage == "held_out" and isinstance(member, Explains):
            some = later.take(np.random.default_rng(0).permutation(len(later))[:EXPLAINED_ROWS])
            sizes = np.abs(member.explain(some))
            arrays["step"] = later.step
            arrays["explanation"] = sizes.reshape(-1, sizes.shape[-1]).mean(axis=0)
    return Fit({}, arrays)


def resample_weeks(origins: np.ndarray, seed: int) -> np.ndarray:
    """How often each row is drawn. Whole weeks are, because their stations share their errors."""
    weeks, week_of_row = np.unique(origins, return_inverse=True)
    drawn = np.random.default_rng(seed).integers(len(weeks), size=len(weeks))
    return np.bincount(drawn, minlength=len(weeks))[week_of_row]


def _lesson(group: Group, known: Inputs, seed: int, device: str, resampled: bool = False) -> Lesson:
    inputs = known.with_targets()
    draws = resample_weeks(inputs.origin, seed) if resampled else 1
    return Lesson(inputs, seed, group.effort, device, draws)


def _learn(family: str, lesson: Lesson, params: Params) -> Member:
    # Imported first, so that the limit reaches the library's own thread pools.
    member = FAMILIES[family].member
    with threadpool_limits(1):
        return member.fit(lesson, params)
