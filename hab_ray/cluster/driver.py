"""Making this process a Ray driver, and leaving its environment, signals and logs as they were."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray

from hab_ray.errors import ClusterError

ENDING_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def environment(**values: str) -> Iterator[None]:
    """Set environment variables for the length of the block. Ray has no other way in for many."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def init_ray(**options: Any) -> None:
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        # Ray would leave `breakpoint()` pointing at its own debugger.
        with environment(PYTHONBREAKPOINT=os.environ.get("PYTHONBREAKPOINT", "")):
            ray.init(log_to_driver=False, logging_level=logging.CRITICAL, **options)
    except Exception as error:
        raise ClusterError(f"cannot start or join Ray: {error}") from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_terminate)


class _Leave:
    """A signal's handler. Once its block has ended, it stands for the default."""

    ended = False

    def __call__(self, number: int, _: object) -> None:
        if self.ended:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        # A closing terminal sends SIGHUP twice, and the second must not cut the clean-up short.
        signal.signal(number, signal.SIG_IGN)
        raise SystemExit(128 + number)


@contextmanager
def signals_as_exits() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before, leave = {number: signal.getsignal(number) for number in ENDING_SIGNALS}, _Leave()
    for number, handler in before.items():
        # A handler of the caller's stays, and so does nohup's choice to ignore SIGHUP.
        if handler == signal.SIG_DFL or (isinstance(handler, _Leave) and handler.ended):
            signal.signal(number, leave)
    try:
        yield
    finally:
        # A server may be stopped from another thread, which cannot restore a handler.
        leave.ended = True
        if threading.current_thread() is threading.main_thread():
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)


@contextmanager
def quiet() -> Iterator[None]:
    logger = logging.getLogger("ray")
    level, propagate, handlers = logger.level, logger.propagate, logger.handlers
    logger.setLevel(logging.CRITICAL)
    logger.handlers = [logging.NullHandler()]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"ray\.")
            yield
    finally:
        logger.setLevel(level)
        logger.propagate, logger.handlers = propagate, handlers
