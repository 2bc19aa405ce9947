"""What an experiment writes into its folder, and what it must not replace there."""

from collections.abc import Sequence

from hab_ray import storage
from hab_ray.data.own_results import refuse_bad_folder
from hab_ray.ensemble.archive import load_model
from hab_ray.errors import ModelError, StorageError
from hab_ray.training.run_folder import MODEL

RUN = "run"
NOTES = "notes.txt"
TABLES = ("results", "best_parameters", "correlation", "forecasts")
FIGURES = ("correlation.png", "forecasts.png")
# The line by which our notes, and so the files beside them, are known.
DEPARTURES_HEADING = "Departures from the paper:"


def refuse_replacing(out: storage.Location, inputs: Sequence[object], overwrite: bool) -> None:
    """Raise before any work if the experiment would replace anything but an earlier one."""
    names = (NOTES, *(f"{name}.csv" for name in TABLES), *FIGURES)
    refuse_bad_folder(out, names, inputs)
    if storage.exists(model := storage.join(storage.join(out, RUN), MODEL)):
        try:
            preset = load_model(model).manifest.settings.preset
        except ModelError as error:
            raise StorageError(f"{error} Remove it, or choose another folder.") from None
        if preset != "paper":
            raise StorageError(f"{model}: this model is no experiment's; choose another folder")
    notes = storage.join(out, NOTES)
    ours = storage.exists(notes) and DEPARTURES_HEADING.encode() in storage.read_bytes(notes)
    if not overwrite and not ours:
        for file in filter(storage.exists, (storage.join(out, name) for name in names)):
            raise StorageError(
                f"{file}: this is not from an earlier experiment; choose another folder, or "
                "replace it with --overwrite"
            )
