"""Files by local path or URI. A location is always literal, never a pattern."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hab_ray.errors import StorageError

Location = str | Path


@dataclass(frozen=True)
class StoredFile:
    location: str
    name: str
    size: int
    # Differs whenever the file has been written again.
    stamp: str


def local_path(location: Location) -> Path | None:
    """The path on this machine, or None for a remote URI."""
    text = str(location).removeprefix("file://")
    # `Path.expanduser` would raise on Excel's lock files, whose names begin with "~$".
    return None if "://" in text else Path(os.path.expanduser(text))  # noqa: PTH111


def join(folder: Location, *names: str) -> str:
    path = local_path(folder)
    return str(path.joinpath(*names)) if path else "/".join([str(folder).rstrip("/"), *names])


def exists(location: Location) -> bool:
    with _explained(location, "read"):
        path = local_path(location)
        return path.exists() if path else _store(location).exists(location)


def read_bytes(location: Location) -> bytes:
    with _explained(location, "read"):
        path = local_path(location)
        return path.read_bytes() if path else _store(location).cat_file(location)


def write_bytes(location: Location, data: bytes) -> None:
    """Write the file whole or not at all, making its folders as needed."""
    refuse_vanishing(location)
    if str(location).endswith(("/", os.sep)):
        raise StorageError(f"{location}: cannot write: this names a folder, so name a file in it")
    with _explained(location, "write"):
        if path := local_path(location):
            _write_local(path, data)
        else:
            # An object store shows an object only once its upload is complete.
            _store(location).pipe_file(location, data)


def remove(location: Location) -> None:
    """Delete one file, if it is there."""
    with _explained(location, "delete"):
        if path := local_path(location):
            path.unlink(missing_ok=True)
        else:
            _store(location).rm_file(location)


def list_files(location: Location) -> list[StoredFile]:
    """A file itself, or the files directly inside a folder, by name and without hidden ones."""
    with _explained(location, "read"):
        path = local_path(location)
        if path and not path.is_dir():
            return [_describe_local(path)]
        if path:
            files = [_describe_local(child) for child in path.iterdir() if child.is_file()]
        else:
            store = _store(location)
            found = store.info(location)
            if found["type"] == "file":
                return [_describe_remote(str(location), found)]
            files = [
                _describe_remote(join(location, entry["name"].rpartition("/")[2]), entry)
                for entry in store.ls(location, detail=True)
                if entry["type"] == "file" and not entry["name"].endswith("/")
            ]
    return sorted((file for file in files if not file.name.startswith(".")), key=lambda f: f.name)


def is_among(location: Location, sources: Iterable[Location]) -> bool:
    """Whether this is one of the sources, or a file in a folder among them, under any name."""
    return exists(location) and any(
        _same_file(location, file.location)
        for source in filter(exists, sources)
        for file in list_files(source)
    )


def refuse_vanishing(out: Location) -> None:
    """Raise if `out` lies in the copy of its working directory that Ray makes for a job."""
    path = local_path(out)
    if path and "/runtime_resources/working_dir_files/" in path.resolve().as_posix():
        raise StorageError(
            f"{out}: this lies in the job's temporary folder, which Ray deletes when the job "
            "ends; give a URI or an absolute path"
        )


def _same_file(first: Location, second: Location) -> bool:
    paths = local_path(first), local_path(second)
    return paths[0].samefile(paths[1]) if paths[0] and paths[1] else str(first) == str(second)


def _write_local(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():
        # A pipe or a device such as /dev/stdout is written to, never replaced.
        path.write_bytes(data)
        return
    path = path.resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError("the file is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _describe_local(path: Path) -> StoredFile:
    status = path.stat()
    return StoredFile(str(path), path.name, status.st_size, f"{status.st_mtime_ns}-{status.st_ino}")


def _describe_remote(location: str, entry: dict[str, Any]) -> StoredFile:
    # Each store has its own name for the version or time of an object.
    stamps = (entry.get(key) for key in ("ETag", "etag", "mtime", "last_modified", "created"))
    stamp = str(next(filter(None, stamps), ""))
    return StoredFile(location, location.rpartition("/")[2], entry["size"] or 0, stamp)


def _store(location: Location) -> Any:
    import fsspec

    # Other processes write too, so a remembered listing would go stale.
    return fsspec.filesystem(str(location).partition("://")[0], use_listings_cache=False)


@contextmanager
def _explained(location: Location, verb: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise StorageError(f"{location}: cannot {verb}: no such file or folder") from None
    # Each store's client raises its own exceptions, with no common base.
    except Exception as error:
        cause = getattr(error, "strerror", None) or error
        if isinstance(error, FileExistsError):
            cause = f"{error.filename} is a file, not a folder"
        if isinstance(error, PermissionError) and verb == "write" and local_path(location):
            cause = f"{cause} (is it protected, or open in another program?)"
        raise StorageError(f"{location}: cannot {verb}: {cause}") from error
