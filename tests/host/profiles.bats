# SPDX-License-Identifier: GPL-2.0-or-later
# krsi check, show, list and explain.
load helpers

# Each row is a profile's keys, on line 2 of its file, and the error that they give.
BAD='"rules": [{"deny": "connect", "too": ["any"]}]|unknown key '\''too'\''; did you mean '\''to'\''?
"rules": [{"deny": "connect", "to": []}]|empty list
"rules": []|empty list
"rules": [{"deny": "conect"}]|did you mean '\''connect'\''?
"rules": [{"deny": "read", "allow": "write"}]|one verdict
"rules": [{"path": "/x"}]|no verdict
"rules": [{"deny": ["read", "connect"], "path": "/x"}]|doesn'\''t take '\''path'\''
"rules": [{"deny": "read", "path": "x"}]|not an absolute path
"rules": [{"deny": "read", "path": "~/.ssh"}]|write ${home}
"rules": [{"deny": "read", "path": "/home/*/.ssh"}]|wildcard
"rules": [{"deny": "read", "path": 7}]|must be text
"rules": [{"deny": "signal", "signals": [65]}]|not a value of '\''signals'\''
"rules": [{"deny": "set-mode", "bits": "other_write"}]|did you mean '\''other-write'\''?
"rules": [{"deny": "exec", "fileless": "true"}]|true or false
"rules": [{"deny": "read", "alert": "yes"}]|true or false
"rules": [{"deny": "read", "errno": "EINTR"}]|would make callers retry
"rules": [{"deny": "read", "id": "a b"}]|not a rule id
"rules": [{"deny": "accept", "program": "/x"}]|doesn'\''t take '\''program'\''
"rules": [{"deny": "connect", "from": "any"}]|doesn'\''t take '\''from'\''
"otherwise": {"wirte": "deny"}|did you mean '\''write'\''?
"otherwise": {"write": "audit"}|must be '\''allow'\'' or '\''deny'\''
"mode": "permissive"|must be '\''enforce'\'' or '\''audit'\''
"includes": ["restricted"]|did you mean '\''include'\''?
"include": ["Bad Name"]|not a profile name
"block": "yes"|true or false'

# The same, for faults that a JSON Schema can't see.
UNSEEN='"mode": "audit", "mode": "enforce"|duplicate key '\''mode'\''
"mode": "audit", "Mode": "enforce"|duplicate key '\''mode'\''
"include": ["restricted",]|trailing comma
"comment": "a\u0000b"|hold ?u0000; remove it
"a\u0000b": 1|hold ?u0000; remove it
"rules": [{"allow": "read", "alert": true}]|put an audit rule with '\''alert'\'' before it
"mode": "audit" // for now|JSON has no comments
'\''mode'\'': 1|straight double quotes
"include": ["restrictd"]|did you mean '\''restricted'\''?
"include": ["p"]|include cycle: p -> p
"rules": [{"deny": "read", "path": "/${usr}"}]|did you mean '\''user'\''?
"rules": [{"deny": "connect", "to": "10.0.0.1:99999"}]|not a port
"rules": [{"deny": "accept", "from": "10.0.0.1:80"}]|give the job'\''s own port in
"rules": [{"id": "a", "deny": "read"}, {"id": "a", "deny": "write"}]|already used'

