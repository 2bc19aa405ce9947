"""`ray job submit` against a real head, with workers on hosts of their own and data on S3."""

import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from tests.processes import wait_until
from tests.training.on_ray.hosts import Host, can_make_hosts
from tests.training.on_ray.sameness import assert_same_model

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not can_make_hosts(), reason="needs the right to make namespaces"),
]

ROOT = Path(__file__).parents[3]
SUBMIT = "ray job submit --address http://127.0.0.1:8265 --runtime-env jobs/runtime_env.yaml --"
INPUTS = "s3://bucket/data"
S3 = "python -c 'import s3fs; s3 = s3fs.S3FileSystem(); {}'"
# Ray takes most of a minute to give a silent node up, unless told otherwise.
IMPATIENT = (
    "RAY_health_check_period_ms=1000 RAY_health_check_timeout_ms=3000"
    " RAY_health_check_failure_threshold=3"
)


class RayHosts:
    def __init__(self, hosts):
        self._hosts = hosts
        self._count = 1
        self.head = Host(1)
        hosts.callback(self.head.vanish)

    def host(self):
        self._count += 1
        host = Host(self._count, self.head)
        self._hosts.callback(host.vanish)
        return host

    def join(self, host, gpus=0):
        host.start(
            f"ray start --address {self.head.address}:6379 --node-ip-address {host.address}"
            f" --num-cpus 1 --num-gpus {gpus} --object-store-memory 100000000 --block >/dev/null"
        )

    def submit(self, command):
        return self.head.start(f"timeout 400 {SUBMIT} {command}", folder=str(ROOT))

    def fetch(self, name):
        self.head.run(S3.format(f's3.get("bucket/{name}", "/mnt/{name}", recursive=True)'))
        return self.head.disk / name


@pytest.fixture(scope="module")
def cluster(river):
    with ExitStack() as hosts:
        cluster = RayHosts(hosts)
        head = cluster.head
        for file in (*river.files, river.config):
            shutil.copy(file, head.disk)
        (head.disk / "gpu.toml").write_text(
            'gpu = "require"\nmax_cpus = 3\n' + Path(river.config).read_text()
        )
        head.start("moto_server --host 127.0.0.1 --port 5000 >/dev/null 2>&1")
        head.run(
            f"{IMPATIENT} ray start --head --node-ip-address {head.address} --num-cpus 0"
            " --num-gpus 0 --object-store-memory 100000000 >/mnt/head.log 2>&1"
        )
        head.run(S3.format('s3.mkdir("bucket"); s3.put("/mnt/*.csv", "bucket/data/")'))
        yield cluster


@pytest.fixture(scope="module")
def first_job(cluster):
    """A job that starts on an empty cluster: what the autoscaler saw, its workers, and its log."""
    job = cluster.submit(
        f"python jobs/train.py {INPUTS} --out s3://bucket/run --config /mnt/gpu.toml"
    )

    log = ""
    while "search: 0/" not in log:
        line = job.stdout.readline()
        assert line, log
        log += line

    def demands():
        assert job.poll() is None, job.stdout.read()
        pending = cluster.head.run("ray status; sleep 1").partition("Demands:")[2]
        return "GPU" in pending and "CPU" in pending and pending

    pending = wait_until(demands, "the job's demands")
    workers = cluster.host(), cluster.host()
    cluster.join(workers[0])
    cluster.join(workers[1], gpus=1)
    log += job.stdout.read()
    assert job.wait() == 0, log
    return pending, workers, log


def test_the_autoscaler_sees_work_waiting_for_cpus_and_gpus(first_job):
    pending, _, log = first_job
    assert "'GPU': 0.25" in pending
    assert "'CPU': 1" in pending
    assert "Waiting for the cluster to start a GPU worker" in log


def test_a_job_fits_on_both_workers_and_equals_one_node(cluster, first_job, river, undisturbed):
    _, workers, log = first_job
    run = cluster.fetch("run")
    fits = pd.read_csv(run / "fits.csv")
    on_gpu = fits["gpu_share"] > 0
    assert set(fits.loc[~on_gpu, "node"]) == {worker.address for worker in workers}
    assert set(fits.loc[on_gpu, "node"]) == {workers[1].address}
    assert on_gpu.equals(fits["family"] == "cnn_lstm")
    assert re.search(r"^search: 12/12 trials, \d+ s$", log, re.MULTILINE)
    assert_same_model(run, undisturbed.folder, river.record)


def test_the_weekly_forecast_runs_as_a_job(cluster, first_job):
    job = cluster.submit(
        f"python jobs/forecast.py s3://bucket/run/model.hab {INPUTS} --out s3://bucket/week.csv"
    )
    log = job.communicate(timeout=240)[0]
    assert job.returncode == 0, log
    assert len(pd.read_csv(cluster.fetch("week.csv"))) == 3 * 4


def test_an_output_that_would_vanish_fails_the_job_before_training(cluster):
    job = cluster.submit(f"python jobs/train_stations.py {INPUTS} --out run")
    log = job.communicate(timeout=240)[0]
    assert job.returncode != 0
    assert "job's temporary folder" in log
    assert "search:" not in log


def test_nodes_may_vanish_in_the_search_and_the_bootstrap(cluster, first_job, river, undisturbed):
    """The first to go holds the only GPU, so the network has to move to the CPUs."""
    _, (steady, with_gpu), _ = first_job
    late = cluster.host()
    for host, name in [(with_gpu, "trial_loss"), (late, "fit"), (steady, "fit")]:
        (host.disk / f"{name}.hold").write_text("0")
    held_train = Path(__file__).with_name("held_train.py")
    job = cluster.submit(
        f"python {held_train} /mnt {INPUTS} --out s3://bucket/again --config /mnt/small.toml"
    )

    def vanish_once_in(host, name):
        def held():
            assert job.poll() is None, job.stdout.read()
            return list(host.disk.glob(f"{name}.held.*"))

        wait_until(held, f"a worker in {name}")
        host.vanish()

    vanish_once_in(with_gpu, "trial_loss")
    cluster.join(late)
    vanish_once_in(late, "fit")
    (steady.disk / "fit.hold").unlink()

    log = job.communicate(timeout=400)[0]
    assert job.returncode == 0, log
    assert_same_model(cluster.fetch("again"), undisturbed.folder, river.record)


def test_a_driver_that_joins_by_ray_address_brings_its_own_code(cluster):
    (cluster.head.disk / "join.py").write_text(
        "import ray, hab_ray.cluster, hab_ray.config\n"
        "with hab_ray.cluster.connect(hab_ray.config.Settings()):\n"
        "    print(ray.get(ray.remote(num_cpus=0)(lambda: hab_ray.__file__).remote()))\n"
    )
    said = cluster.head.run(f"RAY_ADDRESS={cluster.head.address}:6379 python join.py")
    # Ray may also tell a new driver of the nodes that an earlier test took away.
    assert re.search(r"/mnt/ray/\S+/py_modules_files/\S+/hab_ray/__init__\.py$", said, re.M)
