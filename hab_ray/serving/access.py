"""Who may ask: anyone on this machine, or else whoever has the API key."""

import base64
import hashlib
import hmac
import ipaddress
import os
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from hab_ray.errors import SettingsError
from hab_ray.serving.replies import problem

KEY_VARIABLE = "HAB_RAY_API_KEY"
SHORTEST_KEY = 16
PROBES = ("/health", "/ready")
CHALLENGE = 'Basic realm="hab-ray", charset="UTF-8"'


def key_digest() -> bytes | None:
    """The digest of the key in the environment. The key itself never enters Serve's state."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if key and len(key) < SHORTEST_KEY:
        raise SettingsError(f"{KEY_VARIABLE} needs at least {SHORTEST_KEY} characters.")
    return hashlib.sha256(key.encode()).digest() if key else None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def refuse_exposure(host: str, digest: bytes | None) -> None:
    if digest is None and not is_loopback(host):
        raise SettingsError(
            f"Serve's proxy listens on {host or 'every address'}, which other machines can reach, "
            f"so it needs an API key: set {KEY_VARIABLE} to {SHORTEST_KEY} or more characters."
        )


class Gate:
    """Turns a request away before any of it is read."""

    def __init__(self, app: ASGIApp, digest: bytes | None) -> None:
        self._app, self._digest = app, digest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http" and not _is_probe(scope):
            headers = Headers(scope=scope)
            if self._digest is None:
                # Any web page can point a name of its own at 127.0.0.1, and then read the replies.
                if not _names_this_machine(headers.get("host", "localhost")):
                    why = f"Host: without {KEY_VARIABLE}, this server answers only as localhost."
                    answer = problem(403, why)
            elif not hmac.compare_digest(hashlib.sha256(_offered(headers)).digest(), self._digest):
                why = "Authorization: give the API key as a bearer token, or as a Basic password."
                answer = problem(401, why, {"WWW-Authenticate": CHALLENGE})
        await answer(scope, receive, send)


def _is_probe(scope: Scope) -> bool:
    return scope["path"].removeprefix(scope.get("root_path", "")) in PROBES


def _names_this_machine(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _offered(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() != b"basic":
        return value.strip() if scheme.lower() == b"bearer" else b""
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
