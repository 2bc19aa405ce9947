"""Taking in a POST: how many at once, how large, and for how long."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import Headers, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from hab_ray.data.sources import Upload
from hab_ray.errors import DataError
from hab_ray.serving.replies import RETRY_AFTER
from hab_ray.serving.samples import MOST_JSON_ROWS, Uploads

MOST_BODY_BYTES = 8_000_000
MOST_FILES = 20
BODY_SECONDS = 60
MOST_POSTS = 64
MOST_BYTES_HELD = 32_000_000
JSON, FORM = "application/json", "multipart/form-data"
SWITCHES = ("replace", "skip_bad_rows")


@dataclass
class Place:
    """One admitted request, and how much of its body has arrived."""

    size: int = 0


class Intake:
    """Admits POSTs while there is room, so that a flood is turned away and never queued."""

    def __init__(self) -> None:
        self._posts = 0
        self._bytes = 0

    @contextmanager
    def admitted(self) -> Iterator[Place]:
        if self._posts >= MOST_POSTS:
            raise _overloaded()
        place = Place()
        self._posts += 1
        try:
            yield place
        finally:
            self._posts -= 1
            self._bytes -= place.size

    async def read(self, request: Request, place: Place) -> bytes | Uploads:
        """A JSON body as it came, or a form's files."""
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind not in (JSON, FORM):
            raise HTTPException(415, f"Content-Type: send {JSON}, or files as {FORM}.")
        _refuse_long_body(int(request.headers.get("content-length", 0)))
        chunks = self._counted(request, place)
        try:
            async with asyncio.timeout(BODY_SECONDS):
                return await (_json(chunks) if kind == JSON else _form(request.headers, chunks))
        except TimeoutError:
            raise HTTPException(408, f"body: not complete after {BODY_SECONDS} s.") from None

    async def _counted(self, request: Request, place: Place) -> AsyncIterator[bytes]:
        async for chunk in request.stream():
            place.size += len(chunk)
            self._bytes += len(chunk)
            _refuse_long_body(place.size)
            if self._bytes > MOST_BYTES_HELD:
                raise _overloaded()
            yield chunk


def _overloaded() -> HTTPException:
    return HTTPException(503, "The server is busy. Try again shortly.", RETRY_AFTER)


def _refuse_long_body(size: int) -> None:
    if size > MOST_BODY_BYTES:
        raise HTTPException(413, f"body: more than the limit of {MOST_BODY_BYTES:,} bytes.")


async def _json(chunks: AsyncIterator[bytes]) -> bytes:
    parts, rows = [], -1
    async for chunk in chunks:
        parts.append(chunk)
        # Each sample opens one object, as does the body itself.
        rows += chunk.count(b"{")
        if rows > MOST_JSON_ROWS:
            raise HTTPException(413, f"samples: more than the limit of {MOST_JSON_ROWS:,} rows.")
    return b"".join(parts)


async def _form(headers: Headers, chunks: AsyncIterator[bytes]) -> Uploads:
    parser = MultiPartParser(headers, chunks, max_files=MOST_FILES, max_fields=MOST_FILES)  # type: ignore[arg-type]
    parser.spool_max_size = MOST_BODY_BYTES
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"body: not a readable form: {error}") from None
    files, switches = [], {}
    for name, value in form.multi_items():
        if name == "file" and isinstance(value, UploadFile):
            files.append(Upload(value.filename or "file", await value.read()))
        elif name in SWITCHES:
            try:
                switches[name] = TypeAdapter(bool).validate_python(value)
            except ValidationError:
                raise DataError(f"{name}: give true or false.") from None
        else:
            raise DataError(f"{name}: a form takes uploads as `file`, {' and '.join(SWITCHES)}.")
    if not files:
        raise DataError("file: the form holds no upload.")
    return Uploads(files, **switches)
