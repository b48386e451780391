# SPDX-License-Identifier: GPL-2.0-or-later
load helpers

@test "the accounting service: access, bad messages, slow clients, crashes and retention" {
	python3 "$BATS_TEST_DIRNAME/service_test.py"
}

@test "the accounting benchmark runs" {
	run -0 python3 -m harness.accounting "$SITE" --jobs 200 --nodes 50
	assert_output "50 nodes' reports"
}

@test "the sender: damage, and a large backlog" {
	python3 "$BATS_TEST_DIRNAME/sender_test.py"
}
