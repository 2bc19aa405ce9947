import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from hab_ray.errors import StorageError
from hab_ray.training.pipeline import train
from tests.processes import descendants, still_running, wait_until
from tests.training.on_ray.conftest import HAB_RAY
from tests.training.on_ray.sameness import assert_same_model

HELD_TRAIN = Path(__file__).with_name("held_train.py")


class Attempt:
    """One start of the same command. Workers are held once they have done `holds` calls."""

    def __init__(self, folder, arguments, **holds):
        self.folder = folder
        folder.mkdir()
        for name, calls in holds.items():
            (folder / f"{name}.hold").write_text(str(calls))
        command = [sys.executable, HELD_TRAIN, folder, *arguments]
        self.driver = subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def held_worker(self, name):
        def held():
            assert self.driver.poll() is None
            return list(self.folder.glob(f"{name}.held.*"))

        return int(wait_until(held, f"a worker in {name}")[0].suffix[1:])

    def kill_worker_in(self, name):
        os.kill(self.held_worker(name), signal.SIGKILL)
        (self.folder / f"{name}.hold").unlink()

    def kill_driver(self):
        started = descendants(self.driver.pid)
        self.driver.kill()
        self.driver.wait()
        wait_until(lambda: not still_running(started), "Ray to follow its driver")

    def calls(self, name):
        log = self.folder / f"{name}.log"
        return len(log.read_text()) if log.exists() else 0


@pytest.mark.slow
def test_killed_workers_and_drivers_lose_no_finished_work(river, undisturbed, tmp_path):
    run = tmp_path / "run"
    searched, fitted = (pd.read_csv(undisturbed.folder / n) for n in ("trials.csv", "fits.csv"))
    # Each of a trial's tasks is kept on its own.
    trials, fits = searched["task_seconds"].str.split().str.len().sum(), len(fitted)

    def kept():
        return len(list(run.glob("resume/*.done")))

    @contextmanager
    def attempt(name, **holds):
        started = Attempt(tmp_path / name, [*river.arguments, "--out", run], **holds)
        try:
            yield started
        finally:
            started.driver.kill()

    with attempt("first", trial_loss=4) as first:
        first.held_worker("trial_loss")
        wait_until(lambda: kept() >= 4, "the finished trials to be kept")
        with pytest.raises(StorageError, match="another run is training"):
            train(river.record, river.settings, str(run), overwrite=True)
        first.kill_driver()
    kept_trials = kept()
    assert kept_trials < trials

    with attempt("second", trial_loss=1, fit=4) as second:
        second.kill_worker_in("trial_loss")
        wait_until(lambda: kept() >= trials + 4, "the finished fits to be kept")
        second.held_worker("fit")
        second.kill_driver()
    kept_fits = kept() - trials
    assert second.calls("trial_loss") == trials - kept_trials
    assert not (run / "model.hab").exists()

    with attempt("third", fit=1) as third:
        third.kill_worker_in("fit")
        assert third.driver.wait(240) == 0
    assert (third.calls("trial_loss"), third.calls("fit")) == (0, fits - kept_fits)
    assert_same_model(run, undisturbed.folder, river.record)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_in_the_search_ends_the_run_quietly(river, tmp_path, ending):
    arguments = [*river.files, "--out", tmp_path / "run"]
    with subprocess.Popen(
        [*HAB_RAY, "train", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell may have started the tests with these ignored.
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
    ) as driver:
        wait_until(lambda: list(tmp_path.glob("run/resume/*.done")), "a finished trial")
        started = descendants(driver.pid)
        os.killpg(driver.pid, ending)
        said = driver.stderr.read()
    assert driver.returncode == 128 + ending
    assert all(line.startswith("search: ") for line in said.splitlines())
    assert not still_running(started)
