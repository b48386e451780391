# SPDX-License-Identifier: GPL-2.0-or-later
"""Squares numbers in two worker processes: its own, or those of the scheduler that is named."""

import sys

from distributed import Client

if __name__ == "__main__":
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "death_timeout": 600}
    with Client(*sys.argv[1:], timeout=600, **({} if sys.argv[1:] else local)) as client:
        client.wait_for_workers(2)
        print("the workers gave", sum(client.gather(client.map(pow, range(10), [2] * 10))))
