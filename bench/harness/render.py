# SPDX-License-Identifier: GPL-2.0-or-later
"""Results as Markdown tables and as a heat map."""

import math
from html import escape

from .configurations import CONFIGURATIONS, EVERYDAY, IN_CONTAINER, Configuration
from .results import Results
from .targets import targets
from .workloads import WORKLOADS, Workload

CELL_WIDTH, CELL_HEIGHT, LABEL_WIDTH, HEADING_HEIGHT = 78, 22, 190, 56
DARKEST_AT = 100  # percent


def table(rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(rows[0]) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])


def cost_cell(results: Results, configuration: Configuration, workload: Workload) -> str:
    names = configuration.name, workload.name
    if not results.has(*names) or not results.has(configuration.baseline, workload.name):
        return ""
    is_baseline = configuration.name == configuration.baseline
    spread = 0 if results.unit == "instructions" else results.interval(*names)
    if workload.is_application and not is_baseline:
        return f"{results.percent(*names):+.2f}%" + (
            f" ±{100 * spread / results.baseline(*names):.2f}" if spread else ""
        )
    figure = f"{results.cost(*names):,.0f}" if is_baseline else f"{round(results.added(*names)):+,}"
    return figure + (f" ±{spread:,.0f}" if spread else "")


def costs(results: Results, title: str, columns: list[Configuration], workloads: list[Workload]) -> list[str]:
    """A heading and a table of what was measured, after the first column's baseline; or nothing."""
    columns = [row for row in columns if row.name != row.baseline]
    columns = [row for row in columns if any(results.has(row.name, workload.name) for workload in workloads)]
    workloads = [workload for workload in workloads if any(results.has(row.name, workload.name) for row in columns)]
    if not columns:
        return []
    columns.insert(0, next(row for row in CONFIGURATIONS if row.name == columns[0].baseline))
    rows = [[workload.title, *(cost_cell(results, row, workload) for row in columns)] for workload in workloads]
    return [f"### {title}", table([["Workload", *(row.name for row in columns)], *rows])]


def amount(value: float, unit: str) -> str:
    return f"{value:.{2 if abs(value) < 10 else 1}f}%" if unit == "%" else f"{value:,.0f}{unit}"


def markdown(results: Results) -> str:
    verdicts = [
        [name, amount(figure, unit), amount(most, unit), "met" if figure <= most else "**missed**"]
        for name, figure, most, unit in targets(results)
    ]
    kinds = ("waits", "run", "manifest, first", "manifest, KiB", "later job, KiB", "closed", "actions")
    others = [[name, f"{value:,.0f}"] for kind in kinds for name, value in results.figures.items() if kind in name]
    operations = [row for row in WORKLOADS if not row.is_application]
    parts = [f"Measured in {results.unit}, on {results.machine}."]
    if results.unit == "instructions" and verdicts:
        parts += ["### Targets", table([["Case", "Measured", "At most", ""], *verdicts])]
    parts += costs(results, "Applications", CONFIGURATIONS, [row for row in WORKLOADS if row.is_application])
    for title in dict.fromkeys(row.table for row in CONFIGURATIONS):
        parts += costs(results, title, [row for row in CONFIGURATIONS if row.table == title], operations)
    for other in results.other_kernels:
        inside = [row for row in CONFIGURATIONS if row.table == IN_CONTAINER]
        parts += costs(other, f"On {other.machine}", [row for row in CONFIGURATIONS if row not in inside], operations)
        parts += costs(other, f"{IN_CONTAINER}, on {other.linux}", inside, operations)
    if others:
        parts += ["### Other figures", table([["Figure", "Measured"], *others])]
    return "\n\n".join(parts) + "\n"


def text(x: float, y: float, words: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


def heat_cell(x: int, y: int, percent: float) -> str:
    heat = min(1, math.log1p(abs(percent)) / math.log1p(DARKEST_AT))
    fill = f"hsl({18 if percent > 0 else 210},80%,{98 - 55 * heat:.0f}%)"
    ink = f'text-anchor="middle" fill="{"white" if heat > 0.75 else "black"}"'
    box = f'<rect x="{x}" y="{y}" width="{CELL_WIDTH - 2}" height="{CELL_HEIGHT - 2}" fill="{fill}"/>'
    return box + text(x + CELL_WIDTH / 2, y + 15, f"{1 + percent / 100:.3f}", ink)


def heat_map(results: Results) -> str:
    shown = [row for row in CONFIGURATIONS if row.table == EVERYDAY and row.name != row.baseline]
    names = [row.name for row in shown if row.name in results.samples]
    rows = [row for row in WORKLOADS if results.has("none", row.name)]
    width, height = LABEL_WIDTH + CELL_WIDTH * max(len(names), 6), HEADING_HEIGHT + CELL_HEIGHT * len(rows)
    title = f"Cost relative to the baseline, in {results.unit}. Deep blue: the operation was denied, and ended early."
    parts = ['<rect width="100%" height="100%" fill="white"/>', text(4, 18, title, 'font-weight="bold"')]
    parts += [text(LABEL_WIDTH + (i + 0.5) * CELL_WIDTH, HEADING_HEIGHT - 8, name) for i, name in enumerate(names)]
    for j, row in enumerate(rows):
        y = HEADING_HEIGHT + j * CELL_HEIGHT
        parts.append(text(LABEL_WIDTH - 8, y + 15, row.title, 'text-anchor="end"'))
        parts += [
            heat_cell(LABEL_WIDTH + i * CELL_WIDTH, y, results.percent(name, row.name))
            for i, name in enumerate(names)
            if results.has(name, row.name)
        ]
    frame = f'xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    return f'<svg {frame} font-family="sans-serif" font-size="12">\n' + "\n".join(parts) + "\n</svg>\n"
