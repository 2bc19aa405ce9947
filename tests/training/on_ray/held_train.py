"""`hab-ray train`, with workers that a test can catch in the middle of a trial or a fit.

    python held_train.py FOLDER ARGUMENT...

Each finished call adds a line to FOLDER/trial_loss.log or FOLDER/fit.log on its own host. While
FOLDER/fit.hold exists and the log has as many lines as that file says, a worker that is about to
fit writes FOLDER/fit.held.PID and waits. The same goes for trial_loss.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from hab_ray.cli import main
from hab_ray.training import tasks


def holdable(folder, name):
    def call(*arguments):
        log, hold = folder / f"{name}.log", folder / f"{name}.hold"
        log.touch()
        with suppress(FileNotFoundError):
            while len(log.read_text()) >= int(hold.read_text() or 0):
                (folder / f"{name}.held.{os.getpid()}").touch()
                time.sleep(0.1)
        # In a worker, `tasks` is as it was written.
        result = getattr(tasks, name)(*arguments)
        with log.open("a") as file:
            file.write("\n")
        return result

    return call


if __name__ == "__main__":
    for name in ("trial_loss", "fit"):
        setattr(tasks, name, holdable(Path(sys.argv[1]), name))
    sys.argv[1] = "train"
    main()
