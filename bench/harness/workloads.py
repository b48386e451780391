# SPDX-License-Identifier: GPL-2.0-or-later
"""The table of workloads. Each script prints its name and what each repetition cost. A new row joins every run."""

import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    script: str
    is_application: bool = False
    needs: str = "true"  # it is left out where this fails


# Its output is filtered, since SELinux denies UCX its patching of libc, and UCX says so on standard output.
MPIRUN = (
    "mpirun -np 2 --oversubscribe --bind-to none --mca pml ob1 --mca mpi_yield_when_idle 1 "
    "--mca btl_tcp_if_include lo --mca btl self,"
)
HPL = f"""for run in 1 2 3; do
    rm -f hpccoutf.txt; {MPIRUN}vader hpcc >&2; grep -qx Success=1 hpccoutf.txt
    awk -F= '$1 == "HPL_time" {{ printf "hpl %.0f\\n", $2 * 1e9 }}' hpccoutf.txt
done"""
MODULES = "asyncio, argparse, csv, decimal, email.mime.text, http.server, json, logging.config, multiprocessing.pool, "
MODULES += "sqlite3, tarfile, unittest.mock, urllib.request, xml.dom.minidom, zipfile"


def micro(name: str, title: str, needs: str = "true") -> Workload:
    """The allocators' state can add the same to every batch of one process."""
    return Workload(name, title, f"for run in 1 2 3; do krsi-micro {name}; done", needs=needs)


def mpi(name: str, title: str, transport: str) -> Workload:
    script = f"{MPIRUN}{transport} krsi-pingpong {name} | grep '^{name} '"
    return Workload(name, title, script, needs="which mpirun krsi-pingpong")


def application(name: str, title: str, programs: str, command: str, server: str = "") -> Workload:
    script = f"krsi-clock {name} 5 sh -ec {shlex.quote(command)}"
    if server:
        wait = f"for ((i = 0; i < 100; i++)); do ! ({command}) &>/dev/null || break; sleep 0.2; done"
        script = f"{server} >/dev/null & {wait}; {script}; kill $!; wait $! || true"
    return Workload(name, title, script, is_application=True, needs=f"which {programs}")


WORKLOADS = [
    micro("null", "null call"),
    micro("read", "read"),
    micro("write", "write"),
    micro("stat", "stat"),
    micro("open", "open to read, close"),
    micro("open_write", "open to write, close"),
    micro("open_long", "open to write, long names"),
    micro("open_nfs", "open to write, NFS", "mountpoint /tmp/bench/nfs"),
    micro("create", "create, delete"),
    micro("create_nfs", "create, delete, NFS", "mountpoint /tmp/bench/nfs"),
    micro("rename", "rename, and back"),
    micro("select", "select"),
    micro("pipe", "pipe"),
    micro("unix", "Unix socket"),
    micro("signal", "signal"),
    micro("tcp_connect", "TCP connect"),
    micro("tcp_send", "TCP send, receive"),
    micro("tcp_bulk", "TCP send, receive, 32 KiB"),
    micro("udp_send", "UDP send, receive"),
    mpi("mpi_memory", "MPI latency, shared memory", "vader"),
    mpi("mpi_tcp", "MPI latency, TCP", "tcp"),
    micro("fork", "fork"),
    micro("exec", "fork, exec"),
    micro("shell", "shell"),
    micro("metadata", "metadata stress, 0664"),
    micro("metadata_666", "metadata stress, 0666"),
    micro("chmod_666", "chmod 0666"),
    Workload("hpl", "HPL's solve, two ranks", HPL, is_application=True, needs="which mpirun hpcc"),
    application("python", "Python imports", "python3", f"python3 -c 'import {MODULES}'"),
    application("build", "C build", "make cc", "cd source; rm -f main *.o; make -s"),
    application(
        "sqlite", "SQLite", "sqlite3", "rm -f rows.db; sqlite3 -cmd 'PRAGMA synchronous = OFF' rows.db <rows.sql"
    ),
    application(
        "nginx",
        "nginx, new connections",
        "nginx ab",
        "ab -q -n 300 http://127.0.0.1:8080/index.html",
        "nginx -p /tmp/bench -c nginx.conf -e error.log",
    ),
    application(
        "redis",
        "Redis",
        "redis-server redis-benchmark",
        "redis-cli -p 8081 ping; redis-benchmark -p 8081 -c 1 -n 1000 -t set,get -q",
        "redis-server --bind 127.0.0.1 --port 8081 --save '' --appendonly yes --appendfsync no --dir /tmp/bench",
    ),
]
