"""A run folder: who may write to it, what a resume finds there, and the order of its outputs."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

import hab_ray
from hab_ray import storage
from hab_ray.errors import StorageError
from hab_ray.training.ledger import Ledger
from hab_ray.training.libraries import library_versions

MODEL = "model.hab"
TABLES_AND_PAGES = ("scores.csv", "trials.csv", "fits.csv", "report.html")
# Whatever can change a trial's loss, a fit, or how fits are combined.
SHAPING_CODE = ("features", "models", "ensemble", "training")


class Claim(BaseModel):
    """Which run holds the folder, and the hash of its model once that is written."""

    run_key: str = ""
    owner: str = ""
    model: str = ""


def run_key(fingerprint: str) -> str:
    """Equal for two runs only if their data, settings, code and libraries are."""
    package = Path(hab_ray.__file__).parent
    digest = hashlib.sha256(fingerprint.encode())
    for name in sorted(path.relative_to(package) for path in package.rglob("*.py")):
        if name.parts[0].removesuffix(".py") in SHAPING_CODE:
            digest.update((package / name).read_bytes())
    digest.update(repr(library_versions()).encode())
    return digest.hexdigest()[:16]


class RunFolder:
    def __init__(self, location: str, key: str, ledger: Ledger) -> None:
        self.location = location
        self.ledger = ledger
        self.model_location = storage.join(location, MODEL)
        self._claim_location = storage.join(location, "resume", "claim.json")
        self._claim = Claim(run_key=key, owner=secrets.token_hex(8))

    def is_finished(self) -> bool:
        """Whether this very run has already written all its outputs."""
        outputs = [storage.join(self.location, name) for name in TABLES_AND_PAGES]
        return self._holds_own_model() and all(map(storage.exists, outputs))

    def claim(self, overwrite: bool) -> None:
        """Take the folder for this run, or refuse if that would replace another's work."""
        own_model = self._holds_own_model()
        if overwrite and own_model:
            self.ledger.forget_own()
        elif not overwrite and not own_model:
            self._refuse_replacing()
        elif own_model:
            self._claim.model = self._read_claim().model
        self._write_claim()

    def publish(self, tables_and_pages: Mapping[str, bytes], model: bytes) -> None:
        """Write the outputs, the model last. If that fails, the earlier outputs are put back."""
        # A store has no locks, so of two runs on one URI only the later to start may publish.
        if self._read_claim().owner != self._claim.owner:
            raise StorageError(f"{self.location}: a later run has taken this folder over")
        outputs = {storage.join(self.location, n): data for n, data in tables_and_pages.items()}
        earlier = {place: storage.read_bytes(place) for place in filter(storage.exists, outputs)}
        # Noted beforehand, so that a run which dies just after writing its model still knows it.
        self._claim.model = hashlib.sha256(model).hexdigest()
        self._write_claim()
        try:
            for place, data in outputs.items():
                storage.write_bytes(place, data)
            storage.write_bytes(self.model_location, model)
        except StorageError:
            for place, data in earlier.items():
                with suppress(StorageError):
                    storage.write_bytes(place, data)
            raise
        self.ledger.forget_other_runs()

    def _refuse_replacing(self) -> None:
        if self._read_claim().run_key == self._claim.run_key:
            in_the_way = storage.exists(self.model_location)
        else:
            outputs = [storage.join(self.location, name) for name in (MODEL, *TABLES_AND_PAGES)]
            in_the_way = any(map(storage.exists, outputs)) or self.ledger.holds_other_runs()
        if in_the_way:
            raise StorageError(
                f"{self.location}: holds a run of other data, other settings or another version, "
                "or one whose resume/ is gone; choose another folder, or replace that run "
                "with --overwrite"
            )

    def _holds_own_model(self) -> bool:
        claim = self._read_claim()
        return (
            claim.run_key == self._claim.run_key
            and storage.exists(self.model_location)
            and claim.model == hashlib.sha256(storage.read_bytes(self.model_location)).hexdigest()
        )

    def _read_claim(self) -> Claim:
        if storage.exists(self._claim_location):
            with suppress(ValidationError):
                return Claim.model_validate_json(storage.read_bytes(self._claim_location))
        return Claim()

    def _write_claim(self) -> None:
        storage.write_bytes(self._claim_location, self._claim.model_dump_json().encode())


@contextmanager
def open_run(location: str, fingerprint: str, overwrite: bool) -> Iterator[RunFolder]:
    """Hold a run folder for the length of the block. Raises now if it cannot be written."""
    storage.refuse_vanishing(location)
    key = run_key(fingerprint)
    with _locked(location), Ledger(storage.join(location, "resume"), key) as ledger:
        folder = RunFolder(location, key, ledger)
        folder.claim(overwrite)
        yield folder


@contextmanager
def _locked(location: str) -> Iterator[None]:
    path = storage.local_path(location)
    if path is None:
        yield
        return
    # The system drops this lock with its process, so a killed run never blocks its own resume.
    lock = FileLock(path / "resume" / ".lock", timeout=0)
    try:
        (path / "resume").mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise StorageError(f"{location}: another run is training into this folder") from None
    except OSError as error:
        raise StorageError(f"{location}: cannot make a run folder: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
