# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Functions for the scripts that tests run in a guest. Every bash there reads this file.

# What the plugin runs as a job lands and leaves. Not functions, so that kill-at and timeout can run them.
# shellcheck disable=SC2034
LAND='/usr/libexec/krsi/krsi-prolog land keep_loaded=yes' LEAVE='/usr/libexec/krsi/krsi-epilog leave keep_loaded=yes'

eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-90}))
	until eval "$*" &>/dev/null; do
		if ((SECONDS >= deadline)); then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		sleep 0.4
	done
}

# Unlike "!", this stops a script.
not() { if "$@"; then return 1; fi; }

# Runs a program, or one of these functions, as a user.
as() {
	local user=$1
	shift
	! declare -F "$1" >/dev/null || set -- bash -c '"$@"' - "$@"
	HOME=/home/$user USER=$user LOGNAME=$user setpriv --reuid="$user" --regid="$user" --init-groups "$@"
}

# Most tests keep the programs loaded: verifying them takes seconds under emulation.
plugstack() { echo "required spank_krsi.so keep_loaded=yes $*" >/etc/slurm/plugstack.conf; }

# Takes the profile's keys, without version or braces.
profile() { echo "{\"version\": 1, $2}" >"/etc/slurm/krsi/$1.json"; }

submit() { sbatch --parsable "$@"; }

# Runs a command with a choice that the submitting host takes for inherited, and leaves to the node.
unchecked() { SLURM_KRSI_POLICY=x SLURM_SPANK__SLURM_SPANK_OPTION_krsi_krsi_policy=$1 "${@:2}"; }

is_over() { [[ -z $(squeue -h "$@") ]]; }

# Until the epilog has run on every node.
await() { eventually is_over -j "$1"; }

# Submits, waits, and prints the job's output. Its id and exit status go to files.
batch() {
	local id
	id=$(submit -o %j.out "$@") && echo "$id" >last-job && await "$id" && cat "$id.out"
	scontrol show job "$id" | sed -n 's/.* ExitCode=\([0-9]*\):.*/\1/p' >last-status
}

# A batch script's way to stay alive until the test is ready, however slow the steps between are.
hold() { touch "$1.held" && PATIENCE=600 eventually test -e "$1.go"; }

last_run() { jq .id /var/lib/krsi/last-id.json; }

summary() { krsi log --local "$1" --json | jq -sc "map(select(.type == \"summary\"))[-1] | ${2:-.denied}"; }

events() { krsi log --local "$1" --json | jq -c "select(.type == \"event\") | $2"; }

