# SPDX-License-Identifier: GPL-2.0-or-later
"""The table of configurations. A new row joins every run."""

from dataclasses import dataclass

AS_USER = "setpriv --reuid=$BENCH_USER --regid=$(id -g $BENCH_USER) --init-groups"
SELINUX_BOOT = "security=selinux"

# Each of these must fail under the configurations that name it, and succeed with nothing loaded.
WRITE_OUTSIDE = "echo >>/var/lib/krsi-bench/file"
OTHER_WRITE = "rm -f /tmp/bench/proof; touch /tmp/bench/proof; chmod 666 /tmp/bench/proof"
RUN_UNSIGNED = "/var/tmp/bench/unsigned"

# The hooks of ours that the workloads pass under enclave.
HOOKS = (
    "file_open,inode_create,inode_unlink,inode_setattr,socket_create,socket_connect,socket_sendmsg,"
    "task_kill,task_alloc,task_free,bprm_creds_from_file"
)

PROGRAMS = "bash sh true touch rm chmod sleep make cc as ld sqlite3 nginx ab redis-server redis-cli redis-benchmark"
SIGN = f"""cd /var/tmp/bench; [ -f key.key ] || krsi sign --new-key key; cp key.pub policies/trust
programs=$(which {PROGRAMS} || true; ls /usr/local/bin/krsi-* /usr/libexec/gcc/*/*/{{cc1,collect2,liblto_plugin.so}})
krsi sign --key key.key -o policies/trust/os.manifest $programs
krsi sign --key key.key -o policies/trust/apps.manifest $(ldd $programs | grep -o '/[^ ]*[.]so[^ :]*' | sort -u)"""

FAPOLICYD = """cd /etc/fapolicyd; sed -i 's/^trust.*/trust = file/; s/^integrity.*/integrity = sha256/' fapolicyd.conf
sed -i 's/^permissive.*/permissive = 0/; s/^uid.*/uid = root/; s/^gid.*/gid = root/' fapolicyd.conf
printf '%s\\n' 'allow perm=any uid=0 : all' 'allow perm=execute all : trust=1' 'deny perm=execute all : all' \\
    'allow perm=open all : all' >compiled.rules
for file in $(readlink -f $(which bash sh true) /usr/local/bin/krsi-* /lib64/ld-linux*); do
    echo $file $(stat -c %s $file) $(sha256sum <$file | cut -c-64)
done >fapolicyd.trust
mkdir -p /run/fapolicyd; fapolicyd --debug-deny >/var/tmp/bench/fapolicyd.log 2>&1 &
echo $! >/var/tmp/bench/fapolicyd.pid
for ((i = 0; i < 600; i++)); do ! grep -q 'Starting to listen' /var/tmp/bench/fapolicyd.log || break; sleep 0.1; done"""

SELINUX = """mount -t selinuxfs none /sys/fs/selinux || true
sed -i s/=disabled/=permissive/ /etc/selinux/config; load_policy
restorecon -RF /dev /usr/local /tmp; chcon -R -t user_tmp_t /tmp/bench; setenforce 1"""


def neighbours(profile: str, count: int) -> str:
    """Puts jobs on the node as Slurm's prolog would."""
    return f"""for job in $(seq {count}); do
    KRSI_JOB=$job KRSI_UID=$(id -u $BENCH_USER) KRSI_CHOICE={profile} SLURM_JOB_ACCOUNT=bench \\
        /usr/libexec/krsi/krsi-prolog land $(cut -d' ' -f3- /var/tmp/bench/plugstack.conf)
done"""


def departures(count: int) -> str:
    """The sweep waits for the unloading, which an epilog doesn't."""
    return f"for job in $(seq {count}); do KRSI_JOB=$job /usr/libexec/krsi/krsi-epilog leave; done; krsi status --sweep"


def ours(profile: str) -> str:
    return f"krsi run {profile} --user $BENCH_USER --account bench --"


@dataclass(frozen=True)
class Configuration:
    name: str
    launcher: str = AS_USER
    denies: str | None = None
    proof: str = "true"  # must succeed, as root
    setup: str = "true"
    teardown: str = "true"
    boot: str = ""
    baseline: str = "none"
    workloads: tuple[str, ...] | None = None  # None for all
    needs: str = "true"  # on a real node, it is skipped without this
    guest_only: bool = False
    in_short_run: bool = False


