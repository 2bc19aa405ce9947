"""Starting the graph, replacing its model when the file changes, and stopping it."""

import atexit
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self
from unittest.mock import patch

import ray
from ray import serve as ray_serve
from ray._common.network_utils import build_address
from ray.exceptions import RayTaskError
from ray.serve.context import _get_global_client

from hab_ray import storage
from hab_ray.cluster import connect, environment
from hab_ray.config import Config
from hab_ray.data.sources import Sources
from hab_ray.ensemble.archive import load_model
from hab_ray.ensemble.model import Model
from hab_ray.errors import ClusterError, HabRayError, StorageError
from hab_ray.serving.access import key_digest, refuse_exposure
from hab_ray.serving.feed import Watch, anchored, stamps_of
from hab_ray.serving.graph import MOST_REPLICAS, graph
from hab_ray.serving.proxy import free_port, running_proxy
from hab_ray.serving.release import Release

APPLICATION = "hab-ray"


class Server:
    """Running once it is made. `report` is told of each new model, and of each refused one."""

    def __init__(
        self,
        model: Model | storage.Location,
        data: Sources,
        host: str,
        port: int,
        config: Config,
        report: Callable[[str], object] = lambda _: None,
    ) -> None:
        self._digest, self._config, self._report = key_digest(), config, report
        self._stopping = threading.Event()
        self._deploying = threading.Lock()
        refuse_exposure(host, self._digest)
        if not ray.is_initialized() and "RAY_ADDRESS" not in os.environ:
            # No proxy can be running, so a busy port is told without waiting for Ray.
            free_port(host, port)
        location = None if isinstance(model, Model) else str(anchored(model))
        stamps = stamps_of([location]) if location else ()
        release = Release.of(model if isinstance(model, Model) else load_model(model), data, config)
        with ExitStack() as stack:
            stack.enter_context(_quiet())
            # A private Ray's first two workers become the controller and the proxy, so both import
            # Serve at once. That loads numpy before Ray has limited its threads.
            with environment(RAY_preload_python_modules="ray.serve", OMP_NUM_THREADS="1"):
                stack.enter_context(connect(release.settings))
            host, port = stack.enter_context(running_proxy(host, port))
            refuse_exposure(host, self._digest)
            self._prefix = _free_prefix()
            stack.callback(ray_serve.delete, APPLICATION)
            self._deploy(release)
            self._stack = stack.pop_all()
        atexit.register(self.stop)
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{build_address(reachable, port)}{self._prefix.rstrip('/')}"
        if location:
            watch = Watch([location], stamps)
            threading.Thread(target=self._follow, args=(location, watch), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<hab-ray server at {self.url}>"

    def wait(self) -> None:
        """Block until another thread stops the server, or a signal ends the process."""
        self._stopping.wait()

    def stop(self) -> None:
        """Take down what this server started, and nothing else."""
        atexit.unregister(self.stop)
        self._stopping.set()
        with self._deploying:
            self._stack.close()

    def _deploy(self, release: Release) -> None:
        # On two cores a second replica would add memory and no speed.
        most = max(1, min(MOST_REPLICAS, int(ray.cluster_resources().get("CPU", 0)) // 2))
        target = ray_serve.RunTarget(graph(release, self._digest, most), APPLICATION, self._prefix)
        ray_serve.run_many([target], wait_for_applications_running=False)
        while not self._stopping.wait(0.2):
            # The public `serve.status()` costs a quarter of a second of CPU a call.
            status = _controller().get_serve_status(APPLICATION)
            if status.app_status.status == "RUNNING":
                self.release = release
                return
            if status.app_status.status == "DEPLOY_FAILED":
                # If the model is at fault, this says how.
                _try_out(release)
                causes = [part.message.strip() for part in status.deployment_statuses]
                last_lines = {cause.rpartition("\n")[2] for cause in causes if cause}
                raise ClusterError(f"The graph did not start: {'; '.join(sorted(last_lines))}")

    def _follow(self, location: str, model: Watch) -> None:
        data = Watch(self.release.sources, self.release.snapshot.stamps)
        refusal = None
        while not self._stopping.wait(model.seconds):
            try:
                # A model that was refused may only have come before its record.
                if model.changed() or (refusal and data.changed()):
                    self._swap(load_model(location))
                    refusal = None
            # Nothing that happens to the new model may end the watch.
            except Exception as error:
                if isinstance(error, StorageError):
                    model.tell_again()
                if str(error) != refusal and not self._stopping.is_set():
                    self._report(f"The old model is still serving: {error}")
                refusal = str(error)

    def _swap(self, model: Model) -> None:
        old = self.release
        new = Release.of(model, old.sources, self._config, old.snapshot)
        if new.digest == old.digest:
            return
        with self._deploying:
            if self._stopping.is_set():
                return
            _try_out(new)
            try:
                self._deploy(new)
            except ClusterError:
                # Or a replica that died would come back with the release that failed.
                self._deploy(old)
                raise
        if self.release is new:
            until = model.manifest.trained_until
            self._report(f"Now serving model {model.manifest.id}, trained until {until}.")


def _try_out(release: Release) -> None:
    """In a process of its own: the libraries stay out of this one, and so does a crash."""
    task = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(Release.try_out)
    try:
        ray.get(task.remote(release))
    except RayTaskError as error:
        raise (error.cause if isinstance(error.cause, HabRayError) else error) from None


def _controller() -> Any:
    return _get_global_client()


def _free_prefix() -> str:
    applications = _controller().get_serve_details()["applications"]
    if APPLICATION in applications:
        raise ClusterError(
            f"This cluster already serves an application named {APPLICATION}. Stop it first, "
            "or give it a new model as docs/serving.md describes."
        )
    taken = {application["route_prefix"] for application in applications.values()}
    return f"/{APPLICATION}" if "/" in taken else "/"


@contextmanager
def _quiet() -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(patch.object(logging.getLogger("ray.serve"), "disabled", True))
        if not ray.is_initialized():
            # Whatever `ray.init` is told, the raylet's remarks, as on many workers, are printed.
            stack.enter_context(patch("ray._private.worker.print_to_stdstream", lambda *_, **__: 0))
        yield
