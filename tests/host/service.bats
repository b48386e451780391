# SPDX-License-Identifier: GPL-2.0-or-later
load helpers

@test "the accounting service: access, bad messages, slow clients, crashes and retention" {
	python3 "$BATS_TEST_DIRNAME/service_test.py"
}

@test "past jobs: their rules, their files, replay and evidence" {
	python3 "$BATS_TEST_DIRNAME/history_test.py"
}

@test "tampering shows, and retention and resending are not tampering" {
	python3 "$BATS_TEST_DIRNAME/tampering_test.py"
}

@test "the first release's database, service and client" {
	if [[ ${KRSI_ALL:-} ]]; then
		export KRSI_RELEASED=$CACHE/released/prefix
		[[ -d $KRSI_RELEASED ]] || (
			mkdir -p "$CACHE/released" && cd "$CACHE/released"
			git -c safe.directory='*' -C "$PROJECT" archive d262e30 | tar -x
			autoreconf -i && ./configure --prefix="$KRSI_RELEASED" && make -j"$(nproc)" install
		) &>/dev/null
	fi
	python3 "$BATS_TEST_DIRNAME/upgrade_test.py"
}

@test "the accounting benchmark runs" {
	run -0 python3 -m harness.accounting "$SITE" --jobs 2000 --files 10 --nodes 50
	assert_output "50 nodes' reports"
}

@test "the sender: damage, and a large backlog" {
	python3 "$BATS_TEST_DIRNAME/sender_test.py"
}
