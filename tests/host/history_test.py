# SPDX-License-Identifier: GPL-2.0-or-later
"""Questions about past jobs: show --job, --path, replay and evidence, from the service and from log_dir."""

import csv
import html.parser
import json
import os
import random
import subprocess
import time
import unittest

from harness.service import job_records
from served import Served, opened

FILES = {"id": "files", "audit": "read", "path": "/data", "detail": "full"}
NO_RAW = {"id": "no-raw", "deny": "read", "path": "/data/raw"}
HOSTILE = [
    "/data/<script>document.title='owned'</script>",
    "/data/</td></table><img src=x onerror=\"document.title='owned'\">",
    '/data/",=1+1,"\n=cmd',
    "/data/\x1b[2J\u202e&amp;",
]
SOURCES = [], ["--local"]


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.texts = set(), set(), []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links |= {value for name, value in attrs if name in ("href", "src")}

    def handle_data(self, data):
        self.texts.append(data)


class HistoryTest(Served):
    def setUp(self):
        super().setUp()
        self.profile("study", FILES)

    def test_a_job_keeps_its_rules_when_the_profile_is_edited_or_deleted(self):
        before = self.answer("show", "study")
        del before["file"]
        self.log_run(1)
        self.profile("study", NO_RAW)
        self.log_run(2)
        self.resend()
        (self.site / "krsi/study.json").unlink()
        for source in reversed(SOURCES):
            self.assertEqual(self.answer("show", "--job", 1, *source)["profiles"], {before["sha256"]: before})
            self.assertEqual(self.answer("show", "--hash", before["sha256"][:12], *source), before)
            self.assertIn("no-raw", self.krsi("show", "--job", 2, *source))
            for path in self.site.glob("log/profiles/*"):
                path.unlink()
        self.assertIn("was not kept", self.ask("show", "--job", 1, "--local").stderr)
        self.sql("UPDATE profiles SET text = replace(text, '/data', '/else')")
        self.assertIn("has been changed where it is kept", self.ask("show", "--job", 1).stderr)

    def test_path_says_who_opened_a_file(self):
        deep = "/data" + "/d" * 20
        self.log_run(1, [opened("/data/a/x"), opened("/data/ab")], [opened("/data/a/y"), opened(f"{deep}/1")])
        self.log_run(2, [opened("/data/a/x", op="write"), opened(f"{deep}/2")], uid=3002)
        self.resend()
        for source in SOURCES:
            for path, wanted in {
                "/data/a/x": [(1, "/data/a/x"), (2, "/data/a/x")],
                "/data//b/../a/": [(1, "/data/a/x"), (1, "/data/a/y"), (2, "/data/a/x")],
                f"{deep}/2": [(2, f"{deep}/2")],
                "/dat": [],
            }.items():
                self.assertEqual([(e["job"], e["path"]) for e in self.stored("--path", path, *source)], wanted)
            rows = self.answer("report", "--path", "/data/a", *source)["accesses"]
            self.assertEqual(
                [(row["user"], row["op"], row["files"]) for row in rows],
                [("user3001", "read", 2), ("user3002", "write", 1)],
            )

    def test_path_says_when_names_are_missing(self):
        self.log_run(1, [opened("/data/a")])
        self.log_run(2, [opened("/data/a")], missing=5, uid=3002)
        self.resend()
        for source in SOURCES:
            for command in "log", "report":
                self.assertIn("job 2 lack some names", self.ask(command, "--path", "/data/b", *source).stderr)
                self.assertNotIn("lack", self.ask(command, "--path", "/data/b", *source, uid=3001).stderr)

    def test_a_report_from_the_sums_is_that_from_the_records(self):
        lot = random.Random(1)
        for job in range(1, 200):
            nodes, at = lot.choice([1, 1, 3]), time.time() - lot.randrange(10) * 86400
            who = {"uid": lot.choice([3001, 3002]), "at": at}
            for node in range(nodes - (lot.random() < 0.1)):
                records = job_records(job, node, nodes, denials=lot.randrange(3), **who)
                self.write_log(records[: -1 if lot.random() < 0.05 else None])
        self.resend()
        self.await_sums()
        self.assertGreater(len(self.sql("SELECT * FROM sums")), 100)
        for words, uid in ([], 0), (["-S", "now-5days", "-E", "now-2days"], 0), (["-u", "user3002"], 0), ([], 3001):
            served, local = (self.answer("report", *words, *source, uid=uid) for source in SOURCES)
            for key in "totals", "user", "account", "profile", "rule", "gaps":
                self.assertEqual(served[key], local[key])
            self.assertGreater(served["totals"]["incomplete"], 0)

    def test_replay_says_what_would_differ_and_what_it_cannot_know(self):
        self.log_run(1, [opened("/data/raw/a"), opened("/data/b")])
        self.log_run(2, [opened("/data/b")], [opened("/data/c")])
        self.log_run(3, [], [opened("/data/raw/z")])
        self.resend()

        def replay(*rules):
            self.profile("study", *rules)
            served, local = (self.answer("replay", "study", *source) for source in SOURCES)
            self.assertEqual(served, local)
            changes = [(row["job"], row["was"], row["would_be"], row["rule"]) for row in served["differences"]]
            return changes, [row["jobs"] for row in served["unknown"]], self.ask("replay", "study").returncode

        self.assertEqual(replay(FILES), ([], [], 0))
        self.assertEqual(replay(NO_RAW, FILES), ([(job, "allow", "deny", "no-raw") for job in (1, 3)], [], 1))
        self.assertEqual(replay({**NO_RAW, "path": "/data/unread"}, FILES), ([], [], 0))
        self.assertEqual(replay({**NO_RAW, "path": "/never/audited"}, FILES), ([], [[1, 2, 3]], 1))
        self.assertEqual(replay({**NO_RAW, "deny": "write"}, FILES), ([], [[1, 2, 3]], 1))

        self.profile("study", NO_RAW)
        self.log_run(4, [opened("/data/raw/a", "no-raw", "deny")])
        self.resend()
        self.assertEqual(replay(FILES), ([(4, "deny", "allow", "no-raw")], [], 1))

    def test_replay_does_not_guess_the_addresses_of_a_wide_job(self):
        watch = {"id": "calls", "audit": "connect"}
        call = {"action": "audit", "op": "connect", "rule": "calls", "protocol": "tcp", "port": 80, "count": 1}
        self.profile("study", watch)
        self.log_run(1, [{**call, "address": "192.0.2.1"}])
        for node in 1, 2:
            self.log_run(2, [{**call, "address": "192.0.2.1"}], node=node, nodes=2)
        self.profile("study", watch, {"allow": "connect", "to": "@job-nodes"}, {"deny": "connect"})
        answer = self.answer("replay", "study", "--local")
        self.assertEqual(([row["job"] for row in answer["differences"]], answer["unknown"][0]["jobs"]), ([1], [2]))

    def test_a_user_learns_nothing_of_others_jobs(self):
        self.log_run(1, [opened("/data/mine")], uid=3001)
        self.profile("secret", {**FILES, "id": "covert"})
        sha256 = self.log_run(2, [opened("/data/covert", "covert")], name="secret", uid=3002)[0]["profiles"][0][
            "sha256"
        ]
        self.resend()
        self.await_sums()
        (self.site / "krsi/secret.json").unlink()
        (self.site / "out").mkdir()
        os.chown(self.site / "out", 3001, 3001)
        for source in SOURCES:
            for words in (
                ["show", "--job", 2],
                ["show", "--hash", sha256],
                ["log", "--path", "/data"],
                ["log", "--rule", "covert"],
                ["report", "--path", "/data"],
                ["report", "--html"],
                ["report", "-u", "user3002", "--by", "rule"],
                ["replay", "restricted", "--json"],
            ):
                self.assertRegex(self.krsi(*words, *source), 'covert|user3002|"jobs": 2')
                self.assertNotRegex(self.krsi(*words, *source, uid=3001), 'covert|user3002|"jobs": 2')
            self.assertEqual(self.answer("log", "--verify", *source, uid=3001)["runs"], 1)
            folder = self.site / f"out/{len(source)}"
            self.assertIn("1 job,", self.krsi("evidence", "-o", folder, *source, uid=3001))
            self.assertNotRegex("".join(path.read_text() for path in folder.iterdir()), "covert|user3002")

    def evidence(self):
        self.log_run(1, [opened(HOSTILE[0], action="deny")], [{**opened(path), "exe": "=1+1"} for path in HOSTILE])
        self.write_log(self.log_run(2, [opened("/data/a")])[:-1])
        self.resend()
        folder = self.site / "evidence"
        done = self.ask("evidence", "-A", "lab", "-S", "now-1day", "-o", folder)
        self.assertIn("2 jobs, with 1 gap", done.stdout)
        self.assertIn("sacct can't be asked", done.stderr)
        return folder

    def assert_is_text(self, page):
        self.assertEqual(page.tags & {"script", "img", "link", "iframe"}, set())
        self.assertLessEqual(set(HOSTILE[:2]), set(page.texts))
        self.assertNotRegex("".join(page.texts), "\x1b|\u202e")

    def test_evidence_is_whole_and_names_stay_text(self):
        folder = self.evidence()
        subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=folder, check=True)
        names = {path.name for path in folder.iterdir()}
        self.assertEqual(len((folder / "SHA256SUMS").read_text().splitlines()), len(names) - 1)
        self.assertEqual(folder.stat().st_mode & 0o77, 0)
        page = Page((folder / "index.html").read_text())
        self.assert_is_text(page)
        self.assertEqual({link for link in page.links if link[0] != "#"}, names - {"index.html"})
        self.assertRegex("".join(page.texts), "(?s)account lab.*sacct can't be asked")
        self.assertEqual([row["path"] for row in json.loads((folder / "accesses.json").read_text())][:4], HOSTILE)
        with (folder / "accesses.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        self.assertEqual((len(rows), rows[1]["target"], rows[1]["program"]), (5, HOSTILE[1], "'=1+1"))
        self.assertEqual(list(map(json.loads, (folder / "records.jsonl").read_text().splitlines())), self.stored())

    def test_evidence_is_never_clean_for_want_of_looking(self):
        self.write_log([record for record in self.log_run(1, [opened("/data/a")]) if record["seq"] != 2])
        self.resend()
        self.krsi("evidence", "-o", self.site / "whole")
        self.assertEqual(json.loads((self.site / "whole/jobs.json").read_text())[0]["records"], "incomplete")
        (self.site / "theirs").mkdir()
        os.chown(self.site / "theirs", 3001, 3001)
        self.assertEqual(self.ask("evidence", "-A", "lba", "-o", self.site / "none").returncode, 1)

        def assert_refused(problem, folder, *words):
            done = self.ask("evidence", "-o", self.site / folder, *words)
            self.assertIn(problem, done.stderr)
            self.assertEqual((done.returncode, (self.site / "new").exists()), (2, False))

        assert_refused("has files in it", "whole")
        assert_refused("others could change", "theirs")
        assert_refused("one user or account", "new", "-A", "lab,other")
        assert_refused("-S is later", "new", "-S", "now", "-E", "now-1day")
        self.service.kill()
        assert_refused("give --local", "new")

    @unittest.skipUnless(os.environ.get("KRSI_ALL"), "it needs Chromium: run scripts/test --all")
    def test_a_browser_shows_the_names_as_text(self):
        options = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync dump-dom"
        options += " disable-component-update" + " no-sandbox" * (os.geteuid() == 0)
        command = ["chromium", *(f"--{option}" for option in options.split()), f"--user-data-dir={self.site}/browser"]
        address = (self.evidence() / "index.html").as_uri()
        page = Page(subprocess.check_output(["unshare", "--net", *command, address], text=True, timeout=300))
        self.assert_is_text(page)
        self.assertNotIn("owned", page.texts)

    def test_the_html_report_names_its_filter(self):
        self.log_run(1, [opened("/data/a")])
        self.resend()
        text = "".join(Page(self.krsi("report", "--html", "-u", "user3001", "-A", "lab", "--path", "/data")).texts)
        self.assertRegex(text, "(?s)user user3001.*account lab.*path /data")


unittest.main()
