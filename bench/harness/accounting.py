# SPDX-License-Identifier: GPL-2.0-or-later
"""How far one accounting service scales. This measures time, on this machine's loopback."""

import argparse
import concurrent.futures
import contextlib
import itertools
import json
import random
import re
import resource
import sqlite3
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .service import Record, Service, job_records, wait_until

RECORDS_IN_A_MESSAGE = 500
USERS, ACCOUNTS, JOBS_FOR_A_CONTROLLED = 500, 100, 1000
DAY, DAYS = 86400, 365
DETAILS_SEQ = 2**32
WIDE_JOB = 2_000_000_000


@dataclass
class Year:
    """One job in ten has a denial, and one in a thousand has each file that it opened on record."""

    jobs: int
    files: int
    began: float = time.time() - DAYS * DAY

    def time_of(self, job: int) -> float:
        return self.began + DAYS * DAY * job / self.jobs

    def day_of(self, job: int, later: int = 0) -> str:
        return time.strftime("%Y-%m-%d", time.gmtime(self.time_of(job) + later * DAY))

    def records_of(self, job: int) -> Iterator[Record]:
        # By lot, so that who runs a job says nothing of what it is denied.
        user = hash((job, 1)) % USERS
        records = job_records(job, uid=3000 + user, denials=int(job % 10 == 0), at=self.time_of(job))
        for record in records:
            record["account"] = f"lab{user % ACCOUNTS}"
        yield from records
        if job % JOBS_FOR_A_CONTROLLED == 0:
            opened = {**records[1], "action": "audit", "op": "read", "rule": "project-files", "comm": "python"}
            for number in range(1, self.files + 1):
                yield {**opened, "seq": DETAILS_SEQ + number, "path": f"/proj/study{job}/{number // 100}/{number}.bam"}


def fill(service: Service, year: Year) -> int:
    """Returns the number of records, once the service has nothing left to do for them."""
    records = itertools.chain.from_iterable(map(year.records_of, range(1, year.jobs + 1)))
    count, sent = 0, None
    with concurrent.futures.ThreadPoolExecutor(1) as node:
        while message := list(itertools.islice(records, RECORDS_IN_A_MESSAGE)):
            count += len(message)
            submission = service.submission(message)
            assert not sent or sent.result() == "stored"
            sent = node.submit(service.send, submission)
    assert sent and sent.result() == "stored"
    with contextlib.closing(sqlite3.connect(service.directory / "records.db")) as database:
        wait_until(lambda: not database.execute("SELECT 1 FROM unsummed LIMIT 1").fetchall(), seconds=3600)
    return count


def first_line(service: Service, *words: str) -> float:
    start = time.perf_counter()
    with subprocess.Popen(["krsi", *words], env=service.environment, stdout=subprocess.PIPE) as query:
        assert query.stdout and query.stdout.readline(), words
        took = time.perf_counter() - start
        query.kill()
    return took


def whole_answer(service: Service, *words: str) -> tuple[float, Record]:
    start = time.perf_counter()
    answer = subprocess.check_output(["krsi", *words, "--json"], env=service.environment)
    return time.perf_counter() - start, json.loads(answer)


def month_report(service: Service, year: Year, job: int) -> float:
    took, report = whole_answer(service, "report", "-S", year.day_of(job), "-E", year.day_of(job, 31))
    assert abs(report["totals"]["jobs"] - year.jobs * 31 / DAYS) < 2
    return took


def queries(service: Service, year: Year) -> dict[str, Callable[[int], float]]:
    """Each takes a job that has files on record."""

    def account_of(job: int) -> str:
        return str(next(year.records_of(job))["account"])

    def user_of(job: int) -> str:
        return str(next(year.records_of(job))["user"])

    return {
        "`why JOB`": lambda job: whole_answer(service, "why", str(job - 10))[0],
        "`log JOB`, to its first line": lambda job: first_line(service, "log", str(job)),
        "`log -u`, the same": lambda job: first_line(service, "log", "-u", user_of(job)),
        "`log -A`": lambda job: first_line(service, "log", "-A", account_of(job)),
        "`log --rule`": lambda _: first_line(service, "log", "--rule", "project-files"),
        "`log --path`, of one file": lambda job: first_line(service, "log", "--path", f"/proj/study{job}/0/7.bam"),
        "`log -S -E`, of one day": lambda job: first_line(
            service, "log", "-S", year.day_of(job), "-E", year.day_of(job, 1)
        ),
        "`report` of 31 days, whole": lambda job: month_report(service, year, job),
    }


@contextlib.contextmanager
def arrivals(service: Service, first_job: int) -> Iterator[list[float]]:
    """A node reports 20 jobs a second. The list has how long each waited to be stored."""
    waits: list[float] = []
    stop = threading.Event()

    def report() -> None:
        while not stop.wait(0.05):
            start = time.perf_counter()
            assert service.send(service.submission(job_records(first_job + len(waits)))) == "stored"
            waits.append(time.perf_counter() - start)

    with concurrent.futures.ThreadPoolExecutor(1) as node:
        reporting = node.submit(report)
        try:
            yield waits
        finally:
            stop.set()
        reporting.result()


def report_at_once(service: Service, nodes: int) -> None:
    """Every node is connected, and has sent, before any reply is read."""
    connections = []
    for node in range(nodes):
        connections.append(service.connect())
        connections[-1].sendall(service.submission(job_records(WIDE_JOB, node, nodes)))
    assert {service.read_reply(connection) for connection in connections} == {"stored"}


def row(label: str, result: str) -> None:
    print(f"| {label} | {result} |", flush=True)


def spread(times: list[float]) -> str:
    return f"{statistics.median(times) * 1e3:,.0f} ms, {max(times) * 1e3:,.0f} ms"


def measure(service: Service, year: Year, nodes: int) -> None:
    start = time.perf_counter()
    count = fill(service, year)
    row(f"Storing {count:,} records of {year.jobs:,} jobs", f"{time.perf_counter() - start:,.0f} s")
    row("The database then", f"{(service.directory / 'records.db').stat().st_size / 2**20:,.0f} MiB")
    controlled = range(JOBS_FOR_A_CONTROLLED, year.jobs * 9 // 10, JOBS_FOR_A_CONTROLLED)
    jobs = random.Random(1).sample(controlled, min(20, len(controlled)))
    with arrivals(service, year.jobs + 1) as waits:
        for label, query in queries(service, year).items():
            row(label, spread(list(map(query, jobs))))
    row("Storing a job's records meanwhile", spread(waits))
    start = time.perf_counter()
    report_at_once(service, nodes)
    row(f"{nodes:,} nodes' reports for one job", f"{time.perf_counter() - start:.1f} s")
    took, why = whole_answer(service, "why", str(WIDE_JOB))
    assert why["denied"] == nodes
    row("`why` for that job", f"{took:.1f} s")
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[0]
    row("The service's peak memory", f"{int(peak) / 1024:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/accounting", description=__doc__)
    parser.add_argument("directory", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--jobs", type=int, default=2_000_000, help="in a year; at least 2,000")
    parser.add_argument("--files", type=int, default=2_900, help="on record for one job in a thousand")
    parser.add_argument("--nodes", type=int, default=10_000, help="of the widest job")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with contextlib.closing(Service(options.directory)) as service:
        service.environment["TZ"] = "UTC"
        measure(service, Year(options.jobs, options.files), options.nodes)


main()
