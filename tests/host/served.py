# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tests of a real krsi-acctd share: a site on loopback, and runs as a node would record them."""

import contextlib
import grp
import hashlib
import json
import os
import re
import sqlite3
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness.service import Service, job_records, wait_until

READERS = grp.getgrnam("adm")
DETAILS_SEQ, DETAILS_END_SEQ = 2**32, 2**52


def line_of(record):
    """As Jansson writes it."""
    return re.sub(r"(?<=\\u)\w{4}", lambda digits: digits[0].upper(), json.dumps(record, separators=(",", ":")))


def chained(records):
    link = ""
    for record in records:
        link = hashlib.sha256((link + line_of(record)).encode()).hexdigest()
        yield {**record, "chain": link}


def opened(path, rule="files", action="audit", op="read"):
    return {"action": action, "op": op, "rule": rule, "path": path, "count": 1}


class Served(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory(dir=os.environ["CACHE"])
        self.addCleanup(directory.cleanup)
        self.site = Path(directory.name)
        self.site.chmod(0o755)
        self.service = Service(self.site, f"--readers={READERS.gr_name}", "--retention-days=30")
        self.addCleanup(self.service.close)
        for name in "krsi", "log", "log/profiles":
            (self.site / name).mkdir(0o755)
        plugstack = self.site / "plugstack.conf"
        plugstack.write_text(f"{plugstack.read_text().strip()} log_dir={self.site}/log\n")

    def restart(self):
        self.service.kill()
        self.service.start()

    def submit(self, records):
        return self.service.send(self.service.submission(records))

    def ask(self, *words, uid=0, gid=None, program="krsi"):
        who = [f"--reuid={uid}", f"--regid={uid if gid is None else gid}", "--clear-groups"]
        command = ["setpriv", *who, program, *map(str, words)]
        done = subprocess.run(command, env=self.service.environment, capture_output=True, text=True, check=False)
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error")
        return done

    def krsi(self, *words, **who):
        return self.ask(*words, **who).stdout

    def answer(self, *words, **who):
        done = self.ask(*words, "--json", **who)
        self.assertTrue(done.stdout, done.stderr)
        return json.loads(done.stdout)

    def stored(self, *words, **who):
        return [json.loads(line) for line in self.krsi("log", "--json", *words, **who).splitlines()]

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.site / "records.db", timeout=60)) as database, database:
            return database.execute(statement).fetchall()

    def await_sums(self):
        wait_until(lambda: not self.sql("SELECT * FROM unsummed"))

    def profile(self, name, *rules):
        (self.site / f"krsi/{name}.json").write_text(json.dumps({"version": 1, "rules": rules}))

    def log_run(self, job, events=(), details=(), name="study", missing=0, **who):
        """Puts a run under one of the site's profiles in log_dir, with that profile's text."""
        text = self.answer("show", name)
        sha256 = text.pop("sha256")
        del text["name"], text["file"]
        (self.site / f"log/profiles/{sha256}.json").write_text(line_of(text) + "\n")
        start = job_records(job, **who)[0] | {"profiles": [{"name": name, "sha256": sha256, "mode": "enforce"}]}
        common = {key: value for key, value in start.items() if key not in ("profiles", "nodes")}
        events, details = (
            [{**common, "type": "event", "profile": name, **event} for event in some] for some in (events, details)
        )
        rules = [
            {key: event[key] for key in ("action", "op", "profile", "rule", "count")} for event in events + details
        ]
        denied = sum(rule["action"] == "deny" for rule in rules)
        totals = {"denied": denied, "audited": len(rules) - denied, "undetailed": 0, "rules": rules}
        totals |= {"missing": missing} if missing else {}
        journal = [start, *events, {**start, "type": "summary", **totals, "details": len(details)}]
        details = [{**event, "seq": DETAILS_SEQ + seq} for seq, event in enumerate(details, 1)]
        details += [{**start, "type": "details", "seq": DETAILS_END_SEQ, "count": len(details)}] * bool(details)
        records = [*chained({**record, "seq": seq} for seq, record in enumerate(journal, 1)), *chained(details)]
        self.write_log(records)
        return records

    def write_log(self, records):
        first = records[0]
        for name, are_details in ("jsonl", False), (f"more.{first['run']}.jsonl", True):
            path = self.site / f"log/{first['job']}.{first['node']}.{name}"
            path.write_text(
                "".join(line_of(one) + "\n" for one in records if (one["seq"] > DETAILS_SEQ) == are_details)
            )
            os.chown(path, first["uid"], 0)
            path.chmod(0o400)

    def resend(self, *words):
        done = self.ask("resend", *words)
        self.assertEqual(done.returncode, 0, done.stderr)
