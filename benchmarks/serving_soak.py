"""`hab-ray serve`: its start-up time and memory, a soak at 64 connections, and then a flood.

    python -m benchmarks.serving_soak [MODEL FILE...] [--minutes 10]

Of every four requests, two are GETs, one is a POST for one weir and one a POST for eight. Memory
is the proportional set size of the command and all that it started, so this needs Linux.
"""

import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.serving_load import load, model_and_files, parser_of, what_ifs

CONNECTIONS = 64
FLOOD_CONNECTIONS, FLOOD_SECONDS = 128, 12


def megabytes(root: psutil.Process) -> dict[str, float]:
    sizes: dict[str, float] = {}
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            command = process.cmdline()[:1] or [""]
            name = command[0].strip().rpartition("/")[2].rpartition(":")[2].partition(".")[0]
            sizes[name] = sizes.get(name, 0) + process.memory_full_info().pss / 1e6
    return sizes


def soak(url: str, root: psutil.Process, minutes: int) -> bool:
    turns = zip(what_ifs(url, 1), what_ifs(url, 8), strict=True)
    bodies = [body for one, eight in turns for body in ("", one, "", eight)]
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(load, f"{url}/v1/forecast", CONNECTIONS, 60 * minutes, bodies)
        start = time.monotonic()
        for minute in range(1, minutes + 1):
            time.sleep(max(0, start + 60 * minute - 2 - time.monotonic()))
            sizes = megabytes(root)
            parts = " ".join(f"{name} {size:.0f}" for name, size in sorted(sizes.items()))
            print(f"minute {minute:2}: {sum(sizes.values()):.0f} MB  ({parts})", flush=True)
    print(running.result())
    return running.result().wrong == 0


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--minutes", type=int, default=10, help="of the soak; 0 skips it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model, files = model_and_files(arguments.inputs, folder)
        command = [Path(sys.executable).with_name("hab-ray"), "serve", model, *files, "--port=0"]
        start = time.monotonic()
        with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = re.search(r"http://[^/]+", server.stdout.readline())[0]
                seconds, total = time.monotonic() - start, sum(megabytes(server).values())
                print(f"Answering after {seconds:.1f} s, in {total:.0f} MB.", flush=True)
                sound = not arguments.minutes or soak(url, server, arguments.minutes)
                bodies = what_ifs(url, 1)
                flood = load(f"{url}/v1/forecast", FLOOD_CONNECTIONS, FLOOD_SECONDS, bodies)
                print(f"Flood of POSTs: {flood}, then {sum(megabytes(server).values()):.0f} MB.")
                if flood.wrong or not sound:
                    sys.exit("There were errors.")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
