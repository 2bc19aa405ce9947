"""What the ingress knows: one model, the last good record, and the forecasts made from them."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from hab_ray.data.record import Record
from hab_ray.ensemble.model import Model
from hab_ray.errors import ClusterError, HabRayError, StorageError
from hab_ray.evaluation.track_record import recent_question
from hab_ray.forecasting.drivers import drivers_from
from hab_ray.forecasting.forecast import Question, answer_from, prepare
from hab_ray.forecasting.notices import lost_lately
from hab_ray.forecasting.outlook import Outlook
from hab_ray.serving import replies, writing
from hab_ray.serving.batching import Answer, GraphLine
from hab_ray.serving.feed import Snapshot, Watch, read_snapshot, stamps_of, without_folders
from hab_ray.serving.memo import REQUEST_SECONDS, Memo
from hab_ray.serving.release import Release
from hab_ray.serving.samples import Uploads, record_from_json, record_from_uploads

T = TypeVar("T")

SMALL_BODY_BYTES = 20_000

logger = logging.getLogger("ray.serve")


class Lane:
    """A thread that keeps work off the event loop. More would only fight over the interpreter."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)

    async def __call__(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)


@dataclass(frozen=True)
class Edition:
    """The forecast from one state of the record. A request holds on to one from start to end."""

    snapshot: Snapshot
    question: Question
    outlook: Outlook
    memo: Memo = field(default_factory=Memo)

    @cached_property
    def lost(self) -> pd.DataFrame:
        origin = self.outlook.table["origin"].iloc[0]
        return lost_lately(self.snapshot.record.set_aside, self.outlook.settings, origin)


class Forecaster:
    edition: Edition

    def __init__(self, model: Model, release: Release, line: GraphLine) -> None:
        self.model, self.settings, self.line = model, release.settings, line
        # Why the files as they stand are not in use.
        self.fault: str | None = None
        self._sources, self._first = release.sources, release.snapshot
        # A replica may start long after its release was made, so the files may be newer.
        self._watch = Watch(self._sources, self._first.stamps)
        self._replies: tuple[object, Memo] = (None, Memo())
        self._lasting = Memo()
        # Two lanes, so that a large upload holds up no small request.
        self._quick, self._slow = Lane(), Lane()

    async def start(self) -> None:
        """Returns once the whole graph has forecast with this model."""
        self.edition = await self._edition_of(self._first)
        await self._catch_up(lambda: stamps_of(self._sources) != self._first.stamps)

    async def follow_the_files(self) -> None:
        while True:
            await asyncio.sleep(self._watch.seconds)
            await self._catch_up(self._watch.changed)

    async def forecast(self, station: str | None, members: bool, drivers: bool) -> bytes:
        edition, fault = self.edition, self.fault

        async def work() -> bytes:
            outlook = await self._explained(edition) if drivers else edition.outlook
            remarks = writing.about_files(edition.snapshot, fault)
            return await self._quick(writing.as_json, outlook, remarks, members, station)

        return await self._todays_replies().once((station, members, drivers), work)

    async def bulletin(self) -> bytes:
        edition, fault = self.edition, self.fault

        async def work() -> bytes:
            outlook = await self._explained(edition)
            past = await edition.memo.once("past", lambda: self._replayed(edition))
            remarks = writing.about_files(edition.snapshot, fault)
            return await self._slow(writing.as_page, outlook, remarks, past, self.model)

        return await self._todays_replies().once("bulletin", work)

    async def stations(self) -> replies.StationList:
        snapshot, fault = self.edition.snapshot, self.fault
        return await self._todays_replies().once(
            "stations", lambda: self._quick(replies.station_list, snapshot, fault, self.model)
        )

    async def card(self) -> bytes:
        def write() -> bytes:
            return replies.model_card(self.model, self.settings).model_dump_json().encode()

        return await self._lasting.once("card", lambda: self._slow(write))

    async def what_if(self, given: bytes | Uploads, members: bool, drivers: bool) -> bytes:
        """The forecast from a caller's samples. Nothing of it is kept."""
        edition, snapshot, fault = self.edition, self.edition.snapshot, self.fault
        small = isinstance(given, bytes) and len(given) <= SMALL_BODY_BYTES
        lane = self._quick if small else self._slow

        def ask() -> tuple[Question, bool]:
            if isinstance(given, bytes):
                record, alone = record_from_json(given, snapshot.record, self.settings)
                return self._question(record), alone
            record = record_from_uploads(given, snapshot.record, self.settings)
            return self._question(record), given.replace

        def write() -> bytes:
            outlook = self._outlook(question, combined)
            outlook = _with_drivers(outlook, question, explanations) if explanations else outlook
            if not alone and len(edition.lost):
                # The server's own lost counts are told as in a GET, without its files' names.
                lost = pd.concat([edition.lost, question.record.set_aside], ignore_index=True)
                outlook = replace(outlook, record=replace(question.record, set_aside=lost))
            remarks = [] if alone else writing.about_files(snapshot, fault)
            return writing.as_json(outlook, remarks + writing.set_aside(question.record), members)

        async with asyncio.timeout(REQUEST_SECONDS):
            question, alone = await lane(ask)
            if small:
                # Once more through the queue, so that those behind catch up and share one batch.
                await lane(lambda: None)
            combined = await self.line.combine(question.inputs)
            explanations = await self.line.explain(question.inputs) if drivers else None
            return await lane(write)

    async def ping(self) -> None:
        """Probes need no key, so however many come at once, they share one call to the graph."""
        self._lasting.forget("ping")
        await self._lasting.once("ping", self.line.ping)

    async def _catch_up(self, changed: Callable[[], bool]) -> None:
        try:
            if await asyncio.to_thread(changed):
                last_good = self.edition.snapshot
                snapshot = await self._slow(read_snapshot, self._sources, self.settings, last_good)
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
        question = await self._slow(self._question, snapshot.record)
        combined = await self.line.combine(question.inputs)
        return Edition(snapshot, question, await self._slow(self._outlook, question, combined))

    async def _explained(self, edition: Edition) -> Outlook:
        async def work() -> Outlook:
            explanations = await self.line.explain(edition.question.inputs)
            return await self._quick(_with_drivers, edition.outlook, edition.question, explanations)

        return await edition.memo.once("drivers", work)

    async def _replayed(self, edition: Edition) -> pd.DataFrame | None:
        manifest, record = self.model.manifest, edition.snapshot.record
        question = await self._slow(recent_question, manifest, record, self.settings)
        if question is None:
            return None
        combined = await self.line.combine(question.inputs)
        return await self._slow(answer_from, manifest, question, combined)

    def _todays_replies(self) -> Memo:
        """Replies count ages in days, so none outlives the day on which it was written."""
        state = (date.today(), self.edition.memo, self.fault)
        if self._replies[0] != state:
            self._replies = (state, Memo())
        return self._replies[1]

    def _question(self, record: Record) -> Question:
        return prepare(self.model.manifest, record, self.settings)

    def _outlook(self, question: Question, combined: Answer) -> Outlook:
        table = answer_from(self.model.manifest, question, combined)
        return Outlook(self.model.manifest, self.settings, question.record, table)


def _with_drivers(outlook: Outlook, question: Question, explanations: Any) -> Outlook:
    drivers = drivers_from(outlook.manifest.groups, question, explanations, outlook.table)
    return replace(outlook, drivers=drivers)
