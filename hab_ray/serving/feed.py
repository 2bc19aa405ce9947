"""The server's record as its files change: when to read them again, and when not to trust them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePath

import pandas as pd

from hab_ray import storage
from hab_ray.config import Settings
from hab_ray.data.notes import describe, in_a_row
from hab_ray.data.reading import read_record
from hab_ray.data.record import Record
from hab_ray.data.sources import TABLE_ENDINGS, Source
from hab_ray.errors import DataError

LOCAL_POLL_SECONDS = 1
REMOTE_POLL_SECONDS = 5
# A correction may delete a few rows. A file that is cut short loses more.
MOST_LOST_ROWS = 3
MOST_LOST_DAYS = pd.Timedelta(days=14)
TEXT_ENDINGS = {".csv", ".tsv", ".txt"}

Stamps = tuple[storage.StoredFile, ...]


@dataclass(frozen=True)
class Snapshot:
    """A record, and the state of its files when it was read."""

    record: Record
    stamps: Stamps
    # The text files whose last line was ended.
    ended: frozenset[str]
    read_at: datetime
    # The files and columns that were passed over from the start, each with the reason.
    always_unread: frozenset[tuple[str, str]]
    # Those that have been passed over since, in words for callers.
    newly_unread: str


class Watch:
    """Tells of a change to some files once, when two looks running have found them the same."""

    def __init__(self, sources: Sequence[Source], known: Stamps) -> None:
        self._sources = sources
        self._seen = known
        self._told: Stamps | None = known
        remote = any(storage.local_path(location) is None for location in locations(sources))
        self.seconds = REMOTE_POLL_SECONDS if remote else LOCAL_POLL_SECONDS

    def changed(self) -> bool:
        before, self._seen = self._seen, stamps_of(self._sources)
        if self._seen != before or self._seen == self._told:
            return False
        self._told = self._seen
        return True

    def tell_again(self) -> None:
        self._told = None


def locations(sources: Iterable[Source]) -> list[str]:
    return [str(source) for source in sources if isinstance(source, str | os.PathLike)]


def anchored(source: Source) -> Source:
    """The source by a name that means the same in a process with another working folder."""
    path = storage.local_path(str(source)) if isinstance(source, str | os.PathLike) else None
    return str(path.absolute()) if path else source


def stamps_of(sources: Sequence[Source]) -> Stamps:
    # In a folder other files count by name only: a log that grows would never let it settle.
    return tuple(
        file
        if file.location == location or _ending(file) in TABLE_ENDINGS
        else replace(file, size=0, stamp="")
        for location in locations(sources)
        for file in storage.list_files(location)
    )


def read_snapshot(
    sources: Sequence[Source], settings: Settings, last_good: Snapshot | None = None
) -> Snapshot:
    """Read the record. Half a CSV file still parses, so it is also held against the last one."""
    stamps = stamps_of(sources)
    record = read_record(sources, settings)
    texts = [file.location for file in stamps if _ending(file) in TEXT_ENDINGS]
    ended = frozenset(filter(_ends_its_last_line, texts))
    if stamps_of(sources) != stamps:
        raise DataError("the files changed while they were being read")
    if last_good:
        for location in last_good.ended.intersection(texts) - ended:
            raise DataError(
                f"{location}: stops in the middle of a line, as if half-written; "
                "if it is whole, end its last line with a line break"
            )
        _refuse_loss(last_good.record, record)
    unread = record.set_aside[~in_a_row(record.set_aside)]
    # Every week's export may have the same spare column, site or sheet. A whole file is news.
    subjects = unread["column"] + unread["station"]
    sheet_or_file = unread["file"].str.replace(r".* (\[[^\[]*\])$", r"\1", regex=True)
    subjects = subjects.where(subjects != "", sheet_or_file)
    causes = list(zip(subjects, unread["reason"], strict=True))
    always = last_good.always_unread if last_good else frozenset(causes)
    new = "; ".join(describe(unread.loc[[cause not in always for cause in causes]]))
    read_at = datetime.now(UTC).replace(microsecond=0)
    return Snapshot(record, stamps, ended, read_at, always, without_folders(new, sources))


def without_folders(message: str, sources: Sequence[Source]) -> str:
    """A message for callers, who are not told where the server keeps its files."""
    folders = {location.rstrip("/").rpartition("/")[0] for location in locations(sources)}
    for folder in sorted(filter(None, folders), key=len, reverse=True):
        message = message.replace(f"{folder}/", "")
    return message


def _ending(file: storage.StoredFile) -> str:
    return PurePath(file.name).suffix.lower()


def _ends_its_last_line(location: str) -> bool:
    return storage.read_bytes(location).rstrip(b"\0\x1a \t").endswith((b"\n", b"\r"))


def _refuse_loss(before: Record, after: Record) -> None:
    advice = "as if a file were cut short; if that is meant, start the server again"
    # Only counts, so that a file whose counts were not read can be taken out again.
    counts = [record.samples.dropna(subset="cells") for record in (before, after)]
    for what, old, new in (
        ("counts", *counts),
        ("daily values", before.daily, after.daily),
    ):
        if len(old) - len(new) > MOST_LOST_ROWS:
            raise DataError(f"the files hold {len(new):,} {what}, down from {len(old):,}, {advice}")
    was, now = (samples.groupby("station")["date"].max() for samples in counts)
    kept = now.reindex(was.index) >= was - MOST_LOST_DAYS
    if not kept.all():
        raise DataError(f"the newest samples of {kept.idxmin()} are gone, {advice}")
