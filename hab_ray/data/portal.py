"""Paged requests to data.go.kr, whose key travels in the URL and must show nowhere else."""

import json
import logging
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

import httpx
import tenacity
from bs4 import BeautifulSoup

from hab_ray.data.notes import printable
from hab_ray.errors import DataError, SettingsError

KEY_VARIABLE = "DATA_GO_KR_KEY"
ATTEMPTS = 5
FIRST_WAIT_SECONDS = 1.0
TIMEOUT_SECONDS = 30.0
_PAGE_ROWS = 999
_MOST_PAGES = 200
_MOST_BYTES = 20_000_000

_NOT_APPROVED = "apply for this API at data.go.kr; a new key can take an hour to work"
_OVER_QUOTA = "the key has used its requests for today"
# The portal's result codes that asking again will not change.
_REFUSALS = {
    10: "the request has a value that the service rejects",
    11: "the request lacks a value that the service needs",
    12: "the service does not exist at this address",
    20: _NOT_APPROVED,
    22: _OVER_QUOTA,
    30: f"check {KEY_VARIABLE}, and {_NOT_APPROVED}",
    31: "the key has expired; renew it at data.go.kr",
    32: "the key is not registered for this computer's address",
    33: "the service wants a signed call",
}
_NO_DATA = 3

Item = dict[str, Any]


@dataclass(frozen=True)
class Page:
    code: int
    message: str
    items: list[Item]
    total: int | None


class _PassingFault(DataError):
    """A failure that may be gone in a few seconds."""


class Portal:
    def __init__(self, client: httpx.Client, url: str, key: str) -> None:
        self._client, self._url, self._key = client, url, key
        forms = (key, quote(key, safe=""), quote(key), quote(quote(key, safe="")))
        self._secret = re.compile(
            "|".join([r"(?<=servicekey=)[^&\s]+", *map(re.escape, forms)]), re.IGNORECASE
        )

    def items(self, query: Mapping[str, str], read: Callable[[Any], Page]) -> list[Item]:
        """Every page's items. Pages may overlap, or be shorter than was asked for."""
        found: dict[str, Item] = {}
        received, total = 0, None
        previous: list[Item] = []
        for number in range(1, _MOST_PAGES + 1):
            page = self._page({**query, "pageNo": str(number), "numOfRows": str(_PAGE_ROWS)}, read)
            total = page.total or total
            if not page.items or page.items == previous:
                break
            previous, received = page.items, received + len(page.items)
            found |= {json.dumps(item, sort_keys=True): item for item in page.items}
            if total and len(found) >= total:
                break
        else:
            raise DataError(f"the service sent more than {_MOST_PAGES} pages for one request")
        if total and received < total:
            raise DataError(f"the service announced {total} rows and sent only {received}")
        return list(found.values())

    def hide_key(self, text: str) -> str:
        return self._secret.sub("***", text)

    def _page(self, query: Mapping[str, str], read: Callable[[Any], Page]) -> Page:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingFault),
            wait=tenacity.wait_exponential(multiplier=FIRST_WAIT_SECONDS),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            reraise=True,
        )
        try:
            return retrying(lambda: self._interpret(*self._get(query), read))
        except _PassingFault as fault:
            raise DataError(f"gave up after {ATTEMPTS} attempts: {fault}") from None

    def _get(self, query: Mapping[str, str]) -> tuple[int, bytes]:
        deadline = time.monotonic() + 4 * TIMEOUT_SECONDS
        body = bytearray()
        try:
            params = {"serviceKey": self._key, **query}
            with self._client.stream("GET", self._url, params=params) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _MOST_BYTES or time.monotonic() > deadline:
                        raise _PassingFault("the reply did not end")
                return response.status_code, bytes(body)
        except (httpx.UnsupportedProtocol, httpx.InvalidURL):
            raise SettingsError("the service's address must be an http or https URL") from None
        except httpx.HTTPError as error:
            cause = self._quoted(f"{type(error).__name__} {error}")
            raise _PassingFault(f"no reply from the service ({cause})") from None

    def _interpret(self, status: int, body: bytes, read: Callable[[Any], Page]) -> Page:
        try:
            page = read(json.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError):
            # The gateway answers in XML and a maintenance page in HTML, both with status 200.
            code = re.search(rb"(?:returnReasonCode|resultCode|code)\W{1,4}(\d\d)\b", body)
            words = BeautifulSoup(b"<p>" + body[:20_000], "html.parser").get_text(" ")
            page = Page(int(code[1]) or -1 if code else -1, words, [], None)
        if status == 200 and page.code in (0, _NO_DATA):
            return page
        said = f"the service answered {status} {self._quoted(page.message)!r}"
        by_status = {401: _REFUSALS[30], 403: _NOT_APPROVED, 404: _REFUSALS[12]}
        if advice := _REFUSALS.get(page.code) or by_status.get(status):
            raise DataError(f"{said}: {advice}")
        raise _PassingFault(f"{said}: {_OVER_QUOTA}" if status == 429 else said)

    def _quoted(self, text: str) -> str:
        return printable(self.hide_key(text))[:200]


@contextmanager
def connect(url: str) -> Iterator[Portal]:
    # The portal hands the key out both plain and percent-encoded. A plain one has no percent sign.
    key = unquote(os.environ.get(KEY_VARIABLE, "").strip())
    if not key:
        raise SettingsError(f"set the environment variable {KEY_VARIABLE} to your data.go.kr key")
    with httpx.Client(timeout=TIMEOUT_SECONDS) as client:
        portal = Portal(client, url, key)

        def hide_key(entry: logging.LogRecord) -> bool:
            entry.msg, entry.args = portal.hide_key(entry.getMessage()), ()
            return True

        # httpx logs each request's URL.
        logging.getLogger("httpx").addFilter(hide_key)
        try:
            yield portal
        finally:
            logging.getLogger("httpx").removeFilter(hide_key)
