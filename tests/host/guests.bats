# SPDX-License-Identifier: GPL-2.0-or-later
# What the scripts that run guests make of one that dies.
load helpers

setup() {
	source "$PROJECT/scripts/lib/guest.sh"
	export KRSI_RUN=$BATS_TEST_TMPDIR KRSI_ACCEL=tcg
	mkdir "$KRSI_RUN"/{n1,n2}
}

teardown() { rm -rf "$KRSI_RUN"/n?; }

@test "only a stale breakpoint, or impossible flags in the first sound dump, is blamed on QEMU" {
	local verdict console
	while read -r verdict console; do
		echo -e "$console" >"$KRSI_RUN/n2/console"
		run emulator_crashed
		assert_equal "$status $console" "$verdict $console"
	done <<-'END'
		0 Oops: int3: 0000 [#1] PREEMPT SMP NOPTI
		0 Oops: int3: 0000 [#1] SMP NOPTI\nRIP: 0010:bpf_lsm_file_open+0x1/0x10\nCode: 90 90 0f <1f> 44 00 00 31 c0 c3 cc cc
		1 Oops: int3: 0000 [#1] SMP NOPTI\nRIP: 0010:0xffffffffc0201041\nCode: cc cc cc <cc> cc cc
		1 RIP: 0010:d_path+0x1f/0x90\nOops: int3: 0000 [#1] SMP NOPTI
		0 RSP: 0018:ffffc90000083d98 EFLAGS: 0fd80046
		1 Oops: 0000 [#1] SMP NOPTI\nOops: int3: 0000 [#2] SMP NOPTI
		1 RSP: 0018:ffffc90000083d98 EFLAGS: 00210286\nRSP: 0018:ffffc90000083d98 EFLAGS: 0fd80046
		1 RSP: 6b6b:6b6b6b6b6b6b6b6b EFLAGS: 6b6b6b6b
	END
	echo 'Oops: int3: 0000 [#1] PREEMPT SMP NOPTI' >"$KRSI_RUN/n2/console"
	KRSI_ACCEL=kvm run -1 emulator_crashed
}

@test "a soft lockup is blamed on QEMU only at a hook's entry on Linux 6.1, with no dump before it" {
	local verdict reason kernel place before
	while read -r verdict reason kernel place before; do
		printf '%s\r\n' "$before" "Kernel panic - not syncing: $reason" "CPU: 0 PID: 218 Comm: srun Tainted: G L $kernel #1" \
			"RIP: 0010:$place" 'RIP: 0010:bpf_lsm_file_open+0x0/0x10' >"$KRSI_RUN/n2/console"
		run emulator_crashed
		assert_equal "$status $reason $kernel $place $before" "$verdict $reason $kernel $place $before"
	done <<-'END'
		0 softlockup: 6.1.0-50-cloud-amd64 bpf_lsm_file_permission+0x0/0x10
		1 Fatal 6.1.0-50-cloud-amd64 bpf_lsm_file_permission+0x0/0x10
		1 softlockup: 6.12.57+deb13-cloud-amd64 bpf_lsm_file_permission+0x0/0x10
		1 softlockup: 6.1.0-50-cloud-amd64 bpf_lsm_file_permission+0x5/0x10
		1 softlockup: 6.1.0-50-cloud-amd64 bpf_prog_1f_krsi_open+0x0/0x90
		1 softlockup: 6.1.0-50-cloud-amd64 bpf_lsm_file_permission+0x0/0x10 RIP: 0010:d_path+0x1f/0x90
	END
}

@test "QEMU's fault on one node excuses no other fault on the other" {
	local dump
	echo 'Oops: int3: 0000 [#1] PREEMPT SMP NOPTI' >"$KRSI_RUN/n1/console"
	echo 'DEBUG: Debian GNU/Linux' >"$KRSI_RUN/n2/console"
	run -0 emulator_crashed
	run -1 emulator_crashed n2
	for dump in 'RIP: 0010:d_path+0x1f/0x90' 'Kernel panic - not syncing: System is deadlocked on memory' 'BUG: scheduling while atomic'; do
		echo "$dump" >"$KRSI_RUN/n2/console"
		run -1 emulator_crashed
		run -0 emulator_crashed n1
	done
}

@test "a crash does not explain a failure that the guest outlived" {
	local verdict results
	while read -r verdict results; do
		run failed_before_crash < <(echo -e "$results")
		assert_equal "$status $results" "$verdict $results"
	done <<-'END'
		0 1..3\nnot ok 1 a\nok 2 b\nnot ok 3 c
		1 1..3\nok 1 a\nnot ok 2 b\nnot ok 3 c
		1 1..3\nnot ok 1 a\nok 2 b # skip slow\nnot ok 3 c
		1 1..2\nnot ok 1 a\nok 2 b\n1..2\nok 1 c\nnot ok 2 d
	END
}

# A process that keeps a pid file as QEMU does. As it ends it records what a run's watcher could see at that moment.
start_process() {
	mkdir -p "$KRSI_RUN/$1"
	(
		trap 'rm "$KRSI_RUN/$1/pid"; has_lost_node && touch "$KRSI_RUN/lost"; exit' TERM
		echo "$BASHPID" >"$KRSI_RUN/$1/pid"
		while [[ -d $KRSI_RUN/$1 ]]; do sleep 0.1; done
	) &>/dev/null 3>&- 4>&- &
	wait_until 20 test -s "$KRSI_RUN/$1/pid"
	touch "$KRSI_RUN/$1/ready"
}

@test "a node is ended when the other has died, in whichever way" {
	local other signal pid
	for other in n1 n2; do
		for signal in TERM KILL; do
			start_process n1
			start_process n2
			pid=$(<"$KRSI_RUN/$other/pid")
			kill -s "$signal" "$pid"
			wait "$pid" || true
			end_survivor
			wait_until 20 test ! -e "$KRSI_RUN/n1/pid" -a ! -e "$KRSI_RUN/n2/pid"
			stop_node n1 && stop_node n2
		done
	done
}

@test "a node that is booting, or is stopped on purpose, has not died" {
	local pid
	run -1 has_lost_node
	start_process n1
	start_process n2
	pid=$(<"$KRSI_RUN/n2/pid")
	stop_node n2
	wait "$pid" || true
	run -1 has_lost_node
	[[ ! -e $KRSI_RUN/lost ]]
}
