#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Random profiles and operations, judged three ways: here, by `krsi explain`, and by the kernel.

`generate` writes the profiles and a script for the guest. `compare` reads what that script printed.
"""

import argparse
import collections
import ipaddress
import json
import random
import subprocess
from pathlib import Path

LONG = "a-name-that-is-longer-than-one-chunk-of-the-dictionary"
DIRECTORIES = ["a", "a/b", "a/b/c", "ab", f"a/{LONG}", f"a/{LONG}2", "d/1/2/3/4/5/6/7/8/9"]
FILES = [f"/work/{directory}/f" for directory in DIRECTORIES]
PATHS = FILES + [f"/work/{directory}" for directory in [*DIRECTORIES, "d/1/2", "missing"]]
ADDRESSES = ["127.0.0.1", "127.0.1.1", "127.9.0.1", "192.0.2.1", "::1", "2001:db8::1"]
NETWORKS = [*ADDRESSES, "127.0.0.0/8", "127.0.0.0/23", "128.0.0.0/1", "2001:db8::/32", "::/0", "any"]
PORTS = [79, 80, 81, 443]
SIGNALS = {"WINCH": 28, "CONT": 18, "URG": 23}
MODES = {"setuid": "4600", "other-write": "602", "other-read": "604"}
ERRORS = ["EPERM", "EACCES", "EROFS"]


def some(rng, choices):
    return rng.sample(list(choices), rng.randint(1, min(3, len(choices))))


def random_endpoint(rng):
    network = rng.choice(NETWORKS)
    return (f"[{network}]" if ":" in network else network) + rng.choice(["", ":80", ":80-81", ":1-80", ":443"])


def random_rule(rng, name):
    op = rng.choice(["read", "write", "set-mode", "connect", "connect", "signal"])
    rule = {"id": name, rng.choice(["allow", "deny", "deny", "audit"]): op, "errno": rng.choice(ERRORS)}
    optional = {}
    if op in ("read", "write", "set-mode"):
        rule["path"] = some(rng, PATHS)
    if op == "set-mode":
        optional["bits"] = some(rng, MODES)
    if op == "connect":
        optional = {"to": [random_endpoint(rng) for _ in range(3)], "protocol": some(rng, ["tcp", "udp"])}
    if op == "signal":
        optional = {"signals": some(rng, SIGNALS), "peer": some(rng, ["job", "outside"])}
    rule.update({key: value for key, value in optional.items() if rng.random() < 0.7})
    if rng.random() < 0.15:
        rule["program"] = [rng.choice(["/usr/local/bin", "/usr/bin/ssh"])]
    return rule


def random_profile(rng, name):
    count = rng.choice([3, 10, 90])
    profile = {"version": 1, "rules": [random_rule(rng, f"{name}-{i}") for i in range(count)]}
    profile["mode"] = "audit" if rng.random() < 0.2 else "enforce"
    profile["otherwise"] = {op: rng.choice(["allow", "deny"]) for op in some(rng, ["connect", "signal", "write"])}
    return profile


def random_action(rng, index):
    """Returns the operation, its facts, the words for `try`, and those for `krsi explain`."""
    path, op = rng.choice(FILES), rng.choice(["read", "write", "set-mode", "connect", "signal"])
    if op == "set-mode":
        bit, path = rng.choice(list(MODES)), f"{path}{index}"
        return op, {"path": path, "bits": bit}, f"create {path} {MODES[bit]} 0", [bit, "--path", path]
    if op == "connect":
        address, port, protocol = rng.choice(ADDRESSES), rng.choice(PORTS), rng.choice(["tcp", "udp"])
        facts = {"to": (address, port), "protocol": protocol}
        return op, facts, f"{protocol} {address} {port}", [f"[{address}]:{port}", "--protocol", protocol]
    if op == "signal":
        name = rng.choice(list(SIGNALS))
        return op, {"peer": "job", "signals": name}, f"signal child {SIGNALS[name]}", ["job", "--signal", name]
    return op, {"path": path}, f"{op} {path}", [path]


def satisfies(key, value, fact):
    if key in ("path", "program"):
        return fact == value or fact.startswith(value + "/")
    if key != "to":
        return fact == value
    network, _, ports = value[1:].partition("]") if value.startswith("[") else value.partition(":")
    ends = [int(port) for port in (ports.lstrip(":") or "0-65535").split("-")]
    inside = network == "any" or ipaddress.ip_address(fact[0]) in ipaddress.ip_network(network)
    return inside and ends[0] <= fact[1] <= ends[-1]


def judge(profiles, op, facts, counts):
    """The design's first-match rule, as plainly as it can be written."""
    facts = {**facts, "program": "/usr/local/bin/try"}
    for name, profile in profiles.items():
        last = [{"id": f"otherwise-{op}", profile["otherwise"].get(op, "allow"): op, "errno": "EPERM"}]
        for rule in profile["rules"] + last:
            verdict = next((word for word in ("allow", "deny", "audit") if rule.get(word) == op), None)
            if not verdict or not all(
                any(satisfies(key, value, fact) for value in rule[key]) for key, fact in facts.items() if key in rule
            ):
                continue
            if verdict != "allow":
                counts[f"{name} {rule['id']}"] += 1
            if verdict == "deny" and profile["mode"] == "enforce":
                return rule["errno"]
            if verdict != "audit":
                break
    return "ok"


def cases(seed, count):
    rng = random.Random(seed)
    for case in range(count):
        names = [f"p{case}-{i}" for i in range(rng.randint(1, 4))]
        profiles = {name: random_profile(rng, name) for name in names}
        yield profiles, [random_action(rng, f"{case}-{i}") for i in range(40)]


def generate(directory, all_cases):
    script = [f"as ada mkdir -p {' '.join(DIRECTORIES)}", f"as ada touch {' '.join(FILES)}"]
    for profiles, actions in all_cases:
        for name, profile in profiles.items():
            (directory / f"{name}.json").write_text(json.dumps(profile))
        script += [f"krsi run {','.join(profiles)} --user ada -- try - 2>/dev/null <<END"]
        script += [words for _, _, words, _ in actions] + ["END", "summary $(last_run) .rules"]
    (directory / "run").write_text("\n".join(script) + "\n")


def explain(directory, profiles, op, words):
    files = ",".join(str(directory / f"{name}.json") for name in profiles)
    command = ["krsi", "explain", "--json", "--program", "/usr/local/bin/try", files, op, *words]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout).get("errno", "ok")


def compare(directory, all_cases):
    kernel = iter((directory / "kernel").read_text().splitlines())
    outcomes = collections.Counter()
    for profiles, actions in all_cases:
        counts, counted = collections.Counter(), collections.Counter()
        for op, facts, attempt, words in actions:
            wanted = judge(profiles, op, facts, collections.Counter())
            assert explain(directory, profiles, op, words) == wanted, (list(profiles), attempt, wanted)
            # Creating a file is a write first.
            wanted = judge(profiles, "write", {"path": facts["path"]}, counts) if op == "set-mode" else "ok"
            wanted = judge(profiles, op, facts, counts) if wanted == "ok" else wanted
            assert next(kernel) == wanted, (list(profiles), attempt, wanted)
            outcomes[wanted] += 1
        for rule in json.loads(next(kernel)):
            counted[f"{rule['profile']} {rule['rule']}"] += rule["count"]
        assert counted == counts, (list(profiles), counted - counts, counts - counted)
    assert set(outcomes) == {"ok", *ERRORS}, outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["generate", "compare"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, required=True)
    options = parser.parse_args()
    (generate if options.action == "generate" else compare)(options.directory, cases(options.seed, options.count))


main()