PORTS = ("tcp_connect", "tcp_send", "tcp_bulk", "udp_send", "nginx", "redis")
CALL = "try call tcp ::1 7000 2"
SERVE = f"try serve tcp ::1 7000; {CALL}; touch /tmp/bench/serving; sleep 5; pkill -x try"
ONLY_ITS_USER = f"""rm -f /tmp/bench/serving; {ours("isolated")} sh -ec '{SERVE}' & job=$!
until [ -e /tmp/bench/serving ]; do kill -0 $job; sleep 0.1; done
setpriv --reuid=nobody {CALL} | grep -x ETIMEDOUT; wait $job"""

SCALING = ("open", "open_write", "create", "signal", "tcp_connect", "udp_send")

CONFIGURATIONS = [
    Configuration("none", proof="! bpftool prog show | grep -q ' lsm .*krsi'", in_short_run=True),
    Configuration(
        "floor",
        f"krsi-peer floor {HOOKS} {AS_USER}",
        proof=f"krsi-peer floor {HOOKS} bpftool prog show | grep -q 'lsm  name floor'",
    ),
    Configuration(
        "neighbour",
        proof="krsi status --json | jq -e '.builds[0].enforcing and .jobs[0].state == \"confined\"'",
        setup=neighbours("enclave", 1),
        teardown=departures(1),
    ),
    Configuration("restricted", ours("restricted"), OTHER_WRITE),
    Configuration("enclave", ours("enclave"), WRITE_OUTSIDE, in_short_run=True),
    Configuration("signed", ours("signed"), RUN_UNSIGNED, setup=SIGN),
    Configuration(
        "packet floor",
        f"krsi-peer floor packets {AS_USER}",
        proof="krsi-peer floor packets bpftool cgroup show /sys/fs/cgroup | grep -q floor",
        workloads=PORTS,
    ),
    Configuration("isolated", ours("isolated"), proof=ONLY_ITS_USER, workloads=PORTS, guest_only=True),
    Configuration(
        "vouching",  # what every connection pays for it, without the option itself
        ours("isolated"),
        proof="bpftool cgroup show /sys/fs/cgroup | grep -q krsi_vouch",
        setup="krsi vouch 192.0.2.0/24",
        teardown="krsi vouch --stop",
        workloads=PORTS,
        guest_only=True,
    ),
    Configuration("sandbox", ours("sandbox"), OTHER_WRITE, workloads=PORTS),
    Configuration(
        "apparmor",
        f"{AS_USER} aa-exec -p bench --",
        WRITE_OUTSIDE,
        setup="apparmor_parser -r /var/tmp/bench/apparmor",
        teardown="apparmor_parser -R /var/tmp/bench/apparmor",
        needs="aa-enabled",
        in_short_run=True,
    ),
    Configuration(
        "landlock",
        f"{AS_USER} krsi-peer landlock",
        WRITE_OUTSIDE,
        needs="krsi-peer landlock true",
    ),
    Configuration("10 rules", ours("paths-10"), WRITE_OUTSIDE, workloads=SCALING),
    Configuration("10,000 rules", ours("paths-10000"), WRITE_OUTSIDE, workloads=SCALING),
    Configuration(
        "256 jobs",
        ours("paths-10"),
        WRITE_OUTSIDE,
        setup=neighbours("enclave", 255),
        teardown=departures(255),
        workloads=SCALING,
    ),
    Configuration(
        "fapolicyd",
        denies=RUN_UNSIGNED,
        setup=FAPOLICYD,
        teardown="pid=$(</var/tmp/bench/fapolicyd.pid); kill $pid; tail --pid=$pid -f /dev/null",
        workloads=("exec", "shell", "open"),
        guest_only=True,
    ),
    Configuration("selinux, no policy", boot=SELINUX_BOOT, baseline="selinux, no policy", guest_only=True),
    Configuration(
        "selinux",
        f"{AS_USER} runcon unconfined_u:unconfined_r:unconfined_t:s0",
        "try exec-heap",
        proof="getenforce | grep -qx Enforcing",
        setup=SELINUX,
        boot=SELINUX_BOOT,
        baseline="selinux, no policy",
        guest_only=True,
    ),
]
