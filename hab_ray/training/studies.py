"""One HyperOpt study, run in fixed batches.

A study hears a batch's losses together and in the order it proposed them. Its course therefore
depends on its seed alone: not on the number of workers, on their timing, or on a resume.
"""

import json
from collections import deque
from dataclasses import asdict, dataclass
from typing import Any

from ray.tune.search.hyperopt import HyperOptSearch

from hab_ray.errors import ClusterError
from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Timing
from hab_ray.training.plan import Study

# The first trials are random, so they need no results. Four studies then offer 60 trials at once.
RANDOM_TRIALS = 20
BATCH = 15


@dataclass(frozen=True)
class Proposal:
    group: str
    family: str
    number: int
    params: dict[str, Any]

    @property
    def key(self) -> str:
        return json.dumps(["trial", asdict(self)], sort_keys=True)


@dataclass(frozen=True)
class Trial:
    """A finished proposal. One that failed has an error and no loss."""

    proposal: Proposal
    loss: float | None = None
    timing: Timing | None = None
    error: str = ""


def batch_ends(trials: int) -> list[int]:
    return [*range(RANDOM_TRIALS, trials, BATCH), trials]


class BatchedStudy:
    def __init__(self, study: Study, space: dict[str, Any], ledger: Ledger) -> None:
        self.study = study
        self.trials: dict[int, Trial] = {}
        self._ledger = ledger
        self._hyperopt = HyperOptSearch(
            space, "loss", "min", n_initial_points=RANDOM_TRIALS, random_state_seed=study.seed
        )
        self._batch_ends = deque(batch_ends(study.trials))
        self._proposed = self._heard = 0
        self._returned: deque[Proposal] = deque()

    @property
    def finished(self) -> bool:
        return not self._batch_ends

    def propose(self) -> Proposal | None:
        """The next trial to run, or None while the rest of the batch is still out."""
        if self._returned:
            return self._returned.popleft()
        while self._batch_ends and self._proposed < self._batch_ends[0]:
            self._proposed += 1
            sampled = self._hyperopt.suggest(str(self._proposed))
            # Through JSON, so that a fresh trial and a replayed one have values of the same type.
            params = json.loads(json.dumps(sampled, default=lambda number: number.item()))
            proposal = Proposal(self.study.group, self.study.family, self._proposed, params)
            stored = self._ledger.recall(proposal.key)
            if stored is None:
                return proposal
            loss, timing = json.loads(stored)
            self._add(Trial(proposal, loss, Timing(**timing)))
        return None

    def take_back(self, proposal: Proposal) -> None:
        """Offer a proposal again, whose worker was lost."""
        self._returned.append(proposal)

    def tell(self, trial: Trial) -> None:
        # A failure is not kept: its cause may have been mended by the time of a resume.
        if trial.timing and not trial.error:
            self._ledger.keep(
                trial.proposal.key, json.dumps([trial.loss, asdict(trial.timing)]).encode()
            )
        self._add(trial)

    def best(self) -> Trial:
        scored = [(t.loss, number) for number, t in self.trials.items() if t.loss is not None]
        return self.trials[min(scored)[1]]

    def _add(self, trial: Trial) -> None:
        self.trials[trial.proposal.number] = trial
        if len(self.trials) < self._batch_ends[0]:
            return
        if all(trial.error for trial in self.trials.values()):
            raise ClusterError(
                f"all {len(self.trials)} trials of {self.study.family} failed "
                f"(stations: {self.study.group}); the first with {self.trials[1].error}"
            )
        for number in range(self._heard + 1, len(self.trials) + 1):
            heard = self.trials[number]
            self._hyperopt.on_trial_complete(str(number), {"loss": heard.loss}, bool(heard.error))
        self._heard = self._batch_ends.popleft()
