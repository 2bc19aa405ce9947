"""The search and the bootstrap on one shared Ray, with stand-ins for the models' own work."""

import os
import signal
import time
from dataclasses import replace

import pandas as pd
import pytest
import ray

from hab_ray.cluster import Cluster, connect, environment
from hab_ray.config import Settings
from hab_ray.errors import ClusterError
from hab_ray.training import pipeline, placement, tasks
from hab_ray.training.bootstrap import bootstrap
from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Placement
from hab_ray.training.plan import Plan, make_plan
from hab_ray.training.progress import Progress
from hab_ray.training.search import search
from hab_ray.training.studies import BatchedStudy


@pytest.fixture(scope="module", autouse=True)
def two_cpus_and_a_logical_gpu():
    with environment(RAY_OVERRIDE_RESOURCES='{"CPU": 2, "GPU": 1}'), connect(Settings()):
        yield


@pytest.fixture
def searched(river, monkeypatch):
    def run(objective, **settings):
        monkeypatch.setattr(tasks, "trial_loss", objective)
        plan = make_plan(river.record, river.settings.updated(settings))
        return search(plan, Placement(plan, Cluster(private=True)), Ledger(), Progress(False))

    return run


def most_at_once(timings):
    steps = pd.concat([pd.Series(1, timings["start"]), pd.Series(-1, timings["end"])])
    return steps.groupby(level=0).sum().cumsum().max()


def test_networks_share_the_gpu_while_boosters_fill_the_cpus(searched, tmp_path):
    def meet(group, family, params, device, part):
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 120
        while len(list(tmp_path.iterdir())) < 4 and time.monotonic() < deadline:
            time.sleep(0.1)
        time.sleep(0.01)
        return 1.0

    trials = searched(meet, budget={"trials": 2, "folds": 1}).trials

    network = trials["family"] == "cnn_lstm"
    assert trials["gpu_share"].tolist() == (network * 0.25).tolist()
    assert most_at_once(trials[network]) == most_at_once(trials[~network]) == 2
    assert most_at_once(trials) == 4


def test_a_capped_search_reuses_one_worker_and_goes_on_after_failed_trials(searched):
    def often_fails(group, family, params, device, part):
        draw = sum(value for value in params.values() if isinstance(value, float)) * 1e6 % 1
        if draw < 0.2:
            raise ValueError("no such tree")
        return float("nan") if draw < 0.4 else os.getpid() + draw

    result = searched(often_fails, gpu="off", max_cpus=1, budget={"trials": 27})

    trials = result.trials
    assert len(trials) == 4 * 27
    assert set(trials["error"]) == {"", "ValueError: no such tree", "a loss of nan"}
    assert (trials["status"] == "failed").equals(trials["loss"].isna())
    assert trials["loss"].dropna().astype(int).nunique() == 1
    assert not trials["gpu_share"].any()
    for (_, family), params in result.best_params.items():
        best = trials.loc[trials.loc[trials["family"] == family, "loss"].idxmin()]
        assert best[list(params)].to_dict() == params


def test_workers_outlive_a_batch_and_one_that_died_idle_costs_no_trial(
    searched, tmp_path, monkeypatch
):
    def note_worker(group, family, params, device, part):
        (tmp_path / str(os.getpid())).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.1)
        return float(os.getpid())

    def kill_one_then_hear(study):
        if len(study.trials) == 4:
            os.kill(int(study.trials[1].loss), signal.SIGKILL)
        hear(study)

    hear, studies = BatchedStudy._hear_batch, Plan.studies
    monkeypatch.setattr(BatchedStudy, "_hear_batch", kill_one_then_hear)
    monkeypatch.setattr(Plan, "studies", lambda plan: studies(plan)[:1])
    monkeypatch.setattr("hab_ray.training.studies.BATCH", 2)
    monkeypatch.setattr("hab_ray.training.tuner.ATTEMPTS", 1)

    trials = searched(note_worker, gpu="off", budget={"trials": 6}).trials

    assert set(trials["error"]) == {""}
    assert trials["loss"][:2].nunique() == 2
    assert set(trials["loss"][:2]) == set(trials["loss"][2:4])


def test_a_trial_that_always_kills_its_worker_fails_with_the_cause(searched, monkeypatch):
    studies = Plan.studies
    monkeypatch.setattr(Plan, "studies", lambda plan: studies(plan)[:1])
    monkeypatch.setattr("hab_ray.training.tuner.ATTEMPTS", 1)
    with pytest.raises(ClusterError, match=r"its worker lost 1 times: .*worker crashed"):
        searched(lambda *_: os._exit(1), gpu="off", budget={"trials": 1})


def test_a_family_that_always_fails_stops_the_run_with_the_cause(searched):
    def broken_catboost(group, family, params, device, part):
        if family == "catboost":
            raise OSError("libcat.so is missing")
        return 1.0

    with pytest.raises(ClusterError, match=r"trials of catboost failed.*libcat\.so is missing"):
        searched(broken_catboost, gpu="off")


def test_a_fit_that_fails_stops_the_run_with_the_cause(river, monkeypatch):
    monkeypatch.setattr(tasks, "fit", lambda *_: 1 / 0)
    plan = make_plan(river.record, river.settings)
    with pytest.raises(ClusterError, match=r"a fit of \w+ .* failed with ZeroDivisionError"):
        bootstrap(plan, {}, Placement(plan, Cluster(private=True)), Ledger(), Progress(False))


def test_with_no_gpu_auto_waits_for_none_and_require_is_refused_on_one_machine(river, monkeypatch):
    monkeypatch.setattr(placement.ray, "cluster_resources", lambda: {"CPU": 2})
    auto = Placement(make_plan(river.record, river.settings), Cluster(private=True))
    assert (auto.on_gpu("cnn_lstm"), auto.awaited()) == (False, [])
    required = make_plan(river.record, river.settings.updated(gpu="require"))
    with pytest.raises(ClusterError, match="no GPU"):
        Placement(required, Cluster(private=True))


def test_stations_apart_share_one_pool_and_a_short_one_is_left_out(
    river, tmp_path, monkeypatch, capfd
):
    record = river.record
    *long, short = (station.code for station in record.stations)
    samples = record.samples
    recent = samples["date"] > samples["date"].max() - pd.Timedelta(weeks=10)
    record = replace(record, samples=samples[(samples["station"] != short) | recent])
    settings = river.settings.updated({"budget": {"trials": 1, "seeds": 1}}, pooling="station")
    monkeypatch.chdir(tmp_path)

    model = pipeline.train(record, settings.updated(gpu="off"), progress=True)

    assert model.table("trials").groupby("station").size().to_dict() == dict.fromkeys(long, 4)
    assert f"Left out {short}" in capfd.readouterr().err
    assert not list(tmp_path.iterdir())
    assert ray.is_initialized()
