"""Finished trials and fits, each kept under a hash of its inputs, for a resume to replay."""

import hashlib
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Self

from hab_ray import storage

# An object store answers slowly but in parallel; in turn, its round trips would idle a cluster.
TRANSFERS = 8


class Ledger:
    """The entries of one run, in `folder`. With no folder nothing is kept."""

    def __init__(self, folder: str | None = None, run_key: str = "") -> None:
        self._folder = folder
        self._prefix = f"{run_key}-"
        self._transfers = ThreadPoolExecutor(TRANSFERS)
        self._writes: deque[Future[None]] = deque()
        self._lock = Lock()
        own = [file for file in self._files() if file.name.startswith(self._prefix)]
        stored = self._transfers.map(storage.read_bytes, [file.location for file in own])
        self._entries = {
            file.name: content[32:]
            for file, content in zip(own, stored, strict=True)
            # A damaged entry is left out, so its work is done again.
            if content[:32] == hashlib.sha256(content[32:]).digest()
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transfers.shutdown()

    def __len__(self) -> int:
        """How many entries earlier attempts left."""
        return len(self._entries)

    def recall(self, key: str) -> bytes | None:
        return self._entries.get(self._name(key))

    def keep(self, key: str, content: bytes) -> None:
        """Write an entry in the background. Raises if an earlier one could not be written."""
        if self._folder is None:
            return
        location = storage.join(self._folder, self._name(key))
        sealed = hashlib.sha256(content).digest() + content
        with self._lock:
            self._writes.append(self._transfers.submit(storage.write_bytes, location, sealed))
            while self._writes and self._writes[0].done():
                self._writes.popleft().result()

    def flush(self) -> None:
        while self._writes:
            self._writes.popleft().result()

    def forget_own(self) -> None:
        self._entries.clear()
        self._remove([file for file in self._files() if file.name.startswith(self._prefix)])

    def forget_other_runs(self) -> None:
        self._remove([file for file in self._files() if not file.name.startswith(self._prefix)])

    def holds_other_runs(self) -> bool:
        return any(not file.name.startswith(self._prefix) for file in self._files())

    def _name(self, key: str) -> str:
        return f"{self._prefix}{hashlib.sha256(key.encode()).hexdigest()[:24]}.done"

    def _files(self) -> list[storage.StoredFile]:
        if self._folder is None or not storage.exists(self._folder):
            return []
        return [file for file in storage.list_files(self._folder) if file.name.endswith(".done")]

    def _remove(self, files: list[storage.StoredFile]) -> None:
        list(self._transfers.map(storage.remove, [file.location for file in files]))
