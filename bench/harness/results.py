# SPDX-License-Identifier: GPL-2.0-or-later
"""What a run measured, and the targets that it is held to."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from .configurations import CONFIGURATIONS
from .node import Samples
from .workloads import WORKLOADS


@dataclass
class Results:
    unit: str
    machine: str = ""
    samples: dict[str, Samples] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def has(self, configuration: str, workload: str) -> bool:
        return workload in self.samples.get(configuration, {})

    def cost(self, configuration: str, workload: str) -> float:
        """NaN if it was not measured. Interrupts and allocator refills only ever add to a count."""
        samples = self.samples.get(configuration, {}).get(workload, [math.nan])
        return min(samples) if self.unit == "instructions" else statistics.median(samples)

    def interval(self, configuration: str, workload: str) -> float:
        """Half the width of the median's 95% interval, from order statistics."""
        ordered = sorted(self.samples[configuration][workload])
        low = max(0, math.floor(len(ordered) / 2 - 0.98 * math.sqrt(len(ordered))))
        return (ordered[-1 - low] - ordered[low]) / 2

    def baseline(self, configuration: str, workload: str) -> float:
        return self.cost(next(row.baseline for row in CONFIGURATIONS if row.name == configuration), workload)

    def added(self, configuration: str, workload: str) -> float:
        return self.cost(configuration, workload) - self.baseline(configuration, workload)

    def percent(self, configuration: str, workload: str) -> float:
        return 100 * self.added(configuration, workload) / self.baseline(configuration, workload)


def limits(results: Results) -> Iterator[tuple[str, float, float, str]]:
    """Each target as its name, the figure, the most that it may be, and a unit."""
    added, percent = results.added, results.percent
    titles = {row.name: row.title for row in WORKLOADS}
    for name in ("open", "create", "signal", "tcp_connect", "udp_send"):
        yield (
            f"Outside any job, {titles[name]}: twice the floor",
            added("neighbour", name),
            2 * added("floor", name),
            "",
        )
    for ours, name in (("10 rules", "open"), ("enclave", "open_write")):
        yield f"Under path rules, {titles[name]}: half of AppArmor", added(ours, name), added("apparmor", name) / 2, ""
    for name in ("create", "signal", "udp_send"):
        yield f"enclave, {titles[name]}: less than AppArmor", added("enclave", name), added("apparmor", name), ""
    yield "restricted, TCP connect", percent("restricted", "tcp_connect"), 1, "%"
    for ours in ("isolated", "vouching"):
        yield f"{ours}, TCP connect", percent(ours, "tcp_connect"), 2, "%"
    for name in ("tcp_send", "tcp_bulk"):
        yield f"isolated, {titles[name]}", percent("isolated", name), 0.5, "%"
    yield "restricted, a repeated denied chmod, in all", results.cost("restricted", "chmod_666"), 10_000, ""
    yield "signed, fork and exec", percent("signed", "exec"), 2, "%"
    for row in WORKLOADS:
        if row.is_application:
            worst = max(percent(name, row.name) for name in ("restricted", "enclave", "signed"))
            yield f"{row.title}, the worst of our profiles", worst, 0.1 if row.name == "hpl" else 1, "%"
    for large in ("256 jobs", "10,000 rules"):
        growth = max(100 * (added(large, name) / added("10 rules", name) - 1) for name in ("open", "udp_send"))
        yield f"{large}: growth of the added cost", growth, 10, "%"
    for name, most in (("first job", 1e9), ("later job", 1e8)):
        yield f"Prolog, binding and epilog, {name}", results.figures.get(name, math.nan), most, ""
    yield "The same beside 1,023 jobs: growth", results.figures.get("growth beside many jobs", math.nan), 20, "%"
    for count, most in (("200", 10), ("2,000", 50)):
        growth = results.figures.get(f"growth with {count} accounts", math.nan)
        yield f"The prolog with {count} accounts: growth", growth, most, "%"
    yield "krsi check, of 200 accounts", results.figures.get("check of 200 accounts", math.nan), 1e9, ""
    for name, most in (("first job", 20 * 1024), ("further job", 256)):
        yield f"Memory, {name}", results.figures.get(f"{name}, KiB", math.nan), most, " KiB"
    missed = results.figures.get("actions tried", math.nan) - results.figures.get("actions in event records", 0)
    yield "Detection: actions not denied, or not recorded", missed, 0, ""
