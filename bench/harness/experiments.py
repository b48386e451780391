# SPDX-License-Identifier: GPL-2.0-or-later
"""Measurements that are not a workload under a configuration. Each returns named figures."""

import json
import statistics
from collections.abc import Callable

from .configurations import AS_USER, SIGN, departures, neighbours, ours
from .node import Node, NodeError

Figures = dict[str, float]

ACTIONS = 3000
CALLS = 20_000
FURTHER_JOBS = 64
NEIGHBOURS = 1023
MANIFEST_FILES = 500_000

# A step's binding needs a cgroup shaped like Slurm's.
JOB = """export KRSI_UID=$(id -u $BENCH_USER) KRSI_CHOICE=restricted SLURM_JOB_USER=$BENCH_USER
arguments=$(cut -d' ' -f3- /var/tmp/bench/plugstack.conf) programs=/usr/libexec/krsi
stage() { krsi-clock --cpu $1 1 $programs/krsi-$2 $3 $arguments; }
step() {
    cgroup=/sys/fs/cgroup/bench/job_$KRSI_JOB/step_$2/slurm; mkdir -p $cgroup
    (echo 0 >$cgroup/cgroup.procs; export KRSI_STEP=$2 KRSI_COUNTS="0 0"
        stage $1 prolog step; [ $2 = extern ] || stage ${3:-$1} epilog summary)
}
# A second name takes the batch step's summary, which comes at the job's end.
arrive() { stage $1 prolog land; step $1 extern; step $1 batch $2; krsi status | grep -q "^ *$KRSI_JOB .*confined"; }
depart() {
    arguments="$arguments keep_loaded=yes" stage $1 epilog leave
    find /sys/fs/cgroup/bench/job_$KRSI_JOB -depth -type d -delete
}
# The epilog would leave this to a process whose time we can't see.
unload() { arguments= stage $1 epilog unload; }
"""

MEMORY = """used() {
    sleep 3; sync; echo 3 >/proc/sys/vm/drop_caches; sleep 3
    awk -v name=$1 '/^(Slab|VmallocUsed|Percpu|Shmem):/ { sum += $2 } END { print name, sum }' /proc/meminfo
}
"""


def job_lifecycle(node: Node) -> Figures:
    found = node.samples(
        f"""{JOB}
        export KRSI_JOB=101; arrive warm; depart warm; unload warm
        arrive first first_end; KRSI_JOB=102; arrive later later_end; depart later_end
        KRSI_JOB=101; depart first_end; unload unload
        rmdir /sys/fs/cgroup/bench"""
    )
    return {
        "first job": sum(found["first"] + found["first_end"] + found["unload"]),
        "later job": sum(found["later"] + found["later_end"]),
    } | {
        f"{job} job waits {when}, ms at 1 GHz": sum(found[f"{job}{stage}.wall"]) / 1e6
        for job in ("first", "later")
        for when, stage in (("to start", ""), ("to end", "_end"))
    }


def many_accounts(node: Node) -> Figures:
    """A later job's prolog alone, with one argument and one profile for each account, beside that with one."""
    found = node.samples(
        f"""{JOB}
        unset KRSI_CHOICE; site=/var/lib/bench-site; mkdir -p $site/krsi; export SLURM_JOB_ACCOUNT=lab1
        arguments="policy_dir=$site/krsi include=$site/accounts.conf"
        echo "required spank_krsi.so $arguments" >$site/plugstack.conf
        for count in 1 200 2000; do
            for n in $(seq $count); do
                echo "require.account.lab$n=lab$n"
                echo '{{"version": 1, "include": "restricted",
                    "rules": [{{"allow": "connect", "to": "10.8.0.4:'$n'"}}]}}' >$site/krsi/lab$n.json
            done >$site/accounts.conf
            export KRSI_JOB=1$count; arrive warm
            KRSI_JOB=2$count; stage of$count prolog land; step warm extern; depart warm; KRSI_JOB=1$count; depart warm
            [ $count != 200 ] || krsi-clock --cpu check 1 sh -c "krsi check $site/plugstack.conf >&2"
        done
        unload warm; rmdir /sys/fs/cgroup/bench; rm -r $site"""
    )
    growth = {f"growth with {count:,} accounts": found[f"of{count}"][0] / found["of1"][0] for count in (200, 2000)}
    return {name: 100 * (ratio - 1) for name, ratio in growth.items()} | {"check of 200 accounts": found["check"][0]}


def crowded_node(node: Node) -> Figures:
    """Each neighbour has a cgroup, as a running job has."""
    found = node.samples(
        f"""{JOB}
        export KRSI_JOB=101; arrive warm; KRSI_JOB=102; arrive beside_one; depart beside_one
        for KRSI_JOB in $(seq 1001 {1000 + NEIGHBOURS - 1}); do
            stage warm prolog land; step warm extern
        done >/dev/null
        KRSI_JOB=103; arrive crowded; depart crowded
        find /sys/fs/cgroup/bench -depth -type d -delete; krsi status --sweep >&2"""
    )
    return {"growth beside many jobs": 100 * (sum(found["crowded"]) / sum(found["beside_one"]) - 1)}