@test "the shipped profiles and blocks pass check and the schema" {
	run -0 krsi check
	assert_output '0 errors, 0 warnings'
	validate "$PROJECT"/policies/*/*.json
}

@test "an error names the file, the line and the fix" {
	local keys message
	while IFS='|' read -r keys message; do
		printf '{"version": 1,\n%s}' "$keys" >krsi/p.json
		run -1 krsi check
		assert_output "error: $SITE/krsi/p.json:2: *$message"
	done <<<"$BAD"$'\n'"$UNSEEN"
	for keys in '```json\n{"version": 1}\n```\n' '{"version": 1}\n```\n'; do
		printf %b "$keys" >krsi/p.json
		run -1 krsi check
		assert_output "p.json:[12]: backticks are Markdown's"
	done
	printf '{"version": 2}' >krsi/p.json
	run -1 krsi check krsi/p.json
	assert_output 'this release reads "version": 1, not 2'
	run -2 krsi check missing.json
}

@test "the schema rejects what the parser rejects, and has the same operations and values" {
	local keys message
	while IFS='|' read -r keys message; do
		profile p "$keys"
		run ! validate krsi/p.json
	done <<<"$BAD"
	local schema=$PROJECT/policies/profile.schema.json op selector
	assert_equal "$(jq -r '."$defs".operation.enum | join(", ")' "$schema")." "$(krsi explain --help | sed -n 's/^Operations: //p')"
	for selector in set-mode:bits connect:protocol trace:peer socket:family kernel:feature signal:signals read:errno; do
		profile p "\"rules\": [{\"deny\": \"${selector%:*}\", \"${selector#*:}\": \"?????????\"}]"
		assert_equal "$(jq -r ".\"\$defs\".${selector#*:}.enum | join(\", \")" "$schema")" "$(krsi check | sed -n 's/.*choose from: //p')"
	done
	for op in $(jq -r '."$defs".operation.enum[]' "$schema"); do
		profile p "\"rules\": [{\"deny\": \"$op\", \"$([[ $op == kernel ]] && echo bits || echo feature)\": \"x\"}]"
		assert_equal "$(jq -r --arg op "$op" '[."$defs".rule.dependentSchemas | to_entries[] | select(.value.properties.deny | tojson | contains("\"\($op)\"")) | .key] | join(", ")' "$schema")" \
			"$(krsi check | sed -n 's/.*it takes: //p')"
	done
}

@test "a byte order mark, CRLF, UTF-16 and another letter case read the same as a clean file" {
	local clean='{"version": 1,
		"mode": "audit", "rules": [{"deny": ["set-mode"], "bits": ["setuid"], "errno": "EACCES"}], "otherwise": {"connect": "deny"}}' wanted
	echo "$clean" >krsi/p.json
	wanted=$(krsi show p)
	for change in "sed 1s/^/\xef\xbb\xbf/" 'sed s/$/\r/' 'iconv -t UTF-16' 'tr a-zA-Z A-Za-z'; do
		$change <<<"$clean" >krsi/p.json
		assert_equal "$(krsi show p)" "$wanted"
	done
}

@test "unreachable rules, and allowing by program, are warnings" {
	profile p '"rules": [{"id": "wide", "allow": "connect", "to": "10.0.0.0/8"},
		{"id": "narrow", "deny": "connect", "to": "10.1.0.0/16:22"}, {"id": "fine", "deny": "connect", "to": "any:22"},
		{"id": "trusting", "allow": "read", "program": "/usr/bin/cat"}]'
	run -0 krsi check
	assert_output 'p.json:2: rule narrow is unreachable, since rule wide' 'rule trusting allows by program' '2 warnings'
}

@test "files that a user could change are refused" {
	profile p '"include": "restricted"'
	chown 1234 krsi/p.json
	run -1 krsi check
	assert_output 'p.json belongs to uid 1234'
	chown 0 krsi/p.json && chmod g+w krsi
	run -1 krsi check
	assert_output "chmod go-w $SITE/krsi"
	chmod g-w krsi && mkdir -m 777 open && mv krsi/p.json open && ln -s ../open/p.json krsi
	run -1 krsi check
	assert_output 'open can be changed'
}

@test "the plugstack line is checked, through includes" {
	mkdir conf.d && echo 'include conf.d/*.conf' >plugstack.conf
	printf '# ours\noptional spank_krsi.so require.all=mpi default=restrictd\n' >conf.d/krsi.conf
	run -1 krsi check
	assert_output "krsi.conf:2: Slurm ignores an optional plugin's refusals" "'mpi' is a block" "there is no policy 'restrictd'"
}

@test "each limit holds, and one past it is an error" {
	rules() { jq -n "{version: 1, rules: [range($1) | {deny: \"read\", path: \"/\(.)\"}]}" >krsi/p.json; }
	values() { jq -n "{version: 1, rules: [{deny: \"$1\", $2: [range($3) | \"$4\"]}]}" >krsi/p.json; }
	rules 512 && krsi check
	rules 513 && run -1 krsi check && assert_output 'the limit is 512'
	rules 510 && profile q '"include": ["p", "restricted"]' && run -1 krsi check && assert_output 'limit of 512 rules' && rm krsi/q.json
	values read path 16384 '/a/\(.)' && run -1 krsi explain p read /a/16383/x
	values read path 16385 '/a/\(.)' && run -1 krsi check && assert_output 'limit of 16384 values'
	values connect to 16384 '10.0.0.1:\(. + 1)' && run -1 krsi explain p connect 10.0.0.1:16384
	values connect to 16385 '10.0.0.1:\(. + 1)' && run -1 krsi check && assert_output 'limit of 16384 values'
	values read path 1 "/$(printf %0256d 0)" && run -1 krsi check && assert_output '255 bytes a name'
	values read path 1 "$(printf '/a%.0s' {1..2048})" && run -1 krsi check && assert_output 'limit of 4095 bytes'
	truncate -s 17M krsi/p.json && run -1 krsi check && assert_output 'larger than the limit'
}

@test "plugstack rules come first, then the file's, then the includes'; the outermost otherwise wins" {
	profile restricted '"include": ["shipped:restricted"], "rules": [{"id": "file", "allow": "connect", "to": "10.8.0.0/16"}]'
	profile open '"include": ["audit"], "otherwise": {"connect": "allow"}'
	plugstack profile.restricted.deny.connect=10.8.0.4
	run -1 krsi explain restricted connect 10.8.0.4:80
	assert_output 'deny (EPERM)' 'rule plugstack-restricted-1'
	run -0 krsi explain restricted connect 10.8.0.5:22
	assert_output 'allow by rule file'
	run -1 krsi explain restricted connect 198.51.100.1:80
	assert_output 'rule otherwise-connect' 'Fetch what you need'
	run -0 krsi explain open connect 198.51.100.1:80
	run -1 krsi explain open set-mode setuid
	run -0 krsi explain audit set-mode setuid --json
	assert_equal "$(jq -r '.rules[0].verdict' <<<"$output")" would-deny
}

@test "explain takes accept's caller, and knows connect's peer on other nodes by its address" {
	profile p '"include": "isolated", "rules": [{"allow": "accept", "from": "10.1.0.0/24", "on": "any:8888"}]'
	run -0 krsi explain p accept user
	run -0 krsi explain p accept outside --from 10.1.0.7 --on 10.2.0.1:8888
	run -1 krsi explain p accept outside --from 10.1.0.7 --on 10.2.0.1:8889
	run -1 krsi explain p accept outside --from 10.1.1.7 --on 10.2.0.1:8888 --protocol udp
	assert_output 'rule private-ports'
	echo 'NodeName=n[1-3] NodeAddr=203.0.113.[1-3]' >>slurm.conf
	run -0 krsi explain sandbox connect 203.0.113.2:8888 -w 'n[1-2]'
	run -1 krsi explain sandbox connect 203.0.113.2:25 -w 'n[1-2]'
	run -1 krsi explain sandbox connect 203.0.113.3:8888 -w 'n[1-2]'
	run -0 krsi explain sandbox connect 127.0.0.1:8888 --peer job
	run -1 krsi explain sandbox connect 127.0.0.1:8888 --peer user
}

@test "trusted_hosts takes hosts and networks, and never all of them" {
	local value message
	plugstack trusted_hosts=10.1.0.0/16,login1 Trusted_Hosts=fd00::/64
	run -0 krsi check
	while IFS='|' read -r value message; do
		plugstack "trusted_hosts=$value"
		run -1 krsi check
		assert_output "plugstack.conf:1*$message"
	done <<-ROWS
		0.0.0.0/0|claim to be root
		any|a host or a network
		10.1.0.1:22|without a port
		10.1.0.0/33|from 0 to 32
		10.1.0.1,|not an IP address
		login*|not a host name
	ROWS
}

@test "@slurm has the controllers' ports and no others" {
	printf '%s\n' 'SlurmctldHost=a(198.51.100.1)' 'include more.conf' >>slurm.conf
	printf '%s\n' 'slurmctldport = 7000-7001 # two' 'AccountingStorageHost=198.51.100.2' >more.conf
	krsi explain restricted connect 198.51.100.1:7001
	krsi explain restricted connect 198.51.100.2:6819
	run -1 krsi explain restricted connect 198.51.100.1:6819
}

@test "list, and mistakes on the command line" {
	plugstack require.all=baseline
	echo '{' >krsi/broken.json
	run -0 krsi list
	assert_output 'baseline    enforce  required' 'broken      broken'
	refute_output mpi
	assert_equal "$(krsi list --all --json | jq -r '.[] | select(.name == "mpi").mode')" block
	run -2 krsi lsit
	assert_output "did you mean 'list'?"
	run -2 krsi list --jsno
	assert_output "did you mean '--json'?"
	run -2 krsi explain restricted connect 10.0.0.1
	assert_output 'give one address and port'
	run -2 krsi explain enclave write /tmp --user daemon
	assert_output 'give one with --account'
}
