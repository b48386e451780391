# SPDX-License-Identifier: GPL-2.0-or-later
# What the scripts that run guests make of one that dies.
load helpers

setup() {
	source "$PROJECT/scripts/lib/guest.sh"
	export KRSI_RUN=$BATS_TEST_TMPDIR KRSI_ACCEL=tcg
	mkdir "$KRSI_RUN"/{n1,n2}
}

teardown() { :; }

@test "only a stale breakpoint, or impossible flags in the first sound dump, is blamed on QEMU" {
	local verdict console
	while read -r verdict console; do
		echo -e "$console" >"$KRSI_RUN/n2/console"
		run emulator_crashed
		assert_equal "$status $console" "$verdict $console"
	done <<-'END'
		0 Oops: int3: 0000 [#1] PREEMPT SMP NOPTI
		0 RSP: 0018:ffffc90000083d98 EFLAGS: 0fd80046
		1 Oops: 0000 [#1] SMP NOPTI\nOops: int3: 0000 [#2] SMP NOPTI
		1 RSP: 0018:ffffc90000083d98 EFLAGS: 00210286\nRSP: 0018:ffffc90000083d98 EFLAGS: 0fd80046
		1 RSP: 6b6b:6b6b6b6b6b6b6b6b EFLAGS: 6b6b6b6b
	END
	echo 'Oops: int3: 0000 [#1] PREEMPT SMP NOPTI' >"$KRSI_RUN/n2/console"
	KRSI_ACCEL=kvm run -1 emulator_crashed
}

@test "a node is ended when the other has died, and not while that one is booting or stopped" {
	local survivor other pid
	for survivor in n1 n2; do
		other=$(tr 12 21 <<<"$survivor")
		sleep 60 3>&- &
		pid=$!
		echo "$pid" >"$KRSI_RUN/$survivor/pid"
		touch "$KRSI_RUN/$survivor/ready"
		end_survivor
		touch "$KRSI_RUN/$other/ready"
		stop_node "$other"
		end_survivor
		kill -0 "$pid"

		mkdir "$KRSI_RUN/$other"
		touch "$KRSI_RUN/$other/ready"
		end_survivor
		wait "$pid" && status=0 || status=$?
		assert_equal "$(kill -l "$status")" TERM
		rm "$KRSI_RUN"/*/{pid,ready}
	done
}
