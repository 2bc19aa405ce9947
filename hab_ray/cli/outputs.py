"""Refusing an output before the work is done: a wrong ending, or a file that must not be lost."""

from collections.abc import Sequence
from dataclasses import dataclass

from hab_ray import storage
from hab_ray.errors import SettingsError


@dataclass(frozen=True)
class Output:
    option: str
    file: str | None
    endings: tuple[str, ...]


def refuse_bad_outputs(outputs: Sequence[Output], inputs: Sequence[str | None]) -> None:
    from hab_ray.data.own_results import refuse_replacing_data, refuse_replacing_log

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
        if option != "--log":
            refuse_replacing_log(file)
        refuse_replacing_data(file, inputs)
