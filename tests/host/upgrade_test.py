# SPDX-License-Identifier: GPL-2.0-or-later
"""The first release's database, service and client, beside today's."""

import contextlib
import json
import os
import sqlite3
import subprocess
import time
import unittest
from pathlib import Path

from harness.service import job_records, wait_until
from served import Served, line_of, opened

RELEASED = os.environ.get("KRSI_RELEASED")  # where that release is installed
COLUMNS = "job", "run", "seq", "cluster", "uid", "type", "time", "alias"


class UpgradeTest(Served):
    def remove_database(self):
        self.service.kill()
        for path in self.site.glob("records.db*"):
            path.unlink()

    def assert_verifies(self, count):
        said = self.krsi("--verify", f"--database={self.site}/records.db", program="krsi-acctd")
        self.assertIn(f"{count} records, all as they arrived", said)

    def test_the_migration_survives_kills(self):
        records = [record for job in range(100, 4100) for record in job_records(job)]
        self.remove_database()
        with contextlib.closing(sqlite3.connect(self.site / "records.db")) as database, database:
            database.executescript(Path(__file__).with_name("formats").joinpath("1/database.sql").read_text())
            sample = [json.loads(body) for (body,) in database.execute("SELECT body FROM records")]
            rows = [(*map(record.get, COLUMNS), line_of(record)) for record in records]
            database.executemany(f"INSERT INTO records ({', '.join(COLUMNS)}, body) VALUES (?,?,?,?,?,?,?,?,?)", rows)
        self.service.options = ("--retention-days=0",)
        command = ["krsi-acctd", "--listen=127.0.0.1", f"--database={self.site}/records.db", *self.service.options]
        # Each lives a little longer than the last, so the kills fall all along it.
        states, life = set(), 0.005
        while "done" not in states:
            with subprocess.Popen(command, env=self.service.environment, stderr=subprocess.DEVNULL) as service:
                time.sleep(life := life * 1.2)
                states |= {"done"} if self.service.is_listening() else set()
                service.kill()
            if self.sql("SELECT * FROM sqlite_master WHERE name = 'old_records'"):
                states |= set(self.sql("SELECT count(*) FROM old_records"))
        self.assertGreater(len(states), 2)
        self.service.start()
        self.assertTrue(self.stored() == sample + records)
        self.assert_verifies(len(sample + records))
        self.assertEqual(self.answer("report")["totals"]["denied"], 4003)

    def use_released_service(self):
        self.remove_database()
        path = self.service.environment["PATH"]
        self.service.environment["PATH"] = f"{RELEASED}/sbin:{path}"
        self.service.start()
        self.service.environment["PATH"] = path

    def log_a_study(self):
        self.profile("study", {"id": "files", "audit": "read", "path": "/data", "detail": "full"})
        records = self.log_run(1, [opened("/data/a", action="deny")], [opened("/data/b"), opened("/data/c")])
        self.resend()
        for path in *self.site.glob("log/**/*.json*"), self.site / "krsi/study.json":
            path.unlink()
        return records

    def assert_study_is_whole(self, records):
        self.assertEqual(self.stored(), records)
        self.assertEqual(self.stored("--path", "/data/b"), records[3:4])
        self.assertEqual(self.answer("log", "--verify")["problems"], [])
        self.assertEqual(self.answer("report")["totals"]["audited"], 2)

    @unittest.skipUnless(RELEASED, "it builds the first release: run scripts/test --all")
    def test_new_nodes_and_clients_lose_nothing_against_the_old_service(self):
        self.use_released_service()
        records = self.log_a_study()
        self.assertEqual(self.sql("PRAGMA user_version"), [(1,)])
        self.assert_study_is_whole(records)
        self.restart()
        self.assert_study_is_whole(records)
        self.assertIn("files", self.krsi("show", "--job", 1))
        self.assert_verifies(len(records))

    @unittest.skipUnless(RELEASED, "it builds the first release: run scripts/test --all")
    def test_old_nodes_and_clients_work_with_the_new_service(self):
        spool, old = Path(RELEASED, "var/spool/krsi"), {"program": f"{RELEASED}/bin/krsi"}
        spool.mkdir(0o700, parents=True, exist_ok=True)
        (spool / ".service").write_text(json.dumps({"v": 1, "address": f"127.0.0.1:{self.service.port}"}))
        log = Path(__file__).with_name("formats").joinpath("1/7.n1.jsonl").read_text()
        (spool / f"7.run.{len(log)}").write_text(log)
        self.service.options = ("--retention-days=0",)
        self.restart()
        self.assertEqual(self.ask(program=f"{RELEASED}/libexec/krsi/krsi-send").returncode, 0)
        wait_until(lambda: self.krsi("log", "--json", **old) == log)
        self.log_a_study()
        self.await_sums()
        self.assertEqual(self.stored(**old), self.stored())
        self.assertEqual(self.answer("report", **old)["totals"], self.answer("report")["totals"])
        self.assertEqual([self.answer("why", job, **old)["denied"] for job in (1, 7)], [1, 3])


unittest.main()
