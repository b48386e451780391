# SPDX-License-Identifier: GPL-2.0-or-later
# Lists, users' own profiles and the environment, as a node would take them.
load helpers

# Prints the profiles of such a job, or why it is refused.
chooses() { krsi show --user nobody --account lab --json "$1" | jq -r '.refused // (.profiles | map(.name) | join(" "))'; }

@test "a list gives each profile, with the blocks in front" {
	local choice wanted
	while IFS='|' read -r choice wanted; do
		run chooses "$choice"
		[[ $output == $wanted* ]] || { echo "$choice: $output" && false; }
	done <<-ROWS
		containers,restricted|containers+restricted
		baseline, debug ,restricted,cuda,debug|debug+cuda+baseline debug+cuda+restricted
		containers,cuda|*'cuda' is a block, which goes with a profile
		baseline,none|'none' has a meaning of its own
		baseline,|'' is not a profile name
		containers+baseline|'containers+baseline' is not a profile name
		baseline,restrictd|there is no policy 'restrictd'
		mine.json|*for your own file, write ./mine.json
		audit,baseline,restricted,shipped:audit,shipped:baseline|this job would have 5 profiles
	ROWS
	krsi explain containers,restricted set-mode other-write --sticky
	run -1 krsi explain restricted set-mode other-write --sticky
	assert_equal "$(krsi show containers+restricted --json | jq -r '.rules[0].id')" container-namespaces
}

@test "a user's file means what it would as the site's, however it was saved" {
	profile all '"include": ["debug", "baseline"], "otherwise": {"connect": "deny"}, "environment": {"unset": "A*", "set": {"B": "x=${job}"}, "default": {"C": ""}},
		"rules": [{"deny": ["read", "write"], "path": "/a", "follow_links": true, "errno": "ENOENT", "hint": "h"}, {"allow": "set-mode", "sticky": true}]'
	mkdir crlf utf16
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' krsi/all.json; } >crlf/all.json
	iconv -t UTF-16 krsi/all.json >utf16/All.JSON
	local file
	for file in krsi/all.json crlf/all.json utf16/All.JSON; do
		assert_equal "$(krsi show --user nobody --json $file | jq -r '.profiles[] | .name + " " + .sha256')" "user:all $(krsi show all --json | jq -r .sha256)"
	done
	validate krsi/all.json
}

@test "a mistake in a user's file is named, with its line" {
	local text wanted
	while IFS='|' read -r text wanted; do
		printf '{"version": 1,\n%s}' "$text" >mine.json
		run chooses ./mine.json
		assert_output "$wanted"
	done <<-ROWS
		"include": "restrictd"|./mine.json:2: there is no profile 'restrictd'; did you mean 'restricted'?
		"include": "./other.json"|./mine.json:2: './other.json' is a file; include the site's
		"block": true|./mine.json: your own profile can't be a block
		"rules": [{"allow": "read", "path": "/a", "follow_links": true}]|./mine.json:2: 'follow_links' is only for a deny or audit
		"rules": [{"deny": "read", "path": "/a", "alert": true}]|./mine.json:2: only the site's profiles can have 'alert'
		"rules": [{"deny": "read", "path": [$(seq -s, -f '"/%g"' 1025)]}]|./mine.json:2: your own profile can have at most 1024 values
		"rules": [{"allow": "connect", "to": [$(seq -s, -f '"h%g.invalid"' 65)]}]|./mine.json:2: your own profile can name at most 64 hosts
		"comment": "$(printf %040000d 0)"|./mine.json: a job's own profiles are limited to 32 KiB
		"environment": {"set": {"A": 1}}|./mine.json:2: 'A' must be text
		"environment": {"set": {"\$A": ""}}|./mine.json:2: '\$A' is not a variable's name
		"environment": {"set": {"A": "\${wrokdir}"}}|./mine.json:2: unknown value*did you mean 'workdir'
		"environment": {"set": ["A=1"]}|./mine.json:2: 'set' must be an object
	ROWS
	mkfifo fifo.json
	run chooses ./fifo.json
	assert_output ./fifo.json:
	mkdir a && echo '{"version": 1}' >mine.json && echo '{"version":1}' >a/mine.json
	assert_equal "$(chooses ./mine.json,a/mine.json)" 'two of the files would be called user:mine; rename one'
}

@test "the outermost word on a variable wins" {
	profile inner '"environment": {"set": {"A": "inner", "B": "inner", "C_KEY": "inner", "D": "inner"}, "unset": "E"}'
	profile outer '"include": "inner", "environment": {"set": {"A": "outer"}, "default": {"B": "outer"}, "unset": "*_KEY"}'
	assert_equal "$(krsi show outer --json | jq -c .environment)" '{"unset":["*_KEY","E"],"default":{"B":"outer"},"set":{"A":"outer","D":"inner"}}'
}

@test "a site's own agent stays its own, and check warns of a required workdir" {
	plugstack profile.agent.deny.read=/secret
	assert_equal "$(krsi show agent --json | jq -c '[.rules[].id, .environment]')" '["plugstack-agent-1",null]'
	run -0 krsi check
	assert_output "this line's 'agent' replaces the shipped one"
	plugstack require.all=agent
	run -0 krsi check
	assert_output 'agent allows by ${workdir}, which users pick'
}

@test "a user's profile can't stand for more than its share of names" {
	echo "{\"version\": 1, \"rules\": [{\"deny\": \"write\", \"path\": [$(seq -s, -f '"/%g${workdir}"' 200)]}]}" >mine.json
	assert_equal "$(chooses ./mine.json)" user:mine
	local deep
	deep=$(printf 'a/%.0s' {1..1000})
	mkdir -p "$deep" && cd "$deep"
	run chooses "$SITE/mine.json"
	assert_output 'more than the limit of 128 KiB'
}

@test "sandbox guards the same credentials from reading and from writing" {
	assert_equal "$(krsi show sandbox --json | jq '[.rules[] | select(.id | startswith("no-credential")) | .path] | [length, (unique | length)]' | xargs)" '[ 2, 1 ]'
}
