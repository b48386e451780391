# SPDX-License-Identifier: GPL-2.0-or-later
"""Adds a number from each of two of srun's tasks."""

import os

import torch
from torch import distributed

rank = int(os.environ["SLURM_PROCID"])
distributed.init_process_group("gloo", init_method="tcp://n1:29500", rank=rank, world_size=2)
total = torch.tensor(rank + 1)
distributed.all_reduce(total)
print("the ranks gave", int(total))
distributed.destroy_process_group()
