# SPDX-License-Identifier: GPL-2.0-or-later
"""The targets that a run is held to. Each is its name, the figure, the most that it may be, and a unit."""

import math
from collections.abc import Iterator

from .configurations import APPLICATIONS, SCALING
from .results import Results
from .workloads import WORKLOADS

Targets = Iterator[tuple[str, float, float, str]]

TITLES = {row.name: row.title for row in WORKLOADS}
WITHOUT_PORTS = ("baseline", "restricted", "enclave", "signed")
WITH_PORTS = ("isolated", "sandbox", "agent")


def worst(figures: list[float]) -> float:
    return math.nan if any(map(math.isnan, figures)) else max(figures)


def share(results: Results, ours: str, peer: str, workloads: tuple[str, ...]) -> float:
    """No target is met against a peer that added nothing."""
    pairs = [(results.added(ours, name), results.added(peer, name)) for name in workloads]
    return worst([math.inf if whole <= 0 else 100 * part / whole for part, whole in pairs])


def against_apparmor(results: Results) -> Targets:
    opens = ("open", "open_write")
    for kernel in results.every_kernel:
        outside = share(kernel, "10 values", "apparmor", opens)
        inside = share(kernel, "container, 10 values", "container, apparmor", opens)
        most = 25 if kernel.kernel >= (6, 12) else 50
        yield f"Open under 10 values, of AppArmor's cost, {kernel.linux}", outside, most, "%"
        yield f"The same inside a container, {kernel.linux}", inside, 50, "%"
    for name, most in (("create", 35), ("signal", 100), ("udp_send", 100)):
        yield f"enclave, {TITLES[name]}, of AppArmor's cost", share(results, "enclave", "apparmor", (name,)), most, "%"


def operations(results: Results) -> Targets:
    for name in ("open", "create", "signal", "tcp_connect", "udp_send"):
        yield f"Outside any job, {TITLES[name]}, of the floor", share(results, "neighbour", "floor", (name,)), 150, "%"
    for ours, name, most in (
        ("restricted", "tcp_connect", 1),
        ("isolated", "tcp_connect", 2),
        ("vouching", "tcp_connect", 2),
        ("isolated", "tcp_send", 0.5),
        ("isolated", "tcp_bulk", 0.5),
        ("signed", "exec", 2),
    ):
        yield f"{ours}, {TITLES[name]}", results.percent(ours, name), most, "%"
    yield "restricted, a repeated denied chmod, in all", results.cost("restricted", "chmod_666"), 10_000, ""
    for large in ("10,000 values", "1,920 rules", "256 jobs"):
        growth = share(results, large, "10 values", SCALING) - 100
        yield f"{large}: the most that an operation's added cost grows", growth, 10, "%"


def applications(results: Results) -> Targets:
    for kind, profiles in (("without", WITHOUT_PORTS), ("with", WITH_PORTS)):
        costs = [(results.percent(ours, name), ours, name) for ours in profiles for name in APPLICATIONS]
        _, ours, name = max(costs)
        title = f"The worst application {kind} private ports: {TITLES[name]}, under {ours}"
        yield title, worst([cost[0] for cost in costs]), 0.75, "%"
    hpl = worst([results.percent(ours, "hpl") for ours in WITHOUT_PORTS + WITH_PORTS])
    yield "HPL's solve, under the worst of those profiles", hpl, 0.1, "%"


def jobs(results: Results) -> Targets:
    for title, name, most, unit in (
        ("Prolog, binding and epilog, first job", "first job", 1e9, ""),
        ("Prolog, binding and epilog, later job", "later job", 5e7, ""),
        ("The same beside 1,023 jobs: growth", "growth beside many jobs", 20, "%"),
        ("A later prolog with a manifest of 500,000 digests", "large manifest, later prolog", 1e8, ""),
        ("The prolog with 200 accounts: growth", "growth with 200 accounts", 10, "%"),
        ("The prolog with 2,000 accounts: growth", "growth with 2,000 accounts", 50, "%"),
        ("krsi check, of 200 accounts", "check of 200 accounts", 1e9, ""),
        ("Memory, first job", "first job, KiB", 20 * 1024, " KiB"),
        ("Memory, further job", "further job, KiB", 256, " KiB"),
    ):
        yield title, results.figures.get(name, math.nan), most, unit
    missed = results.figures.get("actions tried", math.nan) - results.figures.get("actions in event records", 0)
    yield "Detection: actions not denied, or not recorded", missed, 0, ""


def targets(results: Results) -> Targets:
    """Those that the run measured."""
    for kind in (against_apparmor, operations, applications, jobs):
        yield from (target for target in kind(results) if not math.isnan(target[1]))
