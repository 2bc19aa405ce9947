"""model.hab: a zip of a JSON manifest, JSON tables and native model files, read in memory."""

import io
import json
import zipfile
import zlib
from collections.abc import Collection, Mapping
from typing import Any, get_args

import psutil

from hab_ray import storage
from hab_ray.config import MOST_SEEDS
from hab_ray.ensemble.json_limits import refuse_sprawling
from hab_ray.ensemble.model import (
    FORMAT,
    Manifest,
    Model,
    member_folder,
    sound,
    table_file,
)
from hab_ray.ensemble.tables import TableName
from hab_ray.errors import ModelError
from hab_ray.models import FAMILIES
from hab_ray.models.checks import require

MANIFEST = "manifest.json"
MOST_BYTES = 2 << 30
MOST_FILES = 100_000
MOST_MANIFEST_BYTES = 16 << 20
# Real archives pack about four to one, so only small ones may unpack to far more than that.
MOST_PACKING = 30
SMALL_BYTES = 64 << 20
# Two bytes of text can be a value that takes a hundred once parsed. Past a few, an archive may hold
# one for each of its own bytes, which is about four times what real ones do.
FEW_VALUES = 1_500_000
MOST_VALUES_IN_A_FILE = 30_000_000
VALUE_MARKS = b",[{ \n"
# The most memory that one takes: a byte is also held by its library, and a value while it is read.
MEMORY_PER_BYTE = 4
MEMORY_PER_VALUE = 200
ENTRY_MARK = b"PK\x01\x02"


def pack(model: Model) -> bytes:
    files = {MANIFEST: model.manifest.model_dump_json().encode(), **model.files}
    # A model that packs too well to be opened again is stored as it is.
    for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)
        if _sizes_fit(archive, packed.tell()) and _values_fit(_values(files), packed.tell()):
            return packed.getvalue()
    raise ModelError("The model is too large for one archive; train fewer stations at a time.")


def save_model(model: Model, location: storage.Location) -> None:
    """Write a model to a path or URI, whole or not at all."""
    storage.write_bytes(location, pack(model))


def load_model(location: storage.Location) -> Model:
    """Open a model.hab at a path or URI."""
    if (path := storage.local_path(location)) and path.is_dir():
        raise ModelError(f"{location} is a folder; name the model, such as {path / 'model.hab'}.")
    if (size := sum(file.size for file in storage.list_files(location))) > MOST_BYTES:
        raise ModelError(f"{location} is larger than any model: the limit is 2 GiB.")
    _require_memory(MEMORY_PER_BYTE * size, str(location))
    return unpack(storage.read_bytes(location), str(location))


def unpack(packed: bytes, source: str) -> Model:
    """The model in an archive. Its members and tables are checked as they are first used."""
    try:
        files = _unzip(packed, source)
        fields = json.loads(files.pop(MANIFEST))
    except KeyError:
        raise ModelError(f"{source} is not a hab-ray model: it has no manifest.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise ModelError(
            f"{source} is not a hab-ray model, or is cut short or damaged ({error!s:.300})."
        ) from None
    manifest = _manifest(fields, source)
    with sound(source, "its files"):
        _check_names(files, len(manifest.groups))
    return Model(manifest, files, source)


def _unzip(packed: bytes, source: str) -> dict[str, bytes]:
    oversized = ModelError(f"{source} is not a hab-ray model: it unpacks to more than a model can.")
    # Opening a zip lists every entry, however many. Twice, since packed bytes may look like one.
    if packed.count(ENTRY_MARK) > 2 * MOST_FILES:
        raise oversized
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        if not _sizes_fit(archive, len(packed)):
            raise oversized
        entries = archive.infolist()
        if any(entry.compress_type > zipfile.ZIP_DEFLATED for entry in entries):
            raise ModelError(f"{source} is not a hab-ray model: it is packed in another way.")
        held = MEMORY_PER_BYTE * sum(entry.file_size for entry in entries)
        _require_memory(held, source)
        files = {entry.filename: _read(archive, entry) for entry in entries}
    if not _values_fit(counts := _values(files), len(packed)):
        raise oversized
    _require_memory(held + MEMORY_PER_VALUE * max(counts), source)
    return files


def _require_memory(needed: int, source: str) -> None:
    if needed > (free := psutil.virtual_memory().available):
        raise ModelError(
            f"{source} could take {needed >> 20:,} MB of memory, and {free >> 20:,} MB are free."
        )


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # Asking for the declared size bounds the memory, whatever the stream really holds.
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _sizes_fit(archive: zipfile.ZipFile, packed_size: int) -> bool:
    entries = archive.infolist()
    allowed = min(MOST_BYTES, max(SMALL_BYTES, MOST_PACKING * packed_size))
    return (
        len(entries) <= MOST_FILES
        and sum(entry.file_size for entry in entries) <= allowed
        and sum(entry.compress_size for entry in entries) <= packed_size <= MOST_BYTES
        and archive.getinfo(MANIFEST).file_size <= MOST_MANIFEST_BYTES
    )


def _values(files: Mapping[str, bytes]) -> list[int]:
    texts = [content for name, content in files.items() if name.endswith((".json", ".txt"))]
    return [len(text) - len(text.translate(None, VALUE_MARKS)) for text in texts]


def _values_fit(counts: list[int], packed_size: int) -> bool:
    return sum(counts) <= max(FEW_VALUES, packed_size) and max(counts) <= MOST_VALUES_IN_A_FILE


def _manifest(fields: Any, source: str) -> Manifest:
    if not isinstance(fields, dict) or fields.get("product") != "hab-ray":
        raise ModelError(f"{source} is not a hab-ray model: its manifest is another program's.")
    if isinstance(found := fields.get("format"), int) and found > FORMAT:
        raise ModelError(
            f"{source} has format {found}, and this hab-ray reads up to format {FORMAT}. "
            "Upgrade hab-ray to open it."
        )
    with sound(source, "manifest"):
        refuse_sprawling(fields | {"groups": None})
        for group in fields["groups"]:
            refuse_sprawling(group | {"guide": None})
        return Manifest.model_validate(fields)


def _check_names(names: Collection[str], groups: int) -> None:
    folders = {name.rpartition("/")[0] for name in names}
    known = set()
    for group in range(groups):
        for family in FAMILIES:
            require(member_folder(group, family, 0) in folders, f"there is no {family} member")
            known |= {member_folder(group, family, seed) for seed in range(MOST_SEEDS)} & folders
    tables = set(map(table_file, get_args(TableName)))
    for name in names:
        require(name in tables or name.rpartition("/")[0] in known, f"{name!r} is not a model's")
