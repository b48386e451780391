# SPDX-License-Identifier: GPL-2.0-or-later
"""Squares numbers in worker processes."""

from distributed import Client

if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, timeout=600, death_timeout=600) as client:
        print("the workers gave", sum(client.gather(client.map(pow, range(10), [2] * 10))))
