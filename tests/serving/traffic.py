"""Steady requests against a running server, while a test does something to it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from tests.serving.replies import what_if


def client_of(url):
    return httpx.Client(base_url=url, timeout=90, trust_env=False)


@contextmanager
def steady_load(url):
    """The replies so far to one caller who GETs and two who POST. A broken connection raises."""
    replies, over = [], threading.Event()

    def call(method, body):
        with client_of(url) as client:
            while not over.wait(0.15):
                replies.append(client.request(method, "/v1/forecast?members=true", json=body))

    with ThreadPoolExecutor() as threads:
        calls = [("GET", None), ("POST", what_if()), ("POST", what_if())]
        callers = [threads.submit(call, *each) for each in calls]
        try:
            yield replies
        finally:
            over.set()
    for caller in callers:
        caller.result()
