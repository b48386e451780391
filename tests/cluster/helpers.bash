# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The cluster suite runs on the host, and sends scripts to the guest that scripts/test has booted.

load ../assertions
# shellcheck source=scripts/lib/common.sh
source "$BATS_TEST_DIRNAME/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/guest.sh
source "$PROJECT/scripts/lib/guest.sh"

on() {
	node_ssh "$1" "unset SSH_CLIENT; export BASH_ENV=/opt/cluster/guest.bash && cd /work 2>/dev/null; exec ${3:-} bash --norc -ec $(printf %q "$2")" 3>&-
}

root() { on n1 "$1"; }
ada() { on n1 "$1" 'env HOME=/home/ada USER=ada LOGNAME=ada setpriv --reuid=ada --regid=ada --init-groups'; }

# Runs a script as ada under a profile. Our own summary lines are left out.
confined() { root "krsi run $1 --user ada -- bash -c $(printf %q "$2") 2>&1 | sed -z 's/krsi: policy .*//'"; }

setup() { root reset_node; }

teardown() {
	[[ ! ${BATS_TEST_SKIPPED:-} ]] || return 0
	[[ ${BATS_TEST_COMPLETED:-} ]] || root 'grep error /var/log/slurm/slurmd.log | tail -n 3'
	[[ $(root 'sinfo -h -n n1 -p main -o %t') != dr* ]] || {
		root 'scontrol update nodename=n1 state=resume'
		echo 'the test drained n1' && false
	}
}

only_with_all() { [[ ${KRSI_ALL:-} ]] || skip 'slow: run scripts/test --all'; }

# The first count, or the second under --all.
scaled() { if [[ ${KRSI_ALL:-} ]]; then echo "$2"; else echo "$1"; fi; }

# It hashes with SHA-1, for the test of a kernel that can't check signatures.
need_n2() {
	! has_lost_node || return 1 # a new boot would overwrite the console that says why
	[[ ! -f $KRSI_RUN/n2/pid ]] || return 0
	# bats waits for whoever holds 3 or 4, as QEMU would.
	start_node "$KRSI_GUEST" n2 ima_hash=sha1 3>&- 4>&- </dev/null
	on n2 'install -d -m 1777 /work; plugstack; /opt/cluster/start-nfs'
	root /opt/cluster/start-nfs
}

metric() { root "krsi metrics | sed -n 's/^krsi_$1 //p'"; }

trim() { xargs -r <<<"$1"; }

# attempts PROFILE [PREPARATION] reads rows of "RESULT | try's words | krsi explain's words".
# Each must succeed without the profile and give RESULT under it; explain and the count must agree.
attempts() {
	local name=$1 preparation=${2:-true} result words question tries='' results='' questions='' verdicts='' denials=0
	while IFS='|' read -r result words question; do
		result=$(trim "$result")
		tries+=$words$'\n' results+=$result$'\n'
		[[ $result == @(ok|EXDEV) ]] || denials=$((denials + 1))
		[[ $question ]] || continue
		questions+="krsi explain --user ada $name $question | sed -n '1{s/deny (\(.*\))/\1/;s/allow.*/ok/;p}'"$'\n'
		verdicts+=$result$'\n'
	done
	tries=${tries%$'\n'}
	ada "$preparation"
	assert_rows "$tries" "$(awk '{ print "ok" }' <<<"$tries")" "$(ada 'try -' <<<"$tries")" 'without the policy'
	ada "$preparation"
	assert_rows "$tries" "$results" "$(confined "$name" 'try -' <<<"$tries")" "under $name"
	assert_equal "$(root 'summary "$(last_run)"')" "$denials"
	assert_rows "$questions" "$verdicts" "$(root "$questions")" 'from krsi explain'
}

assert_rows() {
	[[ ${2%$'\n'} == "$3" ]] && return
	echo "$4 (wanted, got, row):"
	paste <(echo "$2") <(echo "$3") <(echo "$1") | awk -F'\t' '$1 != $2'
	false
}

# assert_untried N [ROUTE...]: of the Nth place in selftest's report, only these routes went untried, and those that
# are newer than the kernel.
assert_untried() {
	local place=$1 since route release wanted
	shift
	release=$(root 'uname -r | cut -d. -f1,2')
	wanted=$(printf '%s\n' "$@")
	while read -r since route; do
		printf '%s\n' "$since" "$release" | sort -CV || wanted+=$'\n'$route
	done <<-ROWS
		6.6  set-mode: fchmodat2
		6.11 listen: io_uring
		6.13 write: setxattrat
		6.14 exec: AT_EXECVE_CHECK
		6.14 exec: unsigned, by AT_EXECVE_CHECK
		6.15 kernel: mount, by open_tree_attr
		6.17 write: file_setattr
	ROWS
	assert_equal "$(root "routes untried $place" | grep -vxFf <(echo "$wanted"))" ''
	(($(root "routes ok $place | wc -l") > 40))
}

# Prints one JSON value for each event of the last `krsi run`.
last_events() { root "events \$(last_run) '$1'"; }
