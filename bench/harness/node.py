# SPDX-License-Identifier: GPL-2.0-or-later
"""The machine that is measured: a guest that counts instructions, or this one."""

import shlex
import subprocess
import sys
from pathlib import Path

PREPARE = Path(__file__).parent.parent / "prepare"

Samples = dict[str, list[float]]


class NodeError(Exception):
    pass


def progress(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


class Node:
    def __init__(self, user: str, is_guest: bool) -> None:
        self.user = user
        self.is_guest = is_guest
        self.unit = "instructions" if is_guest else "nanoseconds"
        self.booted_with: str | None = None

    def boot(self, arguments: str) -> None:
        if arguments == self.booted_with:
            return
        if self.is_guest:
            progress(f"booting {arguments}")
            subprocess.run(["bash", "-ec", 'bench_boot "$1"', "-", arguments], stdin=subprocess.DEVNULL, check=True)
        self.booted_with = arguments
        self.run(f"set -- {self.user}\n{PREPARE.read_text()}")

    def run(self, script: str) -> str:
        """Runs a script as root, and returns its output."""
        # A clock on real hardware needs longer batches than a count does.
        scale = 1 if self.is_guest else 200
        script = f"export SLURM_CONF=/var/tmp/bench/slurm.conf BENCH_SCALE={scale} BENCH_USER={self.user}\n{script}"
        command = ["bash", "--norc", "-ec", script]
        if self.is_guest:
            command = ["bash", "-c", 'node_ssh n1 "$1"', "-", shlex.join(command)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode:
            raise NodeError(f"this failed on the node:\n{script}\n{done.stdout}{done.stderr}")
        return done.stdout

    def succeeds(self, script: str) -> bool:
        return self.run(f"if {{ {script}\n}} >/dev/null 2>&1; then echo yes; fi") == "yes\n"

    def samples(self, script: str) -> Samples:
        """Runs a script that prints lines of a name and numbers."""
        found: Samples = {}
        for name, *numbers in map(str.split, self.run(script).splitlines()):
            found.setdefault(name, []).extend(map(float, numbers))
        return found
