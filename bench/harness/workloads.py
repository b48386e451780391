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


def micro(name: str, title: str) -> Workload:
    return Workload(name, title, f"krsi-micro {name}")


def application(name: str, title: str, command: str, server: str = "") -> Workload:
    script = f"krsi-clock {name} 5 sh -ec {shlex.quote(command)}"
    if server:
        wait = f"for ((i = 0; i < 100; i++)); do ! ({command}) &>/dev/null || break; sleep 0.2; done"
        script = f"{server} >/dev/null & {wait}; {script}; kill $!; wait $! || true"
    return Workload(name, title, script, is_application=True)


WORKLOADS = [
    micro("null", "null call"),
    micro("read", "read"),
    micro("write", "write"),
    micro("stat", "stat"),
    micro("open", "open to read, close"),
    micro("open_write", "open to write, close"),
    micro("create", "create, delete"),
    micro("select", "select"),
    micro("pipe", "pipe"),
    micro("unix", "Unix socket"),
    micro("signal", "signal"),
    micro("tcp_connect", "TCP connect"),
    micro("tcp_send", "TCP send"),
    micro("tcp_bulk", "TCP send, 32 KiB"),
    micro("udp_send", "UDP send"),
    micro("fork", "fork"),
    micro("exec", "fork, exec"),
    micro("shell", "shell"),
    micro("metadata", "metadata stress, 0664"),
    micro("metadata_666", "metadata stress, 0666"),
    micro("chmod_666", "chmod 0666"),
    application("hpl", "HPL (LU solve)", "krsi-linpack 300"),
    application("build", "C build", "cd source; rm -f main *.o; make -s"),
    application("sqlite", "SQLite", "rm -f rows.db; sqlite3 -cmd 'PRAGMA synchronous = OFF' rows.db <rows.sql"),
    application(
        "nginx",
        "nginx, new connections",
        "ab -q -n 300 http://127.0.0.1:8080/index.html",
        "nginx -p /tmp/bench -c nginx.conf -e error.log",
    ),
    application(
        "redis",
        "Redis",
        "redis-cli -p 8081 ping; redis-benchmark -p 8081 -c 4 -n 1000 -t set,get -q",
        "redis-server --bind 127.0.0.1 --port 8081 --save '' --appendonly yes --appendfsync no --dir /tmp/bench",
    ),
]
