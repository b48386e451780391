# SPDX-License-Identifier: GPL-2.0-or-later
"""What a run measured."""

import json
import math
import re
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .configurations import CONFIGURATIONS
from .node import Samples


@dataclass
class Results:
    unit: str
    scope: str = ""  # the options that decide which guests and workloads a configuration's samples are of
    machine: str = ""
    samples: dict[str, Samples] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    experiments: list[str] = field(default_factory=list)  # those that gave the figures
    failures: list[str] = field(default_factory=list)
    other_kernels: list["Results"] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"version": 1, **asdict(self)}) + "\n")

    @classmethod
    def resumed(cls, path: Path) -> "Results":
        """What failed is forgotten, so that it is tried again."""
        saved = json.loads(path.read_text())
        del saved["version"]
        others = [cls(**other | {"failures": []}) for other in saved["other_kernels"]]
        return cls(**saved | {"failures": [], "other_kernels": others})

    @property
    def kernel(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"Linux (\d+)[.](\d+)", self.machine)[-1]))

    @property
    def linux(self) -> str:
        return "Linux {}.{}".format(*self.kernel)

    @property
    def every_kernel(self) -> list["Results"]:
        return sorted([self, *self.other_kernels], key=lambda results: results.kernel)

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
