# SPDX-License-Identifier: GPL-2.0-or-later
"""How far one accounting service scales. This measures time, on this machine's loopback."""

import argparse
import json
import random
import re
import resource
import statistics
import subprocess
import time
from pathlib import Path

from .service import Service, job_records

JOBS_IN_A_MESSAGE = 250
WIDE_JOB = 2_000_000_000


def why(service: Service, job: int) -> tuple[float, int]:
    start = time.perf_counter()
    answer = subprocess.check_output(["krsi", "why", str(job), "--json"], env=service.environment)
    return time.perf_counter() - start, json.loads(answer)["denied"]


def fill(service: Service, jobs: int) -> None:
    """One job in ten has a denial."""
    for first in range(1, jobs + 1, JOBS_IN_A_MESSAGE):
        numbers = range(first, min(first + JOBS_IN_A_MESSAGE, jobs + 1))
        records = [r for n in numbers for r in job_records(n, uid=3000 + n % 500, denials=int(n % 10 == 0))]
        assert service.send(service.submission(records)) == "stored"


def report_at_once(service: Service, nodes: int) -> None:
    """Every node is connected, and has sent, before any reply is read."""
    connections = []
    for node in range(nodes):
        connections.append(service.connect())
        connections[-1].sendall(service.submission(job_records(WIDE_JOB, node, nodes)))
    assert {service.read_reply(connection) for connection in connections} == {"stored"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/accounting", description=__doc__)
    parser.add_argument("directory", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--nodes", type=int, default=10_000)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    service = Service(options.directory)
    try:
        start = time.perf_counter()
        fill(service, options.jobs)
        filled = time.perf_counter()
        report_at_once(service, options.nodes)
        reported = time.perf_counter()
        wide_time, denied = why(service, WIDE_JOB)
        assert denied == options.nodes
        times = [why(service, job)[0] for job in random.Random(1).sample(range(1, options.jobs + 1), 100)]
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[0]
    finally:
        service.close()
    print(f"| Storing {options.jobs:,} jobs | {filled - start:.0f} s |")
    print(f"| The database then | {(options.directory / 'records.db').stat().st_size / 2**20:,.0f} MiB |")
    print(f"| {options.nodes:,} nodes' reports for one job | {reported - filled:.1f} s |")
    print(
        f"| `krsi why`, median and worst of 100 | {statistics.median(times) * 1e3:.0f} ms, {max(times) * 1e3:.0f} ms |"
    )
    print(f"| `krsi why` for the job of {options.nodes:,} nodes | {wide_time:.1f} s |")
    print(f"| The service's peak memory | {int(peak) / 1024:.0f} MiB |")


main()
