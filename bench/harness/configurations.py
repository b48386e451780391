# SPDX-License-Identifier: GPL-2.0-or-later
"""The table of configurations. A new row joins every run."""

from dataclasses import dataclass

from .workloads import WORKLOADS

AS_USER = "setpriv --reuid=$BENCH_USER --regid=$(id -g $BENCH_USER) --init-groups"
EVERYDAY = "What each configuration adds to an operation"
SELINUX_BOOT = "security=selinux"

# Each of these must fail under the configurations that name it, and succeed with nothing loaded.
WRITE_OUTSIDE = "echo >>/var/lib/krsi-bench/file"
OTHER_WRITE = "rm -f /tmp/bench/proof; touch /tmp/bench/proof; chmod 666 /tmp/bench/proof"
SETUID = "rm -f /tmp/bench/proof; touch /tmp/bench/proof; chmod u+s /tmp/bench/proof"
RUN_UNSIGNED = "/var/tmp/bench/unsigned"

# The hooks of ours that the workloads pass under enclave.
HOOKS = (
    "file_open,inode_create,inode_unlink,inode_rename,inode_setattr,socket_create,socket_connect,socket_sendmsg,"
    "task_kill,task_alloc,task_free,bprm_creds_from_file"
)

PROGRAMS = (
    "bash sh true touch rm chmod sleep grep awk chrt make cc as ld sqlite3 nginx ab redis-server redis-cli "
    "redis-benchmark python3 mpirun prte prted prterun hpcc krsi-micro krsi-clock krsi-pingpong"
)
# What they run or load without linking to it.
PARTS = r"-path '*/lib-dynload/*' -o -name 'mca_*.so' -o -name cc1 -o -name collect2 -o -name liblto_plugin.so"
SIGN = f"""cd /var/tmp/bench; [ -f key.key ] || krsi sign --new-key key; cp key.pub policies/trust
programs=$(which {PROGRAMS} 2>/dev/null; find /usr/lib* -type f '(' {PARTS} ')')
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
restorecon -RF /dev /usr/local /tmp; find /tmp/bench -name nfs -prune -o -exec chcon -h -t user_tmp_t {} +
setenforce 1"""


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


def sleepers(count: int) -> str:
    """Jobs with a task each, and with private folders on the workloads' file system, as job_container/tmpfs gives."""
    return f"""mkdir -p -m 1777 /tmp/bench/sleepers; cd /tmp/bench/sleepers
for job in $(seq {count}); do
    mkdir $job; mkfifo -m 666 $job/ready
    unshare -m sh -ec "mount --bind $job /mnt; mount -t tmpfs none /dev/shm
        exec {ours("enclave")} sh -c 'echo \\$\\$ >/mnt/ready; exec sleep 1d'" &>/dev/null &
    timeout 600 cat $job/ready >>pids
done"""


NO_SLEEPERS = """kill $(</tmp/bench/sleepers/pids); rm -r /tmp/bench/sleepers
while pgrep -x krsi >/dev/null; do sleep 1; done; krsi status --sweep"""

# Its files are those of the node, reached through mounts of its own.
CONTAINER = "bwrap --dev-bind / / --bind /tmp/bench /tmp/bench --"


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
    table: str = EVERYDAY
    needs: str = "true"  # on a real node, it is skipped without this
    guest_only: bool = False
    in_short_run: bool = False
    on_every_kernel: bool = False


APPLICATIONS = tuple(row.name for row in WORKLOADS if row.is_application)
PACKETS = ("tcp_connect", "tcp_send", "tcp_bulk", "udp_send", "mpi_memory", "mpi_tcp")
FILES = ("open", "open_write", "create", "rename")
SCALING = (*FILES, "signal", "udp_send")
ON_EVERY_KERNEL = (*SCALING, "open_long")

CALL = "try call tcp ::1 7000 2"
SERVE = f"try serve tcp ::1 7000; {CALL}; touch /tmp/bench/serving; sleep 5; pkill -x try"
ONLY_ITS_USER = f"""rm -f /tmp/bench/serving; {ours("isolated")} sh -ec '{SERVE}' & job=$!
until [ -e /tmp/bench/serving ]; do kill -0 $job; sleep 0.1; done
setpriv --reuid=nobody {CALL} | grep -x ETIMEDOUT; wait $job"""

WITH_PORTS, AT_SCALE, IN_CONTAINER = "With private ports", "With other rules, and more jobs", "Inside a container"
APPARMOR = "apparmor_parser {} /var/tmp/bench/apparmor"