def memory(node: Node) -> Figures:
    """In KiB. No process of ours stays, so it is all the kernel's, and the job records under /run."""
    more = neighbours("restricted", FURTHER_JOBS + 1)
    found = node.samples(
        f"""{MEMORY}
        used none; {neighbours("restricted", 1)} >&2; used one; {more} >&2; used many
        {{ {departures(FURTHER_JOBS + 1)}; }} >&2"""
    )
    none, one, many = (found[name][0] for name in ("none", "one", "many"))
    return {"first job, KiB": one - none, "further job, KiB": (many - one) / FURTHER_JOBS}


def closed_connections(node: Node) -> Figures:
    """Within one isolated job, with no TIME_WAIT. The first round fills the kernel's own caches."""
    rounds = f"""try serve tcp ::1 7000; try serve udp ::1 7000
        for round in {CALLS // 10} {CALLS}; do
            for kind in tcp udp; do try repeat $round call $kind ::1 7000 60 | grep -qx "0 failed"; done
            echo >/tmp/bench/turn; read </tmp/bench/turn
        done; pkill -x try"""
    found = node.samples(
        f"""{MEMORY}
        buckets=$(sysctl -n net.ipv4.tcp_max_tw_buckets); sysctl -q net.ipv4.tcp_max_tw_buckets=0
        mkfifo -m 666 /tmp/bench/turn; {ours("isolated")} bash -ec '{rounds}' >&2 &
        for name in before after; do read </tmp/bench/turn; used $name; echo >/tmp/bench/turn; done
        wait $!; sysctl -q net.ipv4.tcp_max_tw_buckets=$buckets"""
    )
    return {f"after {CALLS:,} closed TCP and UDP calls each, KiB": found["after"][0] - found["before"][0]}


def first_runs(node: Node) -> Figures:
    """What hashing adds to a signed program's first run, by the size of its file."""
    node.run(
        f"""{SIGN}
        for size in 64K 1M 16M; do cp /usr/bin/true size$size; truncate -s $size size$size; done; cat size* | wc -c
        krsi sign --key key.key -o policies/trust/os.manifest $programs size*"""
    )
    runs = "for size in 64K 1M 16M; do krsi-clock $size 4 /var/tmp/bench/size$size; done"
    found = node.samples(f"{ours('signed')} bash -c '{runs}'")
    return {f"first run, {size}": costs[0] - statistics.median(costs[1:]) for size, costs in found.items()}


def large_manifest(node: Node) -> Figures:
    """The digests are made up: only their number matters to loading."""
    found = node.samples(
        f"""{{ {SIGN}
        }} >&2; krsi-fill-manifest key.key policies/trust/apps.manifest {MANIFEST_FILES}
        {JOB}{MEMORY}
        export KRSI_CHOICE=signed-os KRSI_JOB=101; arguments="$arguments profile.signed-os=signed"
        cp policies/trust/apps.manifest large; cp policies/trust/os.manifest policies/trust/apps.manifest
        stage small prolog land; used before; cp large policies/trust/apps.manifest
        KRSI_JOB=102; stage load prolog land; used after; KRSI_JOB=103; stage share prolog land; used shared
        [ $(krsi status | grep -c 'signed-os *confined') = 3 ]
        for KRSI_JOB in 101 102 103; do stage leave epilog leave; done; krsi status --sweep >&2"""
    )
    return {
        "large manifest, first prolog": found["load"][0],
        "large manifest, later prolog": found["share"][0],
        "large manifest, KiB": found["after"][0] - found["before"][0],
        "large manifest, later job, KiB": found["shared"][0] - found["after"][0],
    }


def detection(node: Node) -> Figures:
    """As a Slurm job, beside a busy process. The program stands in for ssh as the listener that is denied."""
    output = node.run(
        f"""unset SLURM_CONF; /opt/cluster/configure-node n1; cd /tmp/bench
        echo '{{"version": 1, "include": "restricted",
            "rules": [{{"id": "proxy", "deny": "listen", "program": "/usr/local/bin/krsi-detect"}}]}}' \\
            >/etc/slurm/krsi/detect.json
        {AS_USER} sleep 10000 >/dev/null 2>&1 & victim=$!
        job=$({AS_USER} sbatch --parsable -o outcomes -e /dev/null --krsi-policy=detect \\
            --wrap "head -c 10M /dev/zero | sha256sum >/dev/null & krsi-detect {ACTIONS} $victim; wait")
        krsi log -f $job --json >records; kill $victim; systemctl stop slurmd slurmctld
        jq -Rs '[splits("\\n") | split(" ")[1] // empty | tonumber]' -c outcomes; jq -sc . records"""
    )
    outcomes, records = map(json.loads, output.splitlines()[-2:])
    events = [record["count"] for record in records if record["type"] == "event"]
    if sorted(events) != sorted(outcomes):
        raise NodeError(f"the records ({events}) don't match the outcomes ({outcomes})")
    return {
        "actions tried": ACTIONS * len(outcomes),
        "actions denied": sum(outcomes),
        "actions in event records": sum(events),
        "actions in the summary": records[-1]["denied"],
    }


# These start Slurm, make cgroups and drop caches, so they run only in a guest.
EXPERIMENTS: list[Callable[[Node], Figures]] = [
    job_lifecycle,
    memory,
    closed_connections,
    first_runs,
    large_manifest,
    detection,
    many_accounts,
    crowded_node,
]
