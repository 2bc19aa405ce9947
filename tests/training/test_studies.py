import random

import pytest
from hyperopt import hp
from hypothesis import given, settings
from hypothesis import strategies as st

from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Timing
from hab_ray.training.plan import Study
from hab_ray.training.studies import BatchedStudy, Outcome

SPACE = {"x": hp.uniform("x", -1, 1), "depth": hp.choice("depth", [2, 4])}
TIMING = Timing(1.0, "", "", "", 0.0, "cpu")


def new_study(ledger=None, seed=0):
    study = Study(group="all", family="xgboost", trials=50, seed=seed, parts=(0, 1))
    return BatchedStudy(study, SPACE, Ledger() if ledger is None else ledger)


def run(study, workers=1, shuffle=0, stop_after=None):
    """Work a study off with results in a random order, and give the tasks that were run."""
    order, running, ran = random.Random(shuffle), [], []
    while len(ran) != stop_after:
        while len(running) < workers and (task := study.next_task()):
            running.append(task)
        if not running:
            break
        task = running.pop(order.randrange(len(running)))
        if shuffle and order.random() < 0.1:
            study.take_back(task)
            continue
        x = task.params["x"]
        fails = x < -0.8 and task.part
        study.tell(task, Outcome(error="x") if fails else Outcome(x**2 + task.part, TIMING))
        ran.append((task.trial, task.part))
    return ran


@pytest.fixture(scope="module")
def serial():
    study = new_study()
    run(study)
    return study


@settings(max_examples=6, deadline=None, derandomize=True)
@given(workers=st.integers(2, 64), shuffle=st.integers(1, 1000), stop_after=st.integers(1, 99))
def test_workers_timing_and_a_resume_leave_the_course_unchanged(
    serial, tmp_path_factory, workers, shuffle, stop_after
):
    folder = str(tmp_path_factory.mktemp("ledger"))
    with Ledger(folder, "key") as ledger:
        before = run(new_study(ledger), workers, shuffle, stop_after)
    with Ledger(folder, "key") as ledger:
        resumed = new_study(ledger)
        after = run(resumed, workers, shuffle + 1)

    assert resumed.finished
    assert resumed.trials == serial.trials
    assert all(serial.trials[number].error and part for number, part in set(before) & set(after))


def test_later_batches_lean_towards_what_scored_well():
    def later_mean(sign):
        study = new_study()
        while task := study.next_task():
            study.tell(task, Outcome(sign * task.params["x"], TIMING))
        return sum(study.trials[number].params["x"] for number in range(26, 51)) / 25

    assert later_mean(1) < -0.1 < 0.1 < later_mean(-1)


def test_another_seed_takes_another_course():
    assert new_study(seed=1).next_task() != new_study(seed=0).next_task()


def test_a_trial_has_its_parts_mean_loss_and_fails_if_one_of_them_does(serial):
    assert {trial.error for trial in serial.trials.values()} == {"", "x"}
    for trial in serial.trials.values():
        x = trial.params["x"]
        assert trial.loss == (None if x < -0.8 else pytest.approx(x**2 + 0.5))


def test_fifty_trials_wait_for_results_only_once():
    study, sizes = new_study(), []
    while batch := list(iter(study.next_task, None)):
        sizes.append(len(batch))
        for task in batch:
            study.tell(task, Outcome(1.0, TIMING))
    assert study.finished
    assert sizes == [50, 50]
