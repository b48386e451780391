# SPDX-License-Identifier: GPL-2.0-or-later
# What krsi suggest makes of events. The job's user is man, since every Debian has it, with a home.
load helpers

# suggests PROFILE reads rows of "RULE OP FIELDS", and leaves the suggestion in out.json and the notes in $output.
suggests() {
	jq -Rc 'capture("(?<rule>[^ ]+) (?<op>[^ ]+) ?(?<rest>.*)") | {rule, op} + ("{" + .rest + "}" | fromjson)' |
		jq -sc --arg name "$1" --argjson uid "$(id -u man)" '{v: 1, time: "2026-03-01T12:00:00.000Z", cluster: "test", node: "n1", job: 77, restart: 0, uid: $uid,
			user: "man", account: "lab", run: "1"} as $all | {nodes: 1, profiles: [{name: $name, sha256: "1", mode: "enforce"}]} as $about
			| map({action: "deny", profile: $name, count: 1} + .) | . as $events
			| [{type: "start"} + $about, (.[] | {type: "event"} + .), {type: "summary", denied: length, audited: 0, undetailed: 0,
				rules: (group_by([.rule, .op]) | map((.[0] | {action, profile, rule, op}) + {count: length}))} + $about]
			| to_entries[] | $all + {seq: (.key + 1), started: $all.time} + .value' >log/77.n1.jsonl
	run sh -c 'krsi suggest 77 >out.json'
}

HOME_=/var/cache/man
values() { jq -r ".rules[] | select(.id | startswith(\"suggested\")) | (.path // .to // [])[]" out.json | xargs; }

@test "no temporary file is named, and no rule opens the home" {
	suggests enclave <<-ROWS
		otherwise-write write "path": "/tmp/ccab.o"
		otherwise-write write "path": "/data/lab/tmp.x8Kq2ZpL/out"
		otherwise-write write "path": "/scratch/man/run-77/core.41233"
		otherwise-write write "path": "$HOME_/.history"
		otherwise-write write "path": "$HOME_/tmpk2_9xq1z"
		otherwise-write write "path": "$HOME_"
		no-outside-services unix-connect "path": "/tmp/ssh-Xk29LqPz/agent.4411", "peer": "outside"
	ROWS
	assert_equal "$(values)" '${home}/.history /data/${account} /scratch/${user}/run-${job} /tmp'
	assert_output "no narrow rule would allow this: write $HOME_/tmpk2_9xq1z" "allow this: write $HOME_"$'\n' 'allow this: unix-connect /tmp/ssh'
}

@test "many ports become a range that leaves ssh closed, and a deny is overridden only aloud" {
	suggests restricted < <(printf 'otherwise-connect connect "protocol": "tcp", "address": "192.0.2.1", "port": %s\n' 443 40001 40002 40003 40004)
	assert_equal "$(values) $output" '192.0.2.1:443 192.0.2.1:1024-65535 '
	run -1 krsi explain ./out.json connect 192.0.2.1:22
	suggests restricted <<<'no-ssh connect "protocol": "tcp", "address": "192.0.2.1", "port": 22'
	assert_output 'suggested-1 overrides the rule no-ssh'
	assert_equal "$(jq -r '.rules[0].comment' out.json)" 'Overrides no-ssh'
}

@test "a path is not widened over a named deny" {
	profile p '"rules": [{"id": "keys", "deny": "read", "path": "/opt/app/keys"}], "otherwise": {"read": "deny"}'
	suggests p < <(printf 'otherwise-read read "path": "/opt/%s"\n' app/{a,b,c} tool/{a,b,c} env/lib/python3.11/site-packages/x/y.py)
	assert_equal "$(values) $output" '/opt/app/a /opt/app/b /opt/app/c /opt/env /opt/tool '
}

@test "a suggestion can be saved over the profile that it came from, again and again" {
	local name port
	profile lab '"include": "restricted", "rules": [{"id": "own", "deny": "read", "path": "/etc/shadow"}]'
	for name in lab restricted audit; do
		for port in 80 443; do
			suggests $name <<<"otherwise-connect connect \"protocol\": \"tcp\", \"address\": \"192.0.2.1\", \"port\": $port"
			cp out.json krsi/$name.json
			krsi check
		done
		krsi explain $name connect 192.0.2.1:80
		run -1 krsi explain $name connect 192.0.2.1:81
	done
	run -1 krsi explain lab read /etc/shadow
}

@test "a listing opens no tree of data, a version is no job id, and another's home stays closed" {
	profile p '"otherwise": {"read": "deny", "write": "deny"}'
	suggests p <<-ROWS
		otherwise-read read "path": "/data"
		otherwise-read read "path": "$HOME_/.config"
		otherwise-read read "path": "/opt/tool-77/x"
		otherwise-write write "path": "${HOME_%/*}/bob/out"
	ROWS
	assert_equal "$(values)" '/opt/tool-77/x /var/cache/bob/out'
	assert_output 'this: read /data' '.config'
}
