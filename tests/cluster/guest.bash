# shellcheck shell=bash
# Functions for the scripts that tests run in a guest. Every bash there reads this file.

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

as() {
	local user=$1
	shift
	HOME=/home/$user USER=$user LOGNAME=$user setpriv --reuid="$user" --regid="$user" --init-groups "$@"
}

# Most tests keep the programs loaded: verifying them takes seconds under emulation.
plugstack() { echo "required spank_krsi.so keep_loaded=yes $*" >/etc/slurm/plugstack.conf; }

# Takes the profile's keys, without version or braces.
profile() { echo "{\"version\": 1, $2}" >"/etc/slurm/krsi/$1.json"; }

submit() { sbatch --parsable "$@"; }

is_over() { [[ -z $(squeue -h "$@") ]]; }

# Until the epilog has run on every node.
await() { eventually is_over -j "$1"; }

# Submits, waits, and prints the job's output. Its id and exit status go to files.
batch() {
	local id
	id=$(submit -o %j.out "$@") && echo "$id" >last-job && await "$id" && cat "$id.out"
	scontrol show job "$id" | sed -n 's/.* ExitCode=\([0-9]*\):.*/\1/p' >last-status
}

# A batch script's way to stay alive until the test is ready.
hold() { touch "$1.held" && eventually test -e "$1.go"; }

last_run() { jq .id /var/lib/krsi/last-id.json; }

summary() { krsi log --local "$1" --json | jq -sc "map(select(.type == \"summary\"))[-1] | ${2:-.denied}"; }

events() { krsi log --local "$1" --json | jq -c "select(.type == \"event\") | $2"; }

# Prints whatever of ours is in the kernel or under /run.
leftovers() {
	bpftool prog show | grep krsi
	bpftool map show | grep -E 'krsi|mark_lines|bindings'
	find /sys/fs/bpf/krsi /run/krsi/jobs/* 2>/dev/null
	find /sys/fs/cgroup -name 'krsi-????????????????'
	true
}

is_clean() { [[ -z $(leftovers) ]]; }

# Puts the node back as each test expects to find it.
reset_node() {
	cd / || return
	if [[ -n $(ls /run/krsi/jobs 2>/dev/null) ]] || pgrep -x slurmstepd -c | grep -qvx '[01]'; then
		scancel --user=ada && scancel --user=bob
		eventually is_over
		krsi release &>/dev/null || true
	fi
	pkill -KILL -u ada,bob || true
	while read -r point; do umount -lf "$point" || true; done < <(grep -oE ' /(work|data)[^ ]*' /proc/mounts | tac)
	rm -rf /work /data /etc/slurm/krsi/*.json
	install -d -o ada -g ada -m 1777 /work
	install -d -o ada -g ada /data
	plugstack
	cd /work || return
}
