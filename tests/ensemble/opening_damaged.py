"""Uses a model under each damage, each in a process that may crash, and notes how it went.

python -m tests.ensemble.opening_damaged MODEL OUT DATA...
"""

import io
import json
import multiprocessing
import random
import re
import resource
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import hab_ray
from hab_ray.data.reading import read_record
from hab_ray.ensemble.archive import unpack
from hab_ray.ensemble.model import Model
from hab_ray.errors import ModelError
from hab_ray.features import build_inputs
from hab_ray.forecasting.outlook import Outlook
from hab_ray.models import BOOSTERS, FAMILIES
from tests.ensemble.damages import CATBOOST, DAMAGES, LIGHTGBM, XGBOOST

SPARE_BYTES = 1 << 30
CPU_SECONDS = 10
ODD_NUMBERS = (0, 1, 2, -1, -2, 7, 30, 255, 70_000, 900_000_000, -900_000_000)
MUTATIONS = 200


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            large = len(content) > 5_000_000
            archive.writestr(name, content, zipfile.ZIP_DEFLATED * large, compresslevel=1)
    return packed.getvalue()


def use(model, record, damage):
    files = {"manifest.json": model.manifest.model_dump_json().encode(), **model.files}
    damage(files)
    try:
        damaged = unpack(zipped(files), "model.hab")
        damaged.table("held_out")
        Outlook.make(damaged, record, damaged.settings(), drivers=True)
        hab_ray.report(damaged)
    except ModelError as error:
        return f"refused: {error}"
    return "used"


def mutated(content, name, rng):
    number = rng.choice(ODD_NUMBERS)
    if name == CATBOOST:
        # Past the middle lie the trees; before it, notes on how they were trained.
        at = 4 * rng.randrange(len(content) // 8, len(content) // 4)
        return content[:at] + number.to_bytes(4, "little", signed=True) + content[at + 4 :]
    start, end = rng.choice([m.span() for m in re.finditer(rb"(?<![\d.])-?\d+(?![\d.])", content)])
    return content[:start] + str(number).encode() + content[end:]


def use_mutations(model, inputs, name):
    """How many of a booster's files, each with one number changed, could still be used."""
    rng, family, used = random.Random(0), name.split("/")[2], 0
    own = {key: model.files[key] for key in model.files if f"/{family}/0/inputs" in key}
    for _ in range(MUTATIONS):
        damaged = Model(model.manifest, own | {name: mutated(model.files[name], name, rng)})
        with suppress(ModelError):
            damaged.predict(0, family, inputs)
            damaged.explain(0, family, inputs)
            used += 1
    return f"{used} used, {MUTATIONS - used} refused"


def apart(work, *arguments):
    def bounded():
        memory = psutil.Process().memory_info().vms + SPARE_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        sending.send(work(*arguments))

    receiving, sending = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=bounded)
    process.start()
    sending.close()
    with suppress(EOFError):
        return receiving.recv()
    process.join()
    return f"ended with {process.exitcode}"


def main(path, out, *data):
    model = hab_ray.load_model(path)
    record = read_record(list(data), model.manifest.settings)
    inputs = build_inputs(record, model.manifest.settings).take(np.arange(0, 200, 50))
    for family in FAMILIES:
        model.members(0, family)
    outcomes = {name: apart(use, model, record, damage) for name, damage in DAMAGES.items()}
    outcomes["undamaged"] = apart(use, model, record, lambda files: None)
    for family, name in zip(BOOSTERS, (XGBOOST, LIGHTGBM, CATBOOST), strict=True):
        outcomes[family] = apart(use_mutations, model, inputs, name)
    Path(out).write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
