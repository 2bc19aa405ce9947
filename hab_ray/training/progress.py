"""How far training has come: a bar per stage on a terminal, plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from hab_ray.data.notes import printable

SECONDS_BETWEEN_LINES = 10


class Progress:
    """Reports on standard error if `shown`, and times each stage either way."""

    def __init__(self, shown: bool) -> None:
        self.stage_seconds: dict[str, float] = {}
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)

    def note(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True, emoji=False)

    @contextmanager
    def stage(self, name: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
        """Show a stage of `total` steps. The block reports how many are done so far."""
        start = time.monotonic()
        on_terminal = self._console.is_interactive and not self._console.quiet
        with (self._bar if on_terminal else self._lines)(name, total, unit) as report:
            yield report
        self.stage_seconds[name] = time.monotonic() - start

    @contextmanager
    def _bar(self, name: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
        columns = (bars.BarColumn(), bars.MofNCompleteColumn(), unit, bars.TimeElapsedColumn())
        with bars.Progress(
            f"{name:<9}", *columns, console=self._console, refresh_per_second=2
        ) as bar:
            task = bar.add_task(name, total=total)
            yield lambda done: bar.update(task, completed=done)

    @contextmanager
    def _lines(self, name: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
        start = shown_at = time.monotonic()
        shown = 0

        def report(done: int) -> None:
            nonlocal shown, shown_at
            now = time.monotonic()
            new_tenth = done * 10 // total > shown * 10 // total if total else False
            if new_tenth or (done > shown and now - shown_at > SECONDS_BETWEEN_LINES):
                shown, shown_at = done, now
                self.note(f"{name}: {done}/{total} {unit}, {now - start:.0f} s")

        self.note(f"{name}: 0/{total} {unit}")
        yield report
