"""Ray Tune's side of the search: one experiment that deals out the trials of many studies."""

import math
import secrets
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from threading import Lock
from typing import Any
from unittest.mock import patch

import ray
from hyperopt import tpe
from ray import tune
from ray.tune.experiment import Trial as TuneTrial

from hab_ray.cluster import environment
from hab_ray.training import tasks
from hab_ray.training.placement import ATTEMPTS, Placement, Timing, resources, timed
from hab_ray.training.studies import BatchedStudy, Proposal, Trial

# Tune's registry breaks if two threads write to it at once.
_REGISTRY_LOCK = Lock()


@contextmanager
def tune_settings(placement: Placement) -> Iterator[None]:
    """What has to be set in this process for as long as experiments run."""
    with (
        environment(
            # The ledger keeps the results, so Tune's own logs and snapshots would be wasted time.
            TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
            TUNE_GLOBAL_CHECKPOINT_S="1000000",
            TUNE_DISABLE_SIGINT_HANDLER="1",
            TUNE_MAX_PENDING_TRIALS_PG=str(placement.queue_depth),
            # The newer reporter prints a banner even when told to be silent.
            RAY_AIR_NEW_OUTPUT="0",
        ),
        # HyperOpt rebuilds this for every proposal, which is half its time, and the driver's time
        # per trial is what limits a large cluster.
        patch.object(tpe, "build_posterior_wrapper", cache(tpe.build_posterior_wrapper)),
    ):
        yield


class TrialRunner(tune.Trainable):
    """Scores a proposal in one step. As a reused class it costs a hundredth of a function."""

    def setup(self, config: dict[str, Any], **shared: Any) -> None:
        self._groups, self._objective = shared["groups"], shared["objective"]

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        proposal = Proposal(**self.config["proposal"])
        group = ray.get(self._groups[proposal.group])

        def score(device: str) -> tuple[float | None, str]:
            try:
                loss = float(self._objective(group, proposal.family, proposal.params, device))
            except Exception as error:
                return None, f"{type(error).__name__}: {error}"
            return (loss, "") if math.isfinite(loss) else (None, f"a loss of {loss}")

        (loss, error), timing = timed(proposal.family, score)
        return {"done": True, "loss": loss, "error": error, "timing": asdict(timing)}


class Dealer(tune.search.Searcher):
    """Takes proposals from each study in turn, so that all of them run at the same time."""

    def __init__(self, studies: Sequence[BatchedStudy]) -> None:
        super().__init__(metric="loss", mode="min")
        self._studies = deque(studies)
        self._out: dict[str, tuple[BatchedStudy, Proposal]] = {}
        self._attempts: Counter[str] = Counter()

    def suggest(self, trial_id: str) -> Any:
        for _ in range(len(self._studies)):
            study = self._studies[0]
            self._studies.rotate(-1)
            if proposal := study.propose():
                self._out[trial_id] = study, proposal
                return {"proposal": asdict(proposal)}
        return None if self._out else self.FINISHED

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Nothing: `Listener` hears the same news, and with the cause of an error."""

    def save(self, checkpoint_path: str) -> None:
        """Nothing: a resume replays the ledger."""

    def scored(self, trial_id: str, result: dict[str, Any]) -> None:
        study, proposal = self._out.pop(trial_id)
        study.tell(Trial(proposal, result["loss"], Timing(**result["timing"]), result["error"]))

    def lost(self, trial_id: str, cause: str) -> None:
        study, proposal = self._out.pop(trial_id)
        self._attempts[proposal.key] += 1
        if self._attempts[proposal.key] < ATTEMPTS:
            study.take_back(proposal)
        else:
            study.tell(Trial(proposal, error=f"its worker lost {ATTEMPTS} times: {cause}"))

    def return_unfinished(self) -> None:
        for study, proposal in self._out.values():
            study.take_back(proposal)


class Listener(tune.Callback):
    """Passes results to the dealer between Tune's steps, where an exception comes out unwrapped."""

    def __init__(self, dealer: Dealer, each_step: Callable[[], None]) -> None:
        self._dealer, self._each_step = dealer, each_step
        self._ended: deque[TuneTrial] = deque()

    def on_trial_complete(self, iteration: int, trials: Any, trial: TuneTrial, **_: Any) -> None:
        self._ended.append(trial)

    on_trial_error = on_trial_complete

    def on_step_end(self, iteration: int, trials: Any, **_: Any) -> None:
        while self._ended:
            trial = self._ended.popleft()
            if trial.status == TuneTrial.TERMINATED:
                self._dealer.scored(trial.trial_id, trial.last_result)
            else:
                self._dealer.lost(trial.trial_id, " ".join(str(trial.get_error()).split())[-500:])
        self._each_step()


def run_studies(
    studies: Sequence[BatchedStudy],
    placement: Placement,
    on_gpu: bool,
    at_once: int | None,
    each_step: Callable[[], None],
) -> None:
    """Run the studies to their end, or until `each_step` raises. Needs `tune_settings`."""
    runner = tune.with_parameters(TrialRunner, groups=placement.groups, objective=tasks.trial_loss)
    # Tune looks a trainable up by name, and several experiments may be running.
    name = f"trial_{secrets.token_hex(4)}"
    with _REGISTRY_LOCK:
        tune.register_trainable(name, runner)
    dealer = Dealer(studies)
    with tempfile.TemporaryDirectory(prefix="hab-tune-") as scratch:
        try:
            tune.run(
                name,
                search_alg=dealer,
                num_samples=-1,
                resources_per_trial=resources(on_gpu),
                max_concurrent_trials=at_once,
                reuse_actors=True,
                callbacks=[Listener(dealer, each_step)],
                raise_on_failed_trial=False,
                storage_path=scratch,
                trial_dirname_creator=lambda trial: trial.trial_id,
                verbose=0,
            )
        finally:
            dealer.return_unfinished()
