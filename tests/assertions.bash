# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# shellcheck disable=SC2154 # bats sets output and status

bats_require_minimum_version 1.5.0

assert_equal() {
	[[ $1 == "$2" ]] && return
	printf 'wanted: %s\ngot:    %s\n' "$2" "$1"
	false
}

# Each argument is a glob that must match part of the output of the last `run`.
assert_output() {
	local pattern
	for pattern in "$@"; do
		# shellcheck disable=SC2053
		[[ $output == *$pattern* ]] || { printf 'wanted: %s\nin:\n%s\n' "$pattern" "$output" && return 1; }
	done
}

refute_output() {
	# shellcheck disable=SC2053
	[[ $output != *$1* ]] || { printf 'unwanted: %s\nin:\n%s\n' "$1" "$output" && false; }
}
