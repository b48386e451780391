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

# doc_block PAGE HEADING LANGUAGE [N] prints a code block of that section of the docs.
doc_block() {
	awk -v heading="$2" -v fence="\`\`\`$3" -v wanted="${4:-1}" '/^```$/ { inside = copying = 0 } copying { print; found = 1 }
		!inside && /^#+ / { here = substr($0, index($0, " ") + 1) == heading }
		/^```./ { inside = 1; copying = here && $0 == fence && ++seen == wanted } END { exit !found }' "$PROJECT/docs/$1.md"
}
