"""What the ingress knows: one model, the last good record, and the forecasts made from them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, TypeVar

import pandas as pd

from hab_ray.data.notes import describe
from hab_ray.data.record import Record
from hab_ray.ensemble.model import Model
from hab_ray.errors import ClusterError, DataError, HabRayError, StorageError
from hab_ray.evaluation.track_record import recent_question
from hab_ray.exports.document import ForecastDocument, NoticeEntry, forecast_document
from hab_ray.forecasting.drivers import drivers_from
from hab_ray.forecasting.forecast import Question, answer_from, prepare
from hab_ray.forecasting.outlook import Outlook
from hab_ray.serving import replies
from hab_ray.serving.batching import GraphLine
from hab_ray.serving.feed import Snapshot, Watch, read_snapshot, stamps_of, without_folders
from hab_ray.serving.release import Release
from hab_ray.serving.samples import Uploads, record_from_json, record_from_uploads

T = TypeVar("T")

SMALL_BODY_BYTES = 20_000
REQUEST_SECONDS = 30

logger = logging.getLogger("ray.serve")


@dataclass
class Memo:
    """Work that is done once, however many ask for it at a time. A failure is not remembered."""

    tasks: dict[Hashable, asyncio.Future[Any]] = field(default_factory=dict)

    async def once(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        task = self.tasks.get(key)
        if task and task.done() and not task.cancelled() and not task.exception():
            return task.result()
        if task is None or task.done():
            task = self.tasks[key] = asyncio.ensure_future(work())
        return await asyncio.wait_for(asyncio.shield(task), REQUEST_SECONDS)

    def forget(self, key: Hashable) -> None:
        if key in self.tasks and self.tasks[key].done():
            del self.tasks[key]


@dataclass(frozen=True)
class Edition:
    """The forecast from one state of the record. A request holds on to one from start to end."""

    snapshot: Snapshot
    question: Question
    outlook: Outlook
    memo: Memo = field(default_factory=Memo)


class Forecaster:
    edition: Edition

    def __init__(self, model: Model, release: Release, line: GraphLine) -> None:
        self.model, self.settings, self.line = model, release.settings, line
        # Why the files as they stand are not in use.
        self.fault: str | None = None
        self._sources, self._first = release.sources, release.snapshot
        self._replies: tuple[object, Memo] = (None, Memo())
        self._lasting = Memo()
        # One thread each: more would only fight over the interpreter, and multiply the memory.
        self._quick, self._slow = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    async def start(self) -> None:
        """Returns once the whole graph has forecast with this model."""
        self.edition = await self._edition_of(self._first)
        # A replica may start long after its release was made.
        self._watch = Watch(self._sources, self._first.stamps)
        await self._catch_up(lambda: stamps_of(self._sources) != self._first.stamps)

    async def follow_the_files(self) -> None:
        while True:
            await asyncio.sleep(self._watch.seconds)
            await self._catch_up(self._watch.changed)

    async def forecast(self, station: str | None, members: bool, drivers: bool) -> bytes:
        edition = self.edition

        async def work() -> bytes:
            outlook = await self._explained(edition) if drivers else edition.outlook
            document = await self._on(self._quick, self._document, outlook, members, True)
            return _json(document if station is None else _only(document, station))

        return await self._today().once((station, members, drivers), work)

    async def bulletin(self) -> str:
        from hab_ray.pages.bulletin import bulletin

        edition = self.edition

        def draw(outlook: Outlook, past: pd.DataFrame | None) -> str:
            return bulletin(outlook, date.today(), past, held_out=self.model.table("held_out"))

        async def work() -> str:
            outlook = await self._explained(edition)
            past = await edition.memo.once("past", lambda: self._replayed(edition))
            return await self._on(self._slow, draw, outlook, past)

        return await self._today().once("bulletin", work)

    async def stations(self) -> replies.StationList:
        snapshot = self.edition.snapshot
        entries = await self.edition.memo.once(
            "stations",
            lambda: self._on(self._quick, replies.station_entries, snapshot.record, self.model),
        )
        state = replies.RecordState(
            read_at=snapshot.read_at, set_aside=len(snapshot.record.set_aside), fault=self.fault
        )
        return replies.StationList(stations=entries, record=state)

    async def card(self) -> bytes:
        def write() -> bytes:
            return replies.model_card(self.model, self.settings).model_dump_json().encode()

        return await self._lasting.once("card", lambda: self._on(self._slow, write))

    async def what_if(self, given: bytes | Uploads, members: bool, drivers: bool) -> bytes:
        """The forecast from a caller's samples. Nothing of it is kept."""
        base = self.edition.snapshot.record
        small = isinstance(given, bytes) and len(given) <= SMALL_BODY_BYTES
        thread = self._quick if small else self._slow

        def ask() -> tuple[Question, bool]:
            if isinstance(given, bytes):
                record, whole = record_from_json(given, base, self.settings)
            else:
                record, whole = record_from_uploads(given, base, self.settings), given.replace
            return self._question(record), whole

        def write() -> bytes:
            outlook = self._outlook(question, combined, explanations)
            document = self._document(outlook, members, not whole)
            return _json(_noting(document, "set_aside", _set_aside(question.record)))

        async with asyncio.timeout(REQUEST_SECONDS):
            question, whole = await self._on(thread, ask)
            combined = await self.line.combine(question.inputs)
            explanations = await self.line.explain(question.inputs) if drivers else None
            return await self._on(thread, write)

    async def ping(self) -> None:
        """Probes need no key, so however many come, they share one call to the graph."""
        self._lasting.forget("ping")
        await self._lasting.once("ping", self.line.ping)

    async def _catch_up(self, changed: Callable[[], bool]) -> None:
        try:
            if not await asyncio.to_thread(changed):
                return
            snapshot = await asyncio.to_thread(
                read_snapshot, self._sources, self.settings, self.edition.snapshot
            )
            self.edition, self.fault = await self._edition_of(snapshot), None
        # Whatever a file does to the reader, the last good record stays and the watch goes on.
        except Exception as error:
            if isinstance(error, StorageError | ClusterError):
                self._watch.tell_again()
            cause = str(error) if isinstance(error, HabRayError) else "they could not be read"
            fault = without_folders(cause, self._sources)
            if fault != self.fault:
                logger.warning("Keeping the last good record: %s", error)
            self.fault = fault

    async def _edition_of(self, snapshot: Snapshot) -> Edition:
        question = await asyncio.to_thread(self._question, snapshot.record)
        combined = await self.line.combine(question.inputs)
        return Edition(snapshot, question, self._outlook(question, combined, None))

    async def _explained(self, edition: Edition) -> Outlook:
        async def work() -> Outlook:
            explanations = await self.line.explain(edition.question.inputs)
            return await self._on(
                self._quick, self._with_drivers, edition.outlook, edition.question, explanations
            )

        return await edition.memo.once("drivers", work)

    async def _replayed(self, edition: Edition) -> pd.DataFrame | None:
        manifest, record = self.model.manifest, edition.snapshot.record
        question = await self._on(self._slow, recent_question, manifest, record, self.settings)
        if question is None:
            return None
        combined = await self.line.combine(question.inputs)
        return await self._on(self._slow, answer_from, manifest, question, combined)

    def _today(self) -> Memo:
        """The finished replies. They count ages in days, so none outlives the day it was made."""
        state = (date.today(), id(self.edition), self.edition.snapshot.stamps, self.fault)
        if self._replies[0] != state:
            self._replies = (state, Memo())
        return self._replies[1]

    def _question(self, record: Record) -> Question:
        return prepare(self.model.manifest, record, self.settings)

    def _outlook(self, question: Question, combined: Any, explanations: Any) -> Outlook:
        manifest = self.model.manifest
        table = answer_from(manifest, question, combined)
        outlook = Outlook(manifest, self.settings, question.record, table)
        return self._with_drivers(outlook, question, explanations) if explanations else outlook

    def _with_drivers(self, outlook: Outlook, question: Question, explanations: Any) -> Outlook:
        drivers = drivers_from(outlook.manifest.groups, question, explanations, outlook.table)
        return replace(outlook, drivers=drivers)

    def _document(self, outlook: Outlook, members: bool, from_files: bool) -> ForecastDocument:
        document = forecast_document(outlook, date.today(), members)
        return _noting(document, "record_kept", self._record_kept() if from_files else None)

    def _record_kept(self) -> str | None:
        return self.fault and (
            f"The server's files cannot be used as they stand, so this is from the last good "
            f"record, read at {self.edition.snapshot.read_at:%Y-%m-%d %H:%M} UTC: {self.fault}"
        )

    @staticmethod
    async def _on(thread: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(thread, work, *arguments)


def _set_aside(record: Record) -> str | None:
    count = len(record.set_aside)
    return f"Set aside: {count:,}. {'; '.join(describe(record.set_aside))}" if count else None


def _noting(document: ForecastDocument, kind: str, text: str | None) -> ForecastDocument:
    if not text:
        return document
    notices = [NoticeEntry(kind=kind, text=text, stations=[]), *document.notices]
    return document.model_copy(update={"notices": notices})


def _only(document: ForecastDocument, code: str) -> ForecastDocument:
    station = next((each for each in document.stations if each.station == code), None)
    if station is None:
        raise DataError(f"no forecast for {code}: it has no count, or no members of its own")
    notices = [each for each in document.notices if code in (each.stations or [code])]
    return document.model_copy(
        update={"stations": [station], "notices": notices, "data_age_days": station.data_age_days}
    )


def _json(document: ForecastDocument) -> bytes:
    return document.model_dump_json(exclude_none=True).encode()
