# SPDX-License-Identifier: GPL-2.0-or-later
# What each backported kernel, and the arm64 guest, must pass.
load ../cluster/helpers

@test "selftest finds nothing wrong" {
	run -0 root 'open_every_route; krsi selftest --json /data >report || { jq -c ".directories[].probes[] | select(.status == \"wrong\")" report; false; }'
	local narrow=()
	[[ $KRSI_GUEST != arm64 ]] || narrow=('write: FS_IOC_SETFLAGS, 32-bit' 'kernel: userns, by unshare, 32-bit' 'keyring: reading a key, 32-bit')
	assert_untried 0 "${narrow[@]}"
	assert_untried 1 "${narrow[@]}"
}

@test "a restricted job runs, is denied a chmod, and krsi why shows it" {
	assert_equal "$(ada 'touch f; batch --wrap "chmod 666 f; stat -c %a f"; chmod 644 f')" 666
	run ada 'PATIENCE=400 batch --krsi-policy=restricted --wrap "chmod 666 f; stat -c %a f"'
	assert_output $'Operation not permitted\n644'
	assert_equal "$(root 'krsi status --json | jq .builds[0].casts')" true
	run -0 ada 'krsi why $(<last-job)'
	assert_output '1 x set other-write on /work/f by chmod'
}

@test "a job with no policy stops appending and streaming in quarantine, and goes on after a lift" {
	root 'start_sink; as ada submit -o out --wrap "bash -c \"suspect stream 127.0.0.1 7100\"" >id; PATIENCE=400 grow appended received
		krsi quarantine --local $(<id); sizes appended >before; eventually "((\$(krsi status --json | jq .jobs[0].denied) > 5))"
		sizes appended | cmp - before; krsi quarantine --local --lift $(<id); grow appended received; touch stop; await $(<id)'
	assert_equal "$(root 'summary $(<id)')" "$(root 'cat refusals')"
}
