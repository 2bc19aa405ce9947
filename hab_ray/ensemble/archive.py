"""model.hab: a zip of a JSON manifest, JSON tables and native model files, read in memory."""

import io
import json
import zipfile
import zlib

from pydantic import ValidationError

from hab_ray import storage
from hab_ray.ensemble.model import FORMAT, Manifest, Model, member_folder
from hab_ray.errors import ModelError
from hab_ray.models import FAMILIES

MANIFEST = "manifest.json"
MOST_BYTES = 2 << 30
MOST_FILES = 100_000
MOST_MANIFEST_BYTES = 16 << 20
# Real archives pack about four to one, so only small ones may unpack to far more than that.
MOST_PACKING = 30
SMALL_BYTES = 256 << 20


def pack(model: Model) -> bytes:
    files = {MANIFEST: model.manifest.model_dump_json().encode(), **model.files}
    if sum(map(len, files.values())) > MOST_BYTES or len(files) > MOST_FILES:
        raise ModelError("The model is too large for one archive; train fewer stations at a time.")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


def save_model(model: Model, location: storage.Location) -> None:
    """Write a model to a path or URI, whole or not at all."""
    storage.write_bytes(location, pack(model))


def load_model(location: storage.Location) -> Model:
    """Open a model.hab at a path or URI."""
    if (path := storage.local_path(location)) and path.is_dir():
        raise ModelError(f"{location} is a folder; name the model, such as {path / 'model.hab'}.")
    if sum(file.size for file in storage.list_files(location)) > MOST_BYTES:
        raise ModelError(f"{location} is larger than any model: the limit is 2 GiB.")
    return unpack(storage.read_bytes(location), str(location))


def unpack(packed: bytes, source: str) -> Model:
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            _refuse_oversized(archive, len(packed), source)
            manifest = _manifest(_read(archive, MANIFEST), source)
            files = {name: _read(archive, name) for name in archive.namelist() if name != MANIFEST}
    except KeyError:
        raise ModelError(f"{source} is not a hab-ray model: it has no manifest.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise ModelError(
            f"{source} is not a hab-ray model, or is cut short or damaged ({error})."
        ) from None
    folders = {name.rpartition("/")[0] for name in files}
    for group in range(len(manifest.groups)):
        for family in FAMILIES:
            if member_folder(group, family, 0) not in folders:
                raise ModelError(f"{source} is damaged: it has no {family} member.")
    return Model(manifest, files, source)


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    # Asking for the declared size bounds the memory, whatever the stream really holds.
    with archive.open(name) as file:
        return file.read(archive.getinfo(name).file_size + 1)


def _refuse_oversized(archive: zipfile.ZipFile, packed_size: int, source: str) -> None:
    entries = archive.infolist()
    allowed = min(MOST_BYTES, max(SMALL_BYTES, MOST_PACKING * packed_size))
    if (
        len(entries) > MOST_FILES
        or sum(entry.file_size for entry in entries) > allowed
        or archive.getinfo(MANIFEST).file_size > MOST_MANIFEST_BYTES
    ):
        raise ModelError(f"{source} is not a hab-ray model: it unpacks to more than a model can.")
    if any(entry.compress_type > zipfile.ZIP_DEFLATED for entry in entries):
        raise ModelError(f"{source} is not a hab-ray model: it is packed in another way.")


def _manifest(text: bytes, source: str) -> Manifest:
    fields = json.loads(text)
    if not isinstance(fields, dict) or fields.get("product") != "hab-ray":
        raise ModelError(f"{source} is not a hab-ray model: its manifest is another program's.")
    if isinstance(found := fields.get("format"), int) and found > FORMAT:
        raise ModelError(
            f"{source} has format {found}, and this hab-ray reads up to format {FORMAT}. "
            "Upgrade hab-ray to open it."
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise ModelError(f"{source} is damaged: manifest, {where}: {fault['msg']}") from None
