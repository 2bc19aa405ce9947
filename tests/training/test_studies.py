import random

import pytest
from hyperopt import hp
from hypothesis import given, settings
from hypothesis import strategies as st

from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Timing
from hab_ray.training.plan import Study
from hab_ray.training.studies import BatchedStudy, Trial

SPACE = {"x": hp.uniform("x", -1, 1), "depth": hp.choice("depth", [2, 4])}
TIMING = Timing(1.0, "", "", "", 0.0, "cpu")


def new_study(ledger=None, seed=0):
    study = Study(group="all", family="xgboost", trials=50, seed=seed)
    return BatchedStudy(study, SPACE, Ledger() if ledger is None else ledger)


def run(study, workers=1, shuffle=0, stop_after=None):
    """Work a study off with results in a random order, and give the numbers that were run."""
    order, running, ran = random.Random(shuffle), [], []
    while len(ran) != stop_after:
        while len(running) < workers and (proposal := study.propose()):
            running.append(proposal)
        if not running:
            break
        proposal = running.pop(order.randrange(len(running)))
        if shuffle and order.random() < 0.1:
            study.take_back(proposal)
            continue
        x = proposal.params["x"]
        study.tell(
            Trial(proposal, (x - 0.5) ** 2, TIMING) if x > -0.8 else Trial(proposal, error="x")
        )
        ran.append(proposal.number)
    return ran


@pytest.fixture(scope="module")
def serial():
    study = new_study()
    run(study)
    return study


@settings(max_examples=6, deadline=None, derandomize=True)
@given(workers=st.integers(2, 64), shuffle=st.integers(1, 1000), stop_after=st.integers(1, 49))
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
    assert all(serial.trials[number].error for number in set(before) & set(after))


def test_later_batches_lean_towards_what_scored_well():
    def later_mean(sign):
        study = new_study()
        while proposal := study.propose():
            study.tell(Trial(proposal, sign * proposal.params["x"], TIMING))
        return sum(study.trials[number].proposal.params["x"] for number in range(21, 51)) / 30

    assert later_mean(1) < -0.1 < 0.1 < later_mean(-1)


def test_another_seed_takes_another_course():
    assert new_study(seed=1).propose() != new_study(seed=0).propose()


def test_four_studies_always_offer_work_for_32_cores():
    study = new_study()
    while batch := list(iter(study.propose, None)):
        assert 4 * len(batch) >= 32
        for proposal in batch:
            study.tell(Trial(proposal, 1.0, TIMING))
    assert study.finished