CONFIGURATIONS = [
    Configuration("none", proof="! bpftool prog show | grep -q ' lsm .*krsi'", in_short_run=True, on_every_kernel=True),
    Configuration(
        "floor",
        f"krsi-peer floor {HOOKS} {AS_USER}",
        proof=f"krsi-peer floor {HOOKS} bpftool prog show | grep -q 'lsm  name floor'",
        needs="which krsi-peer bpftool",
        on_every_kernel=True,
    ),
    Configuration(
        "neighbour",
        proof="krsi status --json | jq -e '.builds[0].enforcing and .jobs[0].state == \"confined\"'",
        setup=neighbours("enclave", 1),
        teardown=departures(1),
        guest_only=True,  # Slurm may give its id to a job
        on_every_kernel=True,
    ),
    Configuration("baseline", ours("baseline"), SETUID, workloads=APPLICATIONS),
    Configuration("restricted", ours("restricted"), OTHER_WRITE),
    Configuration("enclave", ours("enclave"), WRITE_OUTSIDE, in_short_run=True, on_every_kernel=True),
    Configuration("signed", ours("signed"), RUN_UNSIGNED, setup=SIGN),
    Configuration(
        "packet floor",
        f"krsi-peer floor packets {AS_USER}",
        proof="krsi-peer floor packets bpftool cgroup show /sys/fs/cgroup | grep -q floor",
        workloads=(*PACKETS, "nginx", "redis"),
        table=WITH_PORTS,
        needs="which krsi-peer bpftool",
    ),
    Configuration(
        "isolated",
        ours("isolated"),
        proof=ONLY_ITS_USER,
        workloads=PACKETS + APPLICATIONS,
        table=WITH_PORTS,
        guest_only=True,
    ),
    Configuration(
        "vouching",  # what every connection pays for it, without the option itself
        ours("isolated"),
        proof="bpftool cgroup show /sys/fs/cgroup | grep -q krsi_vouch",
        setup="krsi vouch 192.0.2.0/24",
        teardown="krsi vouch --stop",
        workloads=PACKETS,
        table=WITH_PORTS,
        guest_only=True,
    ),
    Configuration("sandbox", ours("sandbox"), OTHER_WRITE, workloads=PACKETS + APPLICATIONS, table=WITH_PORTS),
    Configuration("agent", ours("agent"), WRITE_OUTSIDE, workloads=APPLICATIONS, table=WITH_PORTS),
    Configuration(
        "apparmor",
        f"{AS_USER} aa-exec -p bench --",
        WRITE_OUTSIDE,
        setup=APPARMOR.format("-r"),
        teardown=APPARMOR.format("-R"),
        needs="aa-enabled",
        in_short_run=True,
        on_every_kernel=True,
    ),
    Configuration("landlock", f"{AS_USER} krsi-peer landlock", WRITE_OUTSIDE, needs="krsi-peer landlock true"),
    Configuration(
        "10 values", ours("paths-10"), WRITE_OUTSIDE, workloads=ON_EVERY_KERNEL, table=AT_SCALE, on_every_kernel=True
    ),
    *(
        Configuration(f"{n} deep", ours(f"deep-{n}"), WRITE_OUTSIDE, workloads=(*FILES, "open_long"), table=AT_SCALE)
        for n in (3, 7)
    ),
    Configuration("10,000 values", ours("paths-10000"), WRITE_OUTSIDE, workloads=SCALING, table=AT_SCALE),
    Configuration(
        "1,920 rules", ours("rules-1,rules-2,rules-3,rules-4"), WRITE_OUTSIDE, workloads=SCALING, table=AT_SCALE
    ),
    Configuration(
        "256 jobs",
        ours("paths-10"),
        WRITE_OUTSIDE,
        proof="krsi status --json | jq -e '.builds[0] | .bindings == 255 and .tasks >= 255'",
        setup=sleepers(255),
        teardown=NO_SLEEPERS,
        workloads=SCALING,
        table=AT_SCALE,
    ),
    *(
        Configuration(
            name,
            launcher,
            None if name == "container" else WRITE_OUTSIDE,
            setup=APPARMOR.format("-r") if "apparmor" in name else "true",
            teardown=APPARMOR.format("-R") if "apparmor" in name else "true",
            baseline="container",
            workloads=FILES,
            table=IN_CONTAINER,
            needs="which bwrap && aa-enabled",
            on_every_kernel=True,
        )
        for name, launcher in (
            ("container", f"{AS_USER} {CONTAINER}"),
            ("container, 10 values", f"{ours('containers,paths-10')} {CONTAINER}"),
            ("container, apparmor", f"{AS_USER} {CONTAINER} aa-exec -p bench --"),
        )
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
