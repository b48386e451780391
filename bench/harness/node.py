# SPDX-License-Identifier: GPL-2.0-or-later
"""The machine that is measured: a guest that counts instructions, or this one."""

import shlex
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).parent.parent

# The guest serves itself. bench/micro.c counts only the calling thread.
NFS = """install -d -o $BENCH_USER /tmp/export/b/c/d/e; install -o $BENCH_USER -m 644 /dev/null /tmp/export/b/c/d/e/file
echo '/tmp/export 127.0.0.1(rw,async,fsid=0,no_subtree_check)' >/etc/exports
printf '%s\\n' '[nfsd]' grace-time=10 lease-time=10 vers3=n >/etc/nfs.conf
systemctl start nfs-server; mount -t nfs4 127.0.0.1:/ /tmp/bench/nfs"""

Samples = dict[str, list[float]]


class NodeError(Exception):
    pass


def progress(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


class Node:
    def __init__(self, user: str, guest: str | None) -> None:
        """`guest` is a name that bench/boot takes."""
        self.user = user
        self.guest = guest
        self.unit = "instructions" if guest else "nanoseconds"
        self.booted_with: str | None = None

    def boot(self, arguments: str) -> None:
        if arguments == self.booted_with:
            return
        if self.guest:
            progress(f"booting {self.guest} {arguments}")
            subprocess.run([BENCH / "boot", self.guest, arguments], stdin=subprocess.DEVNULL, check=True)
        self.booted_with = arguments
        self.run(f"set -- {self.user}\n{(BENCH / 'prepare').read_text()}")
        if self.guest == "stable":
            self.run(NFS)

    def run(self, script: str) -> str:
        """Runs a script as root, and returns its output."""
        # A clock on real hardware needs longer batches than a count does.
        batch = 0 if self.guest else 20_000_000
        script = f"export SLURM_CONF=/var/tmp/bench/slurm.conf BENCH_BATCH={batch} BENCH_USER={self.user}\n{script}"
        command = ["bash", "--norc", "-ec", script]
        if self.guest:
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
        output = self.run(script)
        try:
            for name, *numbers in map(str.split, output.splitlines()):
                found.setdefault(name, []).extend(map(float, numbers))
        except ValueError as error:
            raise NodeError(f"this is not all names and numbers:\n{output}") from error
        return found
