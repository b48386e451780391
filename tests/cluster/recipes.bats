# SPDX-License-Identifier: GPL-2.0-or-later
# The docs' recipes, from the docs' own text. project.bats checks that each has a test here.
load helpers

# Takes doc_block's arguments, but for the language.
use_line() { doc_block "$1" "$2" plugstack "${3:-1}" | sed 's/ accounting=dbd//; s/$/ keep_loaded=yes/' | root 'cat >/etc/slurm/plugstack.conf'; }
use_profile() { doc_block profiles "$2" json | root "cat >/etc/slurm/krsi/$1.json"; }

# outcomes USER 'SRUN_OPTIONS' ATTEMPT... prints "ok" or "denied" for each. The guests have no route, which is not a denial.
outcomes() {
	local script
	script=$(printf 'try %s; ' "${@:3}")
	root "as $1 srun $2 bash -c '$script' 2>/dev/null || true" | sed -E 's/^(ENETUNREACH|ECONNREFUSED|EHOSTUNREACH)$/ok/; s/^EPERM$/denied/' | xargs
}

@test "Let jobs reach a licence server" {
	use_line profiles "$BATS_TEST_DESCRIPTION"
	assert_equal "$(outcomes ada '-A other' 'tcp 10.8.0.5 27000') $(outcomes ada '-A dbgap1' 'tcp 10.8.0.4 27000' 'tcp 10.8.0.5 27000')" 'ok ok denied'
}

@test "Change a shipped profile" {
	local attempts=('tcp 10.20.0.9 5000' 'tcp 10.20.0.9 22' 'write /gpfs/groups/lab/f' 'write /gpfs/groups/other/f')
	root 'install -d -o ada /gpfs/groups/{lab,other}; as ada touch /gpfs/groups/{lab,other}/f'
	assert_equal "$(outcomes ada '-A lab' "${attempts[@]}")" 'ok ok ok ok'
	use_profile restricted "$BATS_TEST_DESCRIPTION"
	use_line profiles "$BATS_TEST_DESCRIPTION"
	assert_equal "$(outcomes ada '-A lab --krsi-policy=enclave' "${attempts[@]}")" 'ok denied ok denied'
}

@test "Open each account's data only to its own jobs" {
	only_with_all
	local attempts=('read /data/a/f' 'write /data/a/f' 'read /data/b/f' 'write /data/b/f' 'read /data/ab/f' 'read /data/a/link')
	ada 'mkdir /data/{a,b,ab}; touch /data/{a,b,ab}/f; ln -s ../b/f /data/a/link'
	assert_equal "$(outcomes ada '-A a' "${attempts[@]}")" 'ok ok ok ok ok ok'
	use_profile own-data "$BATS_TEST_DESCRIPTION"
	use_line profiles "$BATS_TEST_DESCRIPTION"
	assert_equal "$(outcomes ada '-A a' "${attempts[@]}")" 'ok ok denied denied denied denied'
	assert_equal "$(outcomes ada '-A b --krsi-policy=none' "${attempts[@]:0:4}")" 'denied denied ok ok'
	run ! ada 'srun -A a/../b true || srun -A . true || srun true'
	assert_output 'is refused*is refused*is refused'
}

@test "Close a kernel hole for jobs, today" {
	local attempts=(io-uring userns 'socket 38 5 0')
	assert_equal "$(outcomes ada '' "${attempts[@]:0:2}")" 'ok ok'
	[[ $(outcomes ada '' 'socket 38 5 0') != denied ]]
	use_line profiles "$BATS_TEST_DESCRIPTION"
	assert_equal "$(outcomes ada '' "${attempts[@]}")" 'denied denied denied'
}

@test "Forbid RDMA" {
	root 'mkdir -p /dev/infiniband; [[ -e /dev/infiniband/uverbs0 ]] || mknod -m 666 /dev/infiniband/uverbs0 c 1 3'
	use_profile p "$BATS_TEST_DESCRIPTION"
	assert_equal "$(outcomes ada --krsi-policy=restricted 'write /dev/infiniband/uverbs0') $(outcomes ada --krsi-policy=p 'write /dev/infiniband/uverbs0')" 'ok denied'
	root 'rm -r /dev/infiniband'
}

@test "Let rootless containers use the user's systemd" {
	root 'install -d -o ada /run/user/2001; rm -f /run/user/2001/bus; as ada try unix-serve /run/user/2001/bus stream'
	use_line profiles "$BATS_TEST_DESCRIPTION"
	assert_equal "$(outcomes ada --krsi-policy=pods 'unix /run/user/2001/bus' bpf) $(outcomes ada --krsi-policy=restricted 'unix /run/user/2001/bus')" 'ok denied denied'
	root 'rm /run/user/2001/bus'
}

@test "From audit to enforcement" {
	only_with_all
	local attempt='tcp 192.0.2.1 2222'
	use_line rollout 'Audit every job'
	assert_equal "$(ada "batch --wrap 'try $attempt' | head -n1")" ok
	run -0 root 'krsi report --would-deny $(<last-job); krsi suggest $(<last-job) >suggested'
	assert_output otherwise-connect
	use_line rollout 'Enforce on one partition'
	assert_equal "$(outcomes ada '-p secure' "$attempt") $(outcomes ada '' "$attempt")" 'denied ok'
	use_line rollout 'Enforce everywhere'
	root 'cp suggested /etc/slurm/krsi/restricted.json; krsi check --strict'
	assert_equal "$(outcomes ada '' "$attempt" 'tcp 192.0.2.1 80') $(outcomes bob '' 'tcp 192.0.2.1 80')" 'ok denied ok'
}
