# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs every workload under every configuration, and writes the results."""

import argparse
import contextlib
import functools
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from .configurations import AS_USER, CONFIGURATIONS, ON_EVERY_KERNEL, Configuration
from .experiments import EXPERIMENTS
from .node import Node, NodeError, Samples, progress
from .render import heat_map, markdown
from .results import Results
from .workloads import WORKLOADS, Workload

DOCS = Path(__file__).parents[2] / "docs"
KERNELS = ("stable", "oldest", "newest")


def launched(launcher: str, script: str) -> str:
    """SCHED_BATCH keeps a client and its server from preempting each other, which would vary from run to run."""
    return f"cd /tmp/bench; chrt --batch 0 {launcher} bash --norc -ec {shlex.quote(script)}"


def measure(node: Node, configuration: Configuration, workloads: list[Workload]) -> Samples:
    denies = configuration.denies
    if denies and not node.succeeds(launched(AS_USER, denies)):
        raise NodeError(f"{configuration.name}: '{denies}' fails even with nothing loaded, so it proves nothing")
    node.run(configuration.setup)
    try:
        node.run(configuration.proof)
        proof = f"if {{ {denies}; }} &>/dev/null; then echo it is not enforcing; exit 1; fi" if denies else "true"
        scripts = [row.script for row in workloads if row.name in (configuration.workloads or [row.name])]
        return node.samples(launched(configuration.launcher, "\n".join([proof, *scripts])))
    finally:
        node.run(configuration.teardown)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--here", metavar="USER", help="time this node, as root, with the workloads run as USER")
    parser.add_argument("--short", action="store_true", help="a few configurations, to keep the harness working")
    parser.add_argument("--only", metavar="REGEX", default="", help="the configurations and experiments to run")
    parser.add_argument("--no-applications", action="store_true", help="only the lmbench-style workloads")
    parser.add_argument("--kernel", choices=KERNELS, action="append", help="default: all three")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="default: build/bench")
    parser.add_argument("--resume", action="store_true", help="finish the run in --output; keep the build as it was")
    parser.add_argument("--publish", action="store_true", help="put the results into docs/performance.md")
    options = parser.parse_args()
    if options.publish and (options.here or options.short or options.only or options.no_applications or options.kernel):
        parser.error("--publish takes the whole run, in guests")
    if options.resume and not (options.output / "results.json").exists():
        parser.error(f"there is no run to resume in {options.output}")
    return options


@contextlib.contextmanager
def attempt(name: str, results: Results) -> Iterator[None]:
    """One failure shouldn't cost the rest of a long run."""
    progress(name)
    try:
        yield
    except (NodeError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        results.failures.append(name)


def is_wanted(row: Configuration, options: argparse.Namespace) -> bool:
    if options.short:
        return row.in_short_run
    return any(row.name in (each.name, each.baseline) for each in CONFIGURATIONS if re.search(options.only, each.name))


def run_on(node: Node, options: argparse.Namespace, results: Results, save: Callable[[], None]) -> None:
    is_other_kernel = node.guest in KERNELS[1:]
    node.boot("")
    results.machine = node.run('. /etc/os-release; echo "$PRETTY_NAME, Linux $(uname -rm)"').strip()
    workloads = [row for row in WORKLOADS if not (row.is_application and (options.short or options.no_applications))]
    if is_other_kernel:
        workloads = [row for row in workloads if row.name in ON_EVERY_KERNEL]
    elif node.guest != "stable":
        workloads = [
            row for row in workloads if not (options.short and row.needs != "true") and node.succeeds(row.needs)
        ]
    for experiment in EXPERIMENTS:
        name = experiment.__name__
        if node.guest == "stable" and re.search(options.only, name) and name not in results.experiments:
            # The configurations get a new boot, since MPI would use the addresses that the test cluster leaves.
            node.booted_with = None
            with attempt(name, results):
                results.figures |= experiment(node)
                results.experiments.append(name)
                save()
    for row in CONFIGURATIONS:
        if row.name in results.samples or not is_wanted(row, options) or (is_other_kernel and not row.on_every_kernel):
            continue
        if not node.guest and (row.guest_only or not node.succeeds(row.needs)):
            progress(f"{row.name}: not available on this node")
            continue
        with attempt(row.name, results):
            node.boot(row.boot)
            results.samples[row.name] = measure(node, row, workloads)
            save()


def run(options: argparse.Namespace) -> Results:
    guests = ["plain"] if options.short else options.kernel or KERNELS
    first, *others = [Node(options.here, None)] if options.here else [Node("ada", guest) for guest in guests]
    path = options.output / "results.json"
    scope = f"here={options.here}, guests={'+'.join(guests)}, applications={not options.no_applications}"
    results = Results.resumed(path) if options.resume else Results(first.unit, scope)
    if results.scope != scope:
        sys.exit(f"{path} is of a run with {results.scope}; resume it with the options that it had")
    save = functools.partial(results.save, path)
    run_on(first, options, results, save)
    results.other_kernels += [Results(node.unit) for node in others[len(results.other_kernels) :]]
    for node, other in zip(others, results.other_kernels, strict=False):
        with attempt(f"the {node.guest} kernel", results):
            run_on(node, options, other, save)
            results.failures += [f"{name} on {other.linux}" for name in other.failures]
    save()
    results.other_kernels = [other for other in results.other_kernels if other.machine]
    return results


def main() -> None:
    options = parse_options()
    options.output.mkdir(parents=True, exist_ok=True)
    results = run(options)
    (options.output / "heat-map.svg").write_text(heat_map(results))
    print(markdown(results))
    progress(f"wrote results.json and heat-map.svg in {options.output}")
    if results.failures:
        sys.exit(f"these failed, for the reasons above: {', '.join(results.failures)}")
    if options.publish:
        page = DOCS / "performance.md"
        before, _, after = re.split(r"<!-- (?:begin|end) results -->\n", page.read_text())
        page.write_text(f"{before}<!-- begin results -->\n{markdown(results)}<!-- end results -->\n{after}")
        (DOCS / "heat-map.svg").write_text(heat_map(results))


main()
