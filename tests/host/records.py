#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints the records of a few made-up jobs, whose names are as hostile as a user could make them."""

import json

HOSTILE = "=1+1,\"<script>alert(1)</script>\n\x1b[2J\u202e\ufffd'); DROP TABLE records;--"


def job(number, uid, account, day, mode, events, ended=True):
    time = f"2026-03-0{day}T12:00:00.000Z"
    common = {"v": 1, "time": time, "started": time, "cluster": "test", "node": "n1", "job": number, "restart": 0}
    common |= {"uid": uid, "user": f"user{uid}", "account": account, "run": f"{number:016x}"}
    name = "restricted" if mode == "enforce" else "audit"
    overview = {"nodes": 1, "alias": f"7_{number}", "profiles": [{"name": name, "sha256": "1", "mode": mode}]}
    verdict = {
        "profile": name,
        **({"action": "deny"} if mode == "enforce" else {"action": "audit", "would_deny": True}),
    }
    records = [{"type": "start", **overview}] + [{"type": "event", **verdict, **event} for event in events]
    rules = [{**verdict, "hint": "A hint.", **{key: event[key] for key in ("rule", "op", "count")}} for event in events]
    total = sum(event["count"] for event in events)
    totals = {"denied": total * (mode == "enforce"), "audited": total * (mode == "audit"), "undetailed": 0}
    records += [{"type": "summary", **overview, **totals, "rules": rules}] * ended
    for seq, record in enumerate(records, 1):
        print(json.dumps({**common, "seq": seq, **record}, separators=(",", ":")))


def chmod(path, count):
    return {
        "op": "set-mode",
        "rule": "no-world-write",
        "bit": "other-write",
        "path": path,
        "comm": HOSTILE,
        "count": count,
    }


def connect(port):
    return {
        "op": "connect",
        "rule": "otherwise-connect",
        "protocol": "tcp",
        "address": "192.0.2.1",
        "port": port,
        "count": 1,
    }


job(1, 3001, HOSTILE, 1, "enforce", [chmod("/data/x/" + HOSTILE.replace("/", ""), 3)])
job(2, 3001, "lab", 2, "enforce", [])
job(3, 3002, "lab", 3, "audit", [chmod("/data/run-3/a", 100), connect(443)])
job(4, 3002, "lab", 4, "audit", [connect(80)])
job(5, 3002, "lab", 5, "enforce", [], ended=False)
