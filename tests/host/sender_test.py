# SPDX-License-Identifier: GPL-2.0-or-later
"""krsi-send, emptying the host build's spool into a real krsi-acctd on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness.service import Service, job_records

PREFIX = Path(shutil.which("krsi")).parents[1]
SPOOL = PREFIX / "var/spool/krsi"


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


class SenderTest(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory(dir=os.environ["CACHE"])
        self.addCleanup(directory.cleanup)
        Path(directory.name).chmod(0o755)
        self.service = Service(Path(directory.name))
        self.addCleanup(self.service.close)
        shutil.rmtree(SPOOL, ignore_errors=True)
        SPOOL.mkdir(0o700, parents=True)
        self.addCleanup(shutil.rmtree, SPOOL)
        (SPOOL / ".service").write_text(json.dumps({"v": 1, "address": f"127.0.0.1:{self.service.port}"}))

    def spool(self, job, text, size=None):
        (SPOOL / f"{job}.run.{size or len(text)}").write_bytes(text)

    def send(self):
        """Returns its peak memory in KiB. The sanitizer would otherwise keep what is freed."""
        environment = {**self.service.environment, "ASAN_OPTIONS": "quarantine_size_mb=0:malloc_context_size=0"}
        command = ["time", "-f%M", "timeout", "300", PREFIX / "libexec/krsi/krsi-send"]
        self.said = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
        return int(self.said.split()[-1])

    def totals(self):
        return json.loads(subprocess.check_output(["krsi", "report", "--json"], env=self.service.environment))["totals"]

    def test_damage_is_set_aside_and_the_rest_goes(self):
        (SPOOL / "lost+found").mkdir()
        (SPOOL / "0.folder").mkdir()
        os.mkfifo(SPOOL / "0.fifo")
        self.spool(1, lines(job_records(1)))
        self.spool(2, b"\0" * 5000 + lines(job_records(2)))
        self.spool(3, lines([{"type": "event"}, *job_records(3)]))
        self.spool(4, b"x" * 5_000_000 + b"\n" + lines(job_records(4)))
        self.spool(5, lines(job_records(5)), size=99999)
        self.spool(6, b"")
        self.send()
        self.assertEqual((self.totals()["jobs"], self.totals()["denied"]), (5, 5))
        self.assertEqual([path.name for path in SPOOL.glob("[!.]*")], ["lost+found"])
        self.assertEqual(sorted(path.name[0] for path in (SPOOL / ".damaged").iterdir()), list("0023456"))
        self.assertEqual(self.said.count("is damaged"), 7)

    def test_its_memory_does_not_grow_with_the_backlog(self):
        def flood(job):
            start, event, summary = job_records(job)
            events = [{**event, "path": f"/{number}" * 300} for number in range(200)]
            self.spool(job, lines({**each, "seq": seq} for seq, each in enumerate([start, *events, summary], 1)))

        flood(1)
        for_one = self.send()
        for job in range(2, 102):
            flood(job)
        self.assertLess(self.send(), for_one + 8192)
        self.assertEqual((self.totals()["jobs"], self.totals()["incomplete"]), (101, 0))


unittest.main()
