"""Ray Tune's side of the search: one experiment that deals out the trials of many studies."""

import math
import secrets
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from threading import Lock
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial

from hab_ray.training import tasks
from hab_ray.training.placement import ATTEMPTS, Placement, Timing, load_library, resources, timed
from hab_ray.training.studies import BatchedStudy, Outcome, Task

# Tune's registry breaks if two threads write to it at once.
_REGISTRY_LOCK = Lock()


class TrialRunner(tune.Trainable):
    """Scores a task in one step. As a reused class it costs a hundredth of a function."""

    def setup(self, config: dict[str, Any], **shared: Any) -> None:
        self._groups, self._objective = shared["groups"], shared["objective"]
        for family in shared["families"]:
            load_library(family)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        task = Task(**self.config["task"])
        group = ray.get(self._groups[task.group])

        def score(device: str) -> tuple[float | None, str]:
            try:
                loss = float(self._objective(group, task.family, task.params, device, task.part))
            except Exception as error:
                return None, f"{type(error).__name__}: {error}"
            return (loss, "") if math.isfinite(loss) else (None, f"a loss of {loss}")

        (loss, error), timing = timed(score)
        return {"done": True, "loss": loss, "error": error, "timing": asdict(timing)}


class Dealer(tune.search.Searcher):
    """Deals from the study with the most work to go, so that the slowest is never held up."""

    def __init__(self, studies: Sequence[BatchedStudy]) -> None:
        super().__init__(metric="loss", mode="min")
        self._studies = studies
        self._out: dict[str, tuple[BatchedStudy, Task]] = {}
        self._attempts: Counter[str] = Counter()
        self._most_idle_actors = 0

    def suggest(self, trial_id: str) -> Any:
        for study in sorted(self._studies, key=lambda study: -study.seconds_left):
            if task := study.next_task():
                self._out[trial_id] = study, task
                return {"task": asdict(task)}
        return None if self._out else self.FINISHED

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Nothing: `Listener` hears the same news, and with the cause of an error."""

    def save(self, checkpoint_path: str) -> None:
        """Nothing: a resume replays the ledger."""

    def scored(self, trial_id: str, result: dict[str, Any]) -> None:
        study, task = self._out.pop(trial_id)
        study.tell(task, Outcome(result["loss"], Timing(**result["timing"]), result["error"]))
        self._most_idle_actors += 1

    def lost(self, trial_id: str, cause: str, started: bool) -> None:
        study, task = self._out.pop(trial_id)
        # Tune learns that an idle actor has died only by handing it a task, which is not to blame.
        if not started and self._most_idle_actors:
            self._most_idle_actors -= 1
        else:
            self._attempts[task.key] += 1
        if self._attempts[task.key] < ATTEMPTS:
            study.take_back(task)
        else:
            study.tell(task, Outcome(error=f"its worker lost {ATTEMPTS} times: {cause}"))

    def return_unfinished(self) -> None:
        for study, task in self._out.values():
            study.take_back(task)


class Listener(tune.Callback):
    """Passes results to the dealer between Tune's steps, where an exception comes out unwrapped."""

    def __init__(self, dealer: Dealer, each_step: Callable[[], None]) -> None:
        self._dealer, self._each_step = dealer, each_step
        self._started: set[TuneTrial] = set()
        self._ended: deque[TuneTrial] = deque()

    def on_trial_start(self, iteration: int, trials: Any, trial: TuneTrial, **_: Any) -> None:
        self._started.add(trial)

    def on_trial_complete(self, iteration: int, trials: Any, trial: TuneTrial, **_: Any) -> None:
        self._ended.append(trial)

    on_trial_error = on_trial_complete

    def on_step_end(self, iteration: int, trials: Any, **_: Any) -> None:
        while self._ended:
            trial = self._ended.popleft()
            if trial.status == TuneTrial.TERMINATED:
                self._dealer.scored(trial.trial_id, trial.last_result)
            else:
                # `get_error` reads a copy of this file, which only Tune's snapshots would make.
                cause = " ".join(Path(trial.error_file).read_text().split())[-500:]
                self._dealer.lost(trial.trial_id, cause, trial in self._started)
        self._each_step()


def run_studies(
    studies: Sequence[BatchedStudy],
    placement: Placement,
    on_gpu: bool,
    at_once: int | None,
    each_step: Callable[[], None],
) -> None:
    """Run the studies to their end, or until `each_step` raises. Needs `tune_settings`."""
    runner = tune.with_parameters(
        TrialRunner,
        groups=placement.groups,
        objective=tasks.trial_loss,
        families=sorted({study.study.family for study in studies}),
    )
    # Tune looks a trainable up by name, and several experiments may be running.
    name = f"trial_{secrets.token_hex(4)}"
    with _REGISTRY_LOCK:
        tune.register_trainable(name, runner)
    dealer = Dealer(studies)
    # Tune's first snapshot is copied there by a thread that a short experiment does not outlast.
    with tempfile.TemporaryDirectory(prefix="hab-tune-", ignore_cleanup_errors=True) as scratch:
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
