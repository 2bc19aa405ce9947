"""One HyperOpt study, run in fixed batches.

A study hears a batch's losses together and in the order it proposed them. Its course therefore
depends on its seed alone: not on the number of workers, on their timing, or on a resume.
"""

import json
from collections import defaultdict, deque
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from ray.tune.search.hyperopt import HyperOptSearch

from hab_ray.errors import ClusterError
from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Timing
from hab_ray.training.plan import Study

# The first batch is random. Every batch waits for the slowest trial of the one before, so the
# usual 50 trials have just two.
BATCH = 25


@dataclass(frozen=True)
class Task:
    """What one worker is asked to score: a trial, or its part on one fold."""

    group: str
    family: str
    trial: int
    params: dict[str, Any]
    part: int | None

    @property
    def key(self) -> str:
        return json.dumps(["trial", vars(self)], sort_keys=True)


@dataclass(frozen=True)
class Outcome:
    """A task that failed has an error and no loss, and one whose workers were lost no timing."""

    loss: float | None = None
    timing: Timing | None = None
    error: str = ""


@dataclass(frozen=True)
class Trial:
    """A finished trial. If any of its tasks failed, it has an error and no loss."""

    number: int
    params: dict[str, Any]
    loss: float | None
    timings: tuple[Timing, ...]
    error: str

    @property
    def seconds(self) -> float:
        return sum(timing.seconds for timing in self.timings)


def batch_ends(trials: int) -> list[int]:
    return [*range(BATCH, trials, BATCH), trials]


class BatchedStudy:
    def __init__(self, study: Study, space: dict[str, Any], ledger: Ledger) -> None:
        self.study = study
        self.trials: dict[int, Trial] = {}
        self._ledger = ledger
        self._hyperopt = HyperOptSearch(
            space, "loss", "min", n_initial_points=BATCH, random_state_seed=study.seed
        )
        self._batch_ends = deque(batch_ends(study.trials))
        self._proposed = self._heard = 0
        self._timed, self._seconds = 0, 0.0
        self._waiting: deque[Task] = deque()
        self._outcomes: defaultdict[int, dict[int | None, Outcome]] = defaultdict(dict)
        # A study that the ledger holds in full is finished from here on, and needs no experiment.
        self._propose_until_one_waits()

    @property
    def finished(self) -> bool:
        return not self._batch_ends

    @property
    def seconds_left(self) -> float:
        """The work to go, judged by the tasks so far. One that is out counts as half done."""
        parts = len(self.study.parts)
        dealt = self._proposed * parts - len(self._waiting)
        tasks = self.study.trials * parts - (dealt + self._timed) / 2
        return tasks * (self._seconds / self._timed if self._timed else 1)

    def next_task(self) -> Task | None:
        """The next task to run, or None while the rest of the batch is still out."""
        self._propose_until_one_waits()
        return self._waiting.popleft() if self._waiting else None

    def take_back(self, task: Task) -> None:
        """Offer a task again, whose worker was lost."""
        self._waiting.append(task)

    def tell(self, task: Task, outcome: Outcome) -> None:
        # A failure is not kept: its cause may have been mended by the time of a resume.
        if outcome.timing and not outcome.error:
            self._ledger.keep(task.key, json.dumps([outcome.loss, asdict(outcome.timing)]).encode())
        self._add(task, outcome)

    def best(self) -> Trial:
        scored = [(t.loss, number) for number, t in self.trials.items() if t.loss is not None]
        return self.trials[min(scored)[1]]

    def _propose_until_one_waits(self) -> None:
        while not self._waiting and self._batch_ends and self._proposed < self._batch_ends[0]:
            self._propose()

    def _propose(self) -> None:
        self._proposed += 1
        sampled = self._hyperopt.suggest(str(self._proposed))
        # Through JSON, so that a fresh trial and a replayed one have values of the same type.
        params = json.loads(json.dumps(sampled, default=lambda number: number.item()))
        for part in self.study.parts:
            task = Task(self.study.group, self.study.family, self._proposed, params, part)
            if stored := self._ledger.recall(task.key):
                loss, timing = json.loads(stored)
                self._add(task, Outcome(loss, Timing(**timing)))
            else:
                self._waiting.append(task)

    def _add(self, task: Task, outcome: Outcome) -> None:
        if outcome.timing:
            self._timed += 1
            self._seconds += outcome.timing.seconds
        told = self._outcomes[task.trial]
        told[task.part] = outcome
        if len(told) < len(self.study.parts):
            return
        parts = [told[part] for part in self.study.parts]
        error = next((part.error for part in parts if part.error), "")
        loss = None if error else fmean(part.loss for part in parts if part.loss is not None)
        timings = tuple(part.timing for part in parts if part.timing)
        self.trials[task.trial] = Trial(task.trial, task.params, loss, timings, error)
        if len(self.trials) == self._batch_ends[0]:
            self._hear_batch()

    def _hear_batch(self) -> None:
        if all(trial.error for trial in self.trials.values()):
            raise ClusterError(
                f"all {len(self.trials)} trials of {self.study.family} failed "
                f"(stations: {self.study.group}); the first with {self.trials[1].error}"
            )
        for number in range(self._heard + 1, len(self.trials) + 1):
            heard = self.trials[number]
            self._hyperopt.on_trial_complete(str(number), {"loss": heard.loss}, bool(heard.error))
        self._heard = self._batch_ends.popleft()
