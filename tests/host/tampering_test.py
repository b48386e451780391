# SPDX-License-Identifier: GPL-2.0-or-later
"""The chains of hashes: each run's, and the service's."""

import hashlib
import time
import unittest

from harness.service import job_records, wait_until
from served import Served, opened

DAY = 86400


class TamperingTest(Served):
    def setUp(self):
        super().setUp()
        self.profile("study", {"id": "files", "audit": "read", "path": "/data", "detail": "full"})

    def verify(self, *heads):
        (self.site / "syslog").write_text("".join(f"Mar  1 12:00:00 db krsi[7]: {head}\n" for head in heads))
        words = ["--verify", f"--database={self.site}/records.db", *[f"--heads={self.site}/syslog"] * bool(heads)]
        done = self.ask(*words, program="krsi-acctd")
        return done.returncode, done.stdout + done.stderr

    def head(self):
        status, said = self.verify()
        self.assertEqual(status, 0, said)
        return said.splitlines()[-1]

    def expiries(self):
        """The service's own log has these as syslog does."""
        return (self.site / "service.log").read_text().splitlines()

    def assert_found(self, problem, *heads):
        status, said = self.verify(*heads)
        self.assertIn(problem, said)
        self.assertEqual(status, 1)

    def test_a_run_shows_a_changed_removed_or_cut_record(self):
        files = [opened(f"/data/{name}") for name in "abc"]
        whole = self.log_run(1, files, files)
        self.assertEqual(self.answer("log", "--verify", "--local"), dict(records=9, runs=1, unchained=0, problems=[]))

        def problems(records):
            self.write_log(records)
            return [row["problem"] for row in self.answer("log", "--verify", "--local")["problems"]]

        for place, record in enumerate(whole):
            before, after = whole[:place], whole[place + 1 :]
            self.assertTrue(problems(before + after), record)
            self.assertIn("was changed", problems([*before, {**record, "user": "other"}, *after])[0])
            self.assertTrue(not place or problems(before), record)
        self.assertEqual(problems(whole[:1] + whole[3:]), ["records 2 to 3 are missing"])
        self.assertEqual(self.ask("log", "--verify", "--local").returncode, 1)
        self.resend()
        self.assertIn("records 2 to 3 are missing", self.krsi("log", "--verify"))

    def test_the_database_shows_each_kind_of_edit(self):
        edits = {
            "record 5, of job 2, was changed": "UPDATE records SET body = replace(body, 'results', 'x') WHERE id = 5",
            "records 4 to 6 were removed": "DELETE FROM records WHERE job = 2",
            "records 1 to 3 were removed": "DELETE FROM records WHERE job = 1",
            "records 8 to 9 were removed": "DELETE FROM records WHERE id > 7",
            "record 4, of job 2, is not filed": "UPDATE records SET uid = 7 WHERE job = 2",
            "record 5, of job 2, is not filed": "UPDATE records SET cluster = CAST(cluster AS BLOB) WHERE id = 5",
            "note of what retention took was changed": "UPDATE ledger SET pruned = '2020'",
            "record 7, of job 3, is not filed": "DELETE FROM keys WHERE job = 3",
            "record 99, of job 1, was put in": "UPDATE records SET id = 99 WHERE id = 2",
            "reports use for job 2 are not": "UPDATE sums SET counts = '0 0 0 0' WHERE job = 2",
        }
        self.submit([record for job in (1, 2, 3) for record in job_records(job)])
        self.await_sums()
        self.sql(f"VACUUM INTO '{self.site}/good.db'")
        self.service.kill()
        for problem, edit in edits.items():
            for path in self.site.glob("records.db*"):
                path.unlink()
            (self.site / "records.db").write_bytes((self.site / "good.db").read_bytes())
            self.assertIn("9 records, all as they arrived", self.verify()[1])
            self.sql(edit)
            self.assert_found(problem)

    def test_syslog_shows_hashes_that_were_made_anew(self):
        self.submit(job_records(1) + job_records(2))
        head = self.head()
        self.assertEqual(self.verify(head)[0], 0)
        self.service.kill()
        self.sql("DELETE FROM sums")
        self.sql("UPDATE records SET body = replace(body, 'chmod', 'other')")
        chain = bytes(32)
        for number, body in self.sql("SELECT id, body FROM records ORDER BY id"):
            chain = hashlib.sha256(chain + body.encode()).digest()
            self.sql(f"UPDATE records SET chain = x'{chain.hex()}' WHERE id = {number}")
        self.sql(f"UPDATE ledger SET head = x'{chain.hex()}'")
        self.assert_found("are not those that syslog was told of", head)
        head = self.head()

        self.sql("UPDATE ledger SET first = 2, pruned = '2020', anchor = (SELECT chain FROM records WHERE id = 1)")
        self.sql("DELETE FROM records WHERE id = 1")
        self.assert_found("don't say that retention took them", head, self.head())
        head = self.head()

        self.sql("UPDATE ledger SET last = 5, head = (SELECT chain FROM records WHERE id = 5)")
        self.sql("DELETE FROM records WHERE id = 6")
        self.assert_found("they were cut short", head)

    def test_retention_is_not_tampering(self):
        old = self.log_run(1, [opened("/data/a")], at=time.time() - 40 * DAY)
        straddling = self.log_run(2, [opened("/data/a")], at=time.time() - 31 * DAY)
        now = self.log_run(3, [opened("/data/a")])
        ahead = job_records(4, at=time.time() + 9999 * DAY)
        self.submit(ahead + old + straddling[:2] + now + straddling[2:])
        before = self.head()
        self.restart()
        wait_until(lambda: self.stored() == straddling[2:] + now)
        status, said = self.verify(before, *self.expiries(), self.head())
        self.assertEqual(status, 0, said)
        self.assertIn("Retention took the first 8", said)
        self.assertEqual(self.answer("log", "--verify")["problems"], [])
        self.assertEqual(self.answer("report")["pruned"], straddling[0]["time"])
        self.assertEqual(self.sql("SELECT * FROM keys WHERE job = 1"), [])
        self.resend()
        self.assertEqual(self.stored(), straddling[2:] + now)

    def test_retention_says_when_a_record_was_made_to_look_old(self):
        self.submit(job_records(1) + job_records(2))
        before = self.head()
        self.sql("UPDATE records SET time = '2020' WHERE job = 1")
        self.restart()
        wait_until(lambda: len(self.stored()) == 3)
        self.assert_found("had been changed when retention took them", before, *self.expiries())

    def test_resend_fills_what_a_restore_lost(self):
        first = self.log_run(1, [opened("/data/a")], at=time.time() - 3 * DAY)
        second = self.log_run(2, [opened("/data/a")], [opened(f"/data/{number}") for number in range(3000)])
        self.resend("-S", "now-1day")
        self.assertTrue(self.stored() == second)
        self.resend()
        self.resend()
        self.assertTrue(self.stored() == first + second)
        self.assertEqual((self.ask("log", "--verify").returncode, self.verify()[0]), (0, 0))
        self.assertEqual(self.ask("resend", uid=3001).returncode, 2)
        self.service.kill()
        self.assertIn("can't reach the accounting service", self.ask("resend").stderr)


unittest.main()
