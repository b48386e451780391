# SPDX-License-Identifier: GPL-2.0-or-later
"""krsi-acctd with a real munged of its own, on loopback."""

import contextlib
import itertools
import json
import os
import re
import sqlite3
import struct
import subprocess
import threading
import unittest
from pathlib import Path

from harness.service import frame, job_records, wait_until
from served import READERS, Served


class ServiceTest(Served):
    def submit_more_than_sockets_hold(self):
        records = [{**record, "padding": "x" * 20000} for job in range(1, 400) for record in job_records(job)]
        for first in range(0, len(records), 20):
            self.submit(records[first : first + 20])
        return records

    def test_records_come_back_whole_and_are_never_doubled(self):
        records = list(map(json.loads, subprocess.check_output(Path(__file__).with_name("records.py")).splitlines()))
        self.service.kill()
        self.service.options = ("--retention-days=0",)
        self.service.start()
        self.assertEqual([self.submit(part) for part in (records[:2], records, records)], ["stored"] * 3)
        self.assertEqual(self.stored(), records)
        self.assertEqual(self.stored("-A", records[0]["account"]), records[:3])
        self.assertEqual({record["job"] for record in self.stored("7_3")}, {3})

    def test_only_the_newest_progress_is_kept_and_a_summary_ends_it(self):
        start, _, summary = job_records(1, denials=9)

        def progress(count):
            return {
                **summary,
                "type": "progress",
                "seq": 2**53 - 1,
                "denied": count,
                "time": f"{start['time'][:-2]}{count}Z",
            }

        def answer():
            why = json.loads(self.krsi("why", "1", "--json"))
            return why["denied"], why["nodes_live"]

        for count, wanted in (2, 2), (4, 4), (3, 4):
            self.submit([start, progress(count)])
            self.assertEqual(answer(), (wanted, 1))
        self.assertEqual(self.stored(), [start])
        self.submit([summary])
        self.submit([progress(5)])
        self.assertEqual(answer(), (9, 0))

    def test_users_read_only_their_own_jobs(self):
        self.submit(job_records(1, uid=3001) + job_records(2, uid=3002))
        for words in ([], ["1", "2"], ["-A", "lab"]):
            self.assertEqual({record["job"] for record in self.stored(*words, uid=3001)}, {1})
        self.assertEqual(self.stored("-u", "3002", uid=3001), [])
        self.assertEqual(self.krsi("why", "2", uid=3001) + self.krsi("suggest", "2", uid=3001), "")
        self.assertEqual({record["job"] for record in self.stored(uid=3003, gid=READERS.gr_gid)}, {1, 2})
        self.assertEqual({path.stat().st_mode & 0o77 for path in self.site.glob("records.db*")}, {0})

    def test_only_root_submits(self):
        payload = "".join(json.dumps(line) + "\n" for line in [{"kind": "submit", "nonce": 1}, *job_records(1)])
        command = ["munge", f"--socket={self.service.munge_socket}"]
        credential = subprocess.check_output(command, input=payload.encode(), user=3001)
        self.assertNotEqual(self.service.send(frame(credential)), "stored")
        self.assertEqual(self.stored(), [])
        self.assertIn("uid 3001 may not submit", (self.site / "service.log").read_text())

    def test_forged_replayed_truncated_and_oversized_messages_are_refused(self):
        first, other = self.service.submission(job_records(1)), self.service.submission(job_records(2))
        self.assertEqual(self.service.send(first), "stored")
        refused = {
            "replayed": first,
            "Invalid credential": other[:200] + (b"B" if other[200:201] == b"A" else b"A") + other[201:],
            "cut short": other[:-5],
            "outside the limit": b"KRS\1" + struct.pack(">I", 2**20 + 1) + b"x" * 100,
            "speaks protocol 2": frame(other[8:], version=2),
            "not krsi's protocol": b"GET / HTTP/1.0\r\n\r\n",
            "not encrypted": self.service.submission(job_records(3), encrypted=False),
            "malformed": frame(self.service.seal(b"not JSON\n")),
        }
        for reason, message in refused.items():
            self.assertEqual(self.service.send(message), "dropped")
            self.assertIn(reason.lower(), (self.site / "service.log").read_text().lower())
        self.assertEqual(self.submit([*job_records(4), {"type": "event"}]), "record 4 is malformed")
        self.assertEqual({record["job"] for record in self.stored()}, {1})

    def test_slow_clients_hold_nobody_up(self):
        self.submit([record for job in range(1, 300) for record in job_records(job)])
        with contextlib.ExitStack() as stack:
            for _ in range(200):
                stack.enter_context(self.service.connect()).sendall(b"KRS\1\0\1\0\0slow")
            never_read = stack.enter_context(self.service.connect())
            never_read.sendall(frame(self.service.seal(b'{"kind": "query", "nonce": 1}\n')))
            self.assertEqual(self.submit(job_records(300)), "stored")
            self.assertEqual(len(self.stored("300")), 3)
            self.assertNotIn("too slow", (self.site / "service.log").read_text())

    def test_a_users_fifth_query_is_refused_and_the_metrics_say_so(self):
        def metrics():
            return self.answer("metrics", "--service", uid=3002)

        self.submit_more_than_sockets_hold()
        names = "krsi_service_queries", "krsi_service_query_capacity", "krsi_service_refused_queries_total"
        self.assertEqual(metrics(), dict(zip(names, (0, 32, 0), strict=True)))
        with contextlib.ExitStack() as stack:
            for _ in range(4):
                never_read = stack.enter_context(self.service.connect())
                never_read.sendall(frame(self.service.seal(b'{"kind": "query", "nonce": 1}\n')))
            wait_until(lambda: metrics()["krsi_service_queries"] == 4)
            self.assertIn("busy with your other queries", self.ask("log", "1").stderr)
            self.assertEqual(len(self.stored("1", uid=3003, gid=READERS.gr_gid)), 3)
            self.assertGreater(metrics()["krsi_service_refused_queries_total"], 0)
        wait_until(lambda: metrics()["krsi_service_queries"] == 0)

    def test_the_services_metrics_need_a_service(self):
        self.service.kill()
        self.assertRegex(self.ask("metrics", "--service").stderr, "the accounting service at 127.0.0.1")
        (self.site / "plugstack.conf").write_text("required spank_krsi.so\n")
        done = self.ask("metrics", "--service")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("--service needs accounting=", done.stderr)

    def test_killing_the_service_mid_write_loses_and_doubles_nothing(self):
        acknowledged = []

        def node(number):
            for job in range(1, 61):
                wait_until(lambda job=job: self.submit(job_records(job, number, 4)) == "stored")
                acknowledged.append(job)

        nodes = [threading.Thread(target=node, args=[number]) for number in range(4)]
        for thread in nodes:
            thread.start()
        for threshold in range(10, 200, 30):
            wait_until(lambda threshold=threshold: len(acknowledged) >= threshold)
            self.restart()
        for thread in nodes:
            thread.join()
        totals = json.loads(self.krsi("report", "--json"))["totals"]
        self.assertEqual((totals["jobs"], totals["incomplete"], totals["denied"]), (60, 0, 240))
        self.assertEqual(len(self.stored()), 720)

    def test_an_answer_that_breaks_off_while_its_reader_pauses_is_whole(self):
        records = self.submit_more_than_sockets_hold()
        command = ["krsi", "log", "--json"]
        with subprocess.Popen(command, env=self.service.environment, stdout=subprocess.PIPE) as pager:
            lines = [pager.stdout.readline()]
            if os.environ.get("KRSI_ALL"):
                wait_until(lambda: len(os.listdir(f"/proc/{self.service.process.pid}/task")) == 2, seconds=120)
            else:
                self.restart()
            lines += pager.stdout
        self.assertEqual(pager.returncode, 0)
        self.assertTrue(list(map(json.loads, lines)) == records)

    def test_the_documented_backup_ends_on_a_busy_database_and_restores(self):
        page = Path(__file__).parents[2].joinpath("docs/accounting.md").read_text()
        blocks = [block.split("```")[0] for block in page.split("```sh\n")[1:] if "accounting.db" in block]
        database, copy = self.site / "records.db", self.site / "copy.db"
        backup, restore = (
            block.replace("/var/lib/krsi/accounting.db", str(database)).replace("/backup/krsi.db", str(copy))
            for block in blocks
        )
        self.submit([record for job in range(1, 300) for record in job_records(job)])
        self.sql("CREATE TABLE ballast AS SELECT zeroblob(100000000)")  # so that no copy fits between two writes
        with subprocess.Popen(["sh", "-ec", backup]) as process:
            for job in itertools.takewhile(lambda _: process.poll() is None, range(300, 5000)):
                self.submit(job_records(job))
            self.assertIsNotNone(process.poll(), "it did not end while the service was writing")
        self.assertEqual((process.returncode, copy.stat().st_mode & 0o77), (0, 0))
        self.submit(job_records(100000))
        self.service.kill()
        subprocess.run(["sh", "-ec", re.sub("(?m)^systemctl.*", "", restore)], check=True)
        self.service.start()
        jobs = sorted({record["job"] for record in self.stored()})
        self.assertEqual(jobs, list(range(1, max(300, len(jobs) + 1))))

    def test_old_records_expire(self):
        self.submit([{**record, "time": "2020-01-01T00:00:00.000Z"} for record in job_records(1)] + job_records(2))
        self.restart()
        wait_until(lambda: {record["job"] for record in self.stored()} == {2})

    def test_a_newer_database_is_left_alone(self):
        self.service.kill()
        with contextlib.closing(sqlite3.connect(self.site / "records.db")) as database:
            database.execute("PRAGMA user_version = 99")
        done = subprocess.run(self.service.process.args, env=self.service.environment, capture_output=True, check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"has schema 99", done.stderr)


unittest.main()
