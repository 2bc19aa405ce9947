"""Separate hosts on one machine, joined by a private network with no way out.

Each has its own network, process and mount namespaces. Its /mnt, which holds its home and its
temporary files, is seen by no other host. Everything on it ends with its first process, which
waits on a pipe from the test and so never outlives it.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.processes import descendants, still_running, wait_until

UNSHARE = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
BOOT = """
mount -t tmpfs tmpfs /mnt && ip link set lo up || exit 1
echo {} > /mnt/ray_bootstrap_config.yaml; echo up
read -r _
"""
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONUNBUFFERED": "1",
    "LANG": "C.UTF-8",
    "HOME": "/mnt",
    "TMPDIR": "/mnt",
    "RAY_AUTH_TOKEN": "a-token-for-this-test-only",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:5000",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    # These choose OpenBLAS's kernels, and runs repeat exactly only on the same ones.
    **{name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")},
}


def can_make_hosts():
    probe = (
        f"mount -t tmpfs tmpfs /mnt && ls {shlex.join([sys.executable, __file__])}"
        " && ip link add one type veth peer name two && ip link add eth0 type bridge"
    )
    return (
        all(map(shutil.which, ("unshare", "nsenter", "ip")))
        and not subprocess.run([*UNSHARE, "sh", "-c", probe], capture_output=True).returncode
    )


class Host:
    def __init__(self, number, head=None):
        self.address = f"10.77.0.{number}"
        self._outside = subprocess.Popen(
            [*UNSHARE, "bash", "-c", BOOT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._outside.stdout.readline() == b"up\n"
        self._first = descendants(self._outside.pid)[0]
        self.disk = Path(f"/proc/{self._first.pid}/root/mnt")
        if head:
            head.run(
                f"ip link add to{number} type veth peer name eth0 netns /proc/self/fd/0"
                f" && ip link set to{number} master eth0 up",
                stdin=Path(f"/proc/{self._first.pid}/ns/net"),
            )
        else:
            self.run("ip link add eth0 address 02:00:00:00:00:01 type bridge")
        self.run(f"ip addr add {self.address}/24 dev eth0 && ip link set eth0 up")

    def start(self, command, folder="/mnt", **options):
        enter = ["nsenter", "--target", str(self._first.pid), "--net", "--pid", "--mount"]
        return subprocess.Popen(
            [*enter, "bash", "-c", f'cd "$0" && {command}', folder],
            env=ENVIRONMENT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, command, stdin=Path(os.devnull)):
        with stdin.open() as source:
            process = self.start(command, stdin=source)
        output = process.communicate(timeout=240)[0]
        assert process.returncode == 0, output
        return output

    def vanish(self):
        if self._outside.poll() is None:
            self._first.kill()
            self._outside.wait()
            wait_until(lambda: not still_running([self._first]), "a host to end")
