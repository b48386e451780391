# SPDX-License-Identifier: GPL-2.0-or-later
"""A private munged and krsi-acctd on loopback, and nodes that talk to them. The host suite uses this too."""

import ctypes
import json
import os
import socket
import struct
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Record = dict[str, Any]

MUNGE_OPT_CIPHER_TYPE, MUNGE_OPT_SOCKET, MUNGE_OPT_UID_RESTRICTION = 0, 8, 9

munge = ctypes.CDLL("libmunge.so.2")
munge.munge_ctx_create.restype = ctypes.c_void_p
libc = ctypes.CDLL(None)


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


def frame(credential: bytes, version: int = 1) -> bytes:
    return b"KRS" + struct.pack(">BI", version, len(credential)) + credential


class Service:
    """The directory becomes a site: set SLURM_CONF to its slurm.conf to point krsi at the service."""

    def __init__(self, directory: Path, *options: str) -> None:
        self.directory, self.options = directory, options
        self.munge_socket = directory / "munge.socket"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (directory / "slurm.conf").write_text(f"ClusterName=test\nAuthInfo=socket={self.munge_socket}\n")
        (directory / "plugstack.conf").write_text(f"required spank_krsi.so accounting=127.0.0.1:{self.port}\n")
        self.environment = {**os.environ, "SLURM_CONF": str(directory / "slurm.conf")}
        (directory / "munge.key").write_bytes(os.urandom(64))
        (directory / "munge.key").chmod(0o600)
        files = [f"--{name}-file={directory}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        self.munged = subprocess.Popen(
            ["munged", "--foreground", f"--socket={self.munge_socket}", *files], stderr=subprocess.DEVNULL
        )
        wait_until(self.munge_socket.exists)
        self.start()

    def start(self) -> None:
        command = ["krsi-acctd", "--listen=127.0.0.1", f"--database={self.directory}/records.db", *self.options]
        with (self.directory / "service.log").open("a") as log:
            self.process = subprocess.Popen(command, env=self.environment, stderr=log)
        wait_until(self.is_listening)

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        self.kill()
        self.munged.terminate()
        self.munged.wait()

    def context(self) -> ctypes.c_void_p:
        context = ctypes.c_void_p(munge.munge_ctx_create())
        munge.munge_ctx_set(context, MUNGE_OPT_SOCKET, bytes(self.munge_socket))
        return context

    def seal(self, payload: bytes, encrypted: bool = True) -> bytes:
        context, credential = self.context(), ctypes.c_char_p()
        munge.munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, 0)
        if not encrypted:
            munge.munge_ctx_set(context, MUNGE_OPT_CIPHER_TYPE, 0)
        munge.munge_encode(ctypes.byref(credential), context, payload, len(payload))
        sealed = credential.value or b""
        libc.free(credential)
        munge.munge_ctx_destroy(context)
        return sealed

    def submission(self, records: Iterable[Record], encrypted: bool = True) -> bytes:
        lines = [{"kind": "submit", "nonce": 1}, *records]
        return frame(self.seal("".join(json.dumps(line) + "\n" for line in lines).encode(), encrypted))

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def read_reply(self, connection: socket.socket) -> str:
        """Returns "stored", "dropped" if there was no reply, or the service's error."""
        with connection, connection.makefile("rb") as stream:
            reply = stream.read()
        context, payload, size = self.context(), ctypes.c_char_p(), ctypes.c_int()
        failed = munge.munge_decode(reply[8:], context, ctypes.byref(payload), ctypes.byref(size), None, None)
        munge.munge_ctx_destroy(context)
        text = "dropped" if failed else json.loads(ctypes.string_at(payload, size.value)).get("error", "stored")
        libc.free(payload)
        return str(text)

    def send(self, message: bytes) -> str:
        try:
            connection = self.connect()
            connection.sendall(message)
            connection.shutdown(socket.SHUT_WR)
            return self.read_reply(connection)
        except OSError:
            return "dropped"


def job_records(
    job: int, node: int = 1, nodes: int = 1, uid: int = 3001, denials: int = 1, at: float | None = None
) -> list[Record]:
    """What one node reports for a job."""
    now = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(at))
    common = {"v": 1, "time": now, "started": now, "cluster": "test", "node": f"n{node}", "job": job, "restart": 0}
    common |= {"uid": uid, "user": f"user{uid}", "account": "lab", "run": f"{job:08x}{node:08x}"}
    overview = {"nodes": nodes, "profiles": [{"name": "restricted", "sha256": "0" * 64, "mode": "enforce"}]}
    rule = {"action": "deny", "op": "set-mode", "profile": "restricted", "rule": "no-world-write", "count": denials}
    event = {"type": "event", **rule, "bit": "other-write", "path": "/proj/lab/results", "comm": "chmod", "step": "0"}
    totals = {"denied": denials, "audited": 0, "undetailed": 0, "rules": [rule] if denials else []}
    records: list[Record] = [{"type": "start", **overview}, *[event] * bool(denials)]
    records.append({"type": "summary", **overview, **totals})
    return [{**common, "seq": seq, **record} for seq, record in enumerate(records, 1)]