# Prints whatever of ours is in the kernel or under /run.
leftovers() {
	bpftool prog show | grep krsi
	bpftool map show | grep -E 'krsi|bindings'
	find /sys/fs/bpf/krsi /run/krsi/jobs/* 2>/dev/null
	find /sys/fs/cgroup -name 'krsi-????????????????'
	true
}

is_clean() { [[ -z $(leftovers) ]]; }

# Shows libbpf, and so us, a kernel whose BTF has each pair of names swapped. A pair's names are of one length,
# so that every id still means to the kernel what it did.
swap_in_btf() {
	local script='' pair
	for pair in "$@"; do
		script+="s/^${pair%=*}\$/${pair#*=}/;t;s/^${pair#*=}\$/${pair%=*}/;t;"
	done
	restore_btf
	LC_ALL=C sed -z "$script" /sys/kernel/btf/vmlinux >/run/btf
	not cmp -s /run/btf /sys/kernel/btf/vmlinux
	mount --bind /run/btf /sys/kernel/btf/vmlinux
}

restore_btf() {
	krsi status --sweep >/dev/null
	if mountpoint -q /sys/kernel/btf/vmlinux; then umount /sys/kernel/btf/vmlinux; fi
}

# RHEL 9 has no userns_create hook, and no casts that we can use.
imitate_rhel9() { swap_in_btf bpf_lsm_userns_create=bpf_lsm_userns_hidden bpf_rdonly_cast=bpf_hidden_cast; }

# Empties the kernel's trace, and goes to its directory.
start_trace() {
	mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
	cd /sys/kernel/tracing && : >trace
}

mount_btrfs() {
	truncate -s 200M /run/btrfs.img
	mkfs.btrfs -qf /run/btrfs.img >/dev/null
	mount -o loop,user_subvol_rm_allowed /run/btrfs.img "$1"
	rm /run/btrfs.img
	chown ada: "$1"
}

# Lets an ordinary user take every route that the kernel has.
open_every_route() {
	modprobe overlay
	sysctl -q kernel.perf_event_paranoid=2
}

# Prints the routes with some status in a report of selftest's, for its Nth place.
routes() { jq -r ".directories[$2].probes[] | select(.status == \"$1\") | .operation + \": \" + .route" "${3:-report}"; }

# Puts the node back as each test expects to find it.
reset_node() {
	cd / || return
	if [[ -n $(ls /run/krsi/jobs 2>/dev/null) ]] || pgrep -x slurmstepd -c | grep -qvx '[01]'; then
		scancel --user=ada && scancel --user=bob
		eventually is_over
		krsi release &>/dev/null || true
	fi
	pkill -KILL -u ada,bob || true
	if grep -q btf/vmlinux /proc/mounts; then restore_btf; fi
	while read -r point; do umount -lf "$point" || true; done < <(grep -oE ' /(work|data)[^ ]*' /proc/mounts | tac)
	rm -rf /work /data /etc/slurm/krsi/*.json
	install -d -o ada -g ada -m 1777 /work
	install -d -o ada -g ada /data
	plugstack
	cd /work || return
}

# A batch script for the tests of ports: servers at 7000, and for MPTCP at 7001.
servers() { try serve tcp :: 7000 && try serve udp :: 7000 && { try serve mptcp :: 7001 || true; } && hold servers; }

# start_servers SBATCH_OPTIONS... and stop_servers. The job's id goes to a file.
start_servers() {
	rm -f servers.{held,go}
	submit -o servers.out "$@" --wrap 'bash -c servers' >servers.id
	eventually test -e servers.held
}

stop_servers() { touch servers.go && await "$(<servers.id)"; }

# calls SECONDS KIND@HOST... calls them all at once, and prints each different answer.
calls() {
	local seconds=$1 call
	shift
	for call in "$@"; do
		try call "${call%@*}" "${call#*@}" "$([[ $call == mptcp* ]] && echo 7001 || echo 7000)" "$seconds" &
	done | sort -u | xargs
}

all_give() {
	local answers
	answers=$(calls "${@:2}")
	[[ $answers == "$1" ]] || { echo "$USER on $HOSTNAME got '$answers' from ${*:3}" >&2 && false; }
}

reaches() { all_give ok 60 "$@"; }
is_refused_by() { all_give ETIMEDOUT 2 "$@"; }

suspect() { python3 /opt/cluster/suspect.py "$@"; }

# Takes in whatever comes to port 7100, as bob.
start_sink() {
	as bob suspect sink 7100 /work/received </dev/null &>/dev/null &
	eventually test -e /work/received
}

sizes() { stat -c %s "$@" | xargs; }

# Waits until each file is longer than it is now.
grow() {
	local file
	for file in "$@"; do eventually "((\$(sizes $file) > $(sizes "$file" 2>/dev/null) + 0))"; done
}

# start_held SBATCH_OPTIONS... starts a job of ada's that stays, and puts its id in a file.
start_held() {
	rm -f job.{held,go}
	as ada submit -o job.out "$@" --wrap 'touch job.held; exec sleep 3000' >id
	eventually test -e job.held
}

end_held() { scancel "$(<id)" && await "$(<id)"; }

changes() { krsi log --local "$1" --json | jq -r 'select(.type == "change") | .change' | xargs; }
