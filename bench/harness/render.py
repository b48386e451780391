# SPDX-License-Identifier: GPL-2.0-or-later
"""Results as Markdown tables and as a heat map."""

import math
from html import escape

from .configurations import CONFIGURATIONS
from .results import Results, limits
from .workloads import WORKLOADS

CELL_WIDTH, CELL_HEIGHT, LABEL_WIDTH, HEADING_HEIGHT = 78, 22, 170, 56
DARKEST_AT = 100  # percent


def table(rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(rows[0]) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])


def compared(results: Results) -> list[str]:
    return [row.name for row in CONFIGURATIONS if row.name != row.baseline and row.name in results.samples]


def cost_cell(results: Results, configuration: str, workload: str) -> str:
    if not results.has(configuration, workload):
        return ""
    figure = results.cost if configuration == "none" else results.added
    spread = "" if results.unit == "instructions" else f" ±{results.interval(configuration, workload):,.0f}"
    return f"{round(figure(configuration, workload)):{',' if configuration == 'none' else '+,'}}{spread}"


def amount(value: float, unit: str) -> str:
    return f"{value:.2f}%" if unit == "%" else f"{value:,.0f}{unit}"


def markdown(results: Results) -> str:
    names = ["none", *compared(results)]
    costs = [[row.title, *(cost_cell(results, name, row.name) for name in names)] for row in WORKLOADS]
    targets = [
        [name, amount(figure, unit), amount(most, unit), "met" if figure <= most else "**missed**"]
        for name, figure, most, unit in limits(results)
        if not math.isnan(figure + most)
    ]
    kinds = ("run", "manifest", "closed", "actions")
    others = [[name, f"{value:,.0f}"] for kind in kinds for name, value in results.figures.items() if kind in name]
    parts = [f"Measured in {results.unit}, on {results.machine}."]
    if results.unit == "instructions":
        parts += ["### Targets", table([["Case", "Measured", "At most", ""], *targets])]
    parts += ["### What each configuration adds", table([["Workload", *names], *(r for r in costs if any(r[1:]))])]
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
    names = compared(results)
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
