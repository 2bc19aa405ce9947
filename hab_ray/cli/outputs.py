"""Refusing an output before the work is done: a wrong ending, or a file that must not be lost."""

from collections.abc import Sequence
from dataclasses import dataclass

from hab_ray import storage
from hab_ray.errors import DataError, SettingsError, StorageError

# How our own page, JSON and log begin.
OWN_PAGE = b'<meta name="generator" content="hab-ray">'
OWN_JSON = b'{\n  "model": {\n    "id": '
OWN_LOG = b"issued,station,origin,"


@dataclass(frozen=True)
class Output:
    option: str
    file: str | None
    endings: tuple[str, ...]


def refuse_bad_outputs(outputs: Sequence[Output], inputs: Sequence[str | None]) -> None:
    taken: dict[object, str] = {}
    for output in outputs:
        option, file = output.option, output.file
        if file is None:
            continue
        storage.refuse_vanishing(file)
        path = storage.local_path(file)
        if path and path.is_dir():
            raise SettingsError(f"{option} {file}: this is a folder, so name a file in it")
        if not file.lower().endswith(output.endings):
            raise SettingsError(f"{option} {file}: end its name in {' or '.join(output.endings)}")
        if (other := taken.setdefault(path.resolve() if path else file, option)) != option:
            raise SettingsError(f"{other} and {option} are the same file, {file}")
        if not (path.is_file() if path else storage.exists(file)):
            continue
        content = storage.read_bytes(file)
        if option != "--log" and OWN_LOG in content[:40]:
            raise StorageError(f"{file}: this is a forecast log, so choose another name")
        refuse_replacing_source(file, inputs)


def refuse_replacing_source(file: str, inputs: Sequence[str | None]) -> None:
    try:
        storage.refuse_replacing_input(file, filter(None, inputs))
    except StorageError:
        # Last week's output may lie among the inputs, and the reader passes over it.
        if not _is_own(file, storage.read_bytes(file)):
            raise


def _is_own(file: str, content: bytes) -> bool:
    from hab_ray.config import Settings
    from hab_ray.data.columns import Vocabulary
    from hab_ray.data.grids import file_grids
    from hab_ray.data.headers import is_own_result

    if content.startswith(OWN_JSON) or OWN_PAGE in content[:1000]:
        return True
    try:
        return any(map(is_own_result, file_grids(file, content, Vocabulary.of(Settings()))))
    except DataError:
        return False
