"""Work that is done once, however many requests ask for it at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

# After this a request gets a 503.
REQUEST_SECONDS = 30


class Memo:
    """A failure is not remembered. A caller who gives up leaves the work running for the next."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Future[Any]] = {}

    async def once(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        task = self._tasks.get(key)
        if task and task.done() and not task.cancelled() and not task.exception():
            return task.result()
        if task is None or task.done():
            task = self._tasks[key] = asyncio.ensure_future(work())
        return await asyncio.wait_for(asyncio.shield(task), REQUEST_SECONDS)

    def forget(self, key: Hashable) -> None:
        if key in self._tasks and self._tasks[key].done():
            del self._tasks[key]
