# SPDX-License-Identifier: GPL-2.0-or-later
# krsi why, log, report and suggest, on log_dir.
load helpers

setup() {
	make_site
	"$BATS_TEST_DIRNAME/records.py" | awk -F'"job":' '{ print >("log/" ($2 + 0) ".n1.jsonl") }'
	export TZ=UTC
}

jobs_of() { krsi log --json "$@" | jq .job | uniq | xargs; }

@test "why says what was denied, that nothing was, or that it can't know" {
	run -0 krsi why 1
	assert_output 'policy restricted denied 3 operations' 'Rule no-world-write of restricted denied 3' 'Hint: A hint.'
	run -0 krsi why 7_2
	assert_output 'Job 7_2: policy restricted denied nothing.'
	run -0 krsi why 2+1
	assert_output 'would have denied 100'
	run -0 krsi why 5
	assert_output '0 of 1 node reported'
	refute_output 'denied nothing'
	run -1 krsi why 99
	run -2 krsi why 4x
}

@test "log filters by job, user, account, rule and time" {
	assert_equal "$(jobs_of 1 -j 3,4.batch)" '1 3 4'
	assert_equal "$(jobs_of -u user3001) $(jobs_of -u 3002 -A LAB)" '1 2 3 4 5'
	assert_equal "$(jobs_of --rule otherwise-connect)" '3 4'
	assert_equal "$(jobs_of -S 2026-03-02 -E 03/03/26-13:00)" '2 3'
	run -1 krsi log -S now
	run -2 krsi log -S soon
}

@test "report adds up, ranks by jobs affected, and lists gaps" {
	assert_equal "$(krsi report --json | jq -c .totals)" '{"jobs":5,"clean":1,"incomplete":1,"refused":0,"denied":3,"audited":102}'
	assert_equal "$(krsi report --csv | xargs)" 'user,jobs,clean,incomplete,refused,denied,audited user3001,2,1,0,0,3,0 user3002,3,0,1,0,0,102'
	assert_equal "$(krsi report --csv --would-deny | cut -d, -f1,4,5 | xargs)" 'rule,jobs,count otherwise-connect,2,2 no-world-write,1,100'
	assert_equal "$(krsi report --csv --by profile -S 2026-03-03 -E 2026-03-05 | tail -n+2)" 'audit,2,0,0,0,0,102'
	run krsi report --gaps
	assert_output '5  user3002*0 of 1 nodes reported'
}

@test "hostile names stay text in every output" {
	local command
	for command in 'why 1' 'why 1 --json' log 'log --json' 'report --by account' 'report --by account --csv' 'report --html' 'report --json'; do
		run -0 sh -c "krsi $command"
		assert_output 1+1
		refute_output $'\e'
		refute_output $'\xe2\x80\xae'
		refute_output $'</script>\n'
	done
	run krsi report --html
	refute_output '<script'
	assert_output "according to $(krsi report --json | jq -er .source)"
	assert_equal "$(krsi report --by account --csv | python3 -c 'import csv, sys; rows = list(csv.reader(sys.stdin)); print(len(rows), len(rows[1]), rows[1][0][:5])')" "3 7 '=1+1"
}

@test "suggest makes the fewest rules, and a profile that passes check" {
	krsi suggest 1 3 4 >krsi/restricted.json
	assert_equal "$(jq -c '[.rules[] | del(.id, .comment)]' krsi/restricted.json)" \
		'[{"allow":"set-mode","bits":["other-write"],"path":["/data/run-${job}","/data/x"]},{"allow":"connect","to":["192.0.2.1:80","192.0.2.1:443"],"protocol":["tcp"]}]'
	krsi check
	run -1 krsi suggest 2
}

# Prints job 1's records, each changed by a jq filter.
variant() { jq -c "select(.job == 1) | $1" <("$BATS_TEST_DIRNAME/records.py"); }

@test "why counts each denial once for a job that has no summary" {
	{ variant 'select(.type != "summary")' && variant 'select(.type == "event") | .seq = 3 | .count = 14'; } >log/1.n1.jsonl
	assert_equal "$(krsi why 1 --json | jq -c '[.denied, .rules[].count, .rules[].events[].count]')" '[17,17,17]'
}

@test "why takes a running job's counts from its progress, until there is a summary" {
	variant 'select(.type != "summary") | .id = "a"' >log/1.n1.jsonl
	variant 'select(.type == "summary") | .type = "progress" | .seq = 9007199254740991 | .denied = 5 | .rules[0].count = 5
		| .event_counts = {a: 5}' >log/1.n1.0000000000000001.progress
	counts() { krsi why 1 --json | jq -c '[.denied, .rules[].count, .rules[].events[].count, .nodes_live, .complete]'; }
	assert_equal "$(counts) $(krsi log 1 --json | jq -r .type | xargs)" '[5,5,5,1,false] start event'
	variant . >log/1.n1.jsonl
	assert_equal "$(counts)" '[3,3,3,0,true]'
}

@test "a change is shown once for all its nodes, and its reason stays text" {
	local node
	for node in 1 2; do
		{
			variant "select(.type == \"start\") | .type = \"change\" | .seq = 4 | .change = \"quarantine\" | .order = \"a\"
				| .by = \"carol\" | .from = \"login\" | .reason = .account"
			variant .
		} | jq -c ".node = \"n$node\" | .run += \"$node\" | .nodes = 2" | jq -sc 'sort_by(.seq)[]' >"log/1.n$node.jsonl"
	done
	run -0 krsi why 1
	assert_output 'quarantined by carol on login: =1+1' 'It was left in quarantine.'
	refute_output $'\e'
	assert_equal "$(krsi report --changes --json | jq -c '[.changes[] | .job, .change, .nodes]')" '[1,"quarantine",2]'
	run -0 krsi report --html
	refute_output '<script>alert'
}

@test "records after NULs or a torn line are read, and the damage is reported" {
	local clean damage
	clean=$(krsi log 1 --json)
	for damage in '\0\0\0\0' '{"v":1,"ty\0\0\0' '\0\0\n' '{"v":1,"ty\n'; do
		{ head -n1 <<<"$clean" && printf %b "$damage" && tail -n+2 <<<"$clean"; } >log/1.n1.jsonl
		run -0 --separate-stderr krsi log 1 --json
		assert_equal "$output" "$clean"
		# shellcheck disable=SC2154 # bats sets it
		output=$stderr assert_output "$SITE/log/1.n1.jsonl is damaged"
	done
}

@test "jobs that Slurm gave one id stay apart, and a job's nodes and restarts stay together" {
	local later='.run = "new" | .started = "2026-03-01T12:05:00.000Z"' old new wanted
	while IFS='|' read -r old new wanted; do
		{ variant "$old" && variant "$later | $new"; } >log/1.n1.jsonl
		assert_equal "$old, $new: $(krsi why 1 --json | jq -c '[.denied, .earlier_jobs]')" "$old, $new: $wanted"
	done <<-'ROWS'
		.|.|[3,1]
		.|.node = "n2"|[3,1]
		.nodes = 2|.nodes = 2|[3,1]
		.nodes = 2|. + {nodes: 2, node: "n2", account: "other"}|[3,1]
		(., . + {restart: 1, run: "again", started: "2026-03-01T12:01:00.000Z"})|.|[3,1]
		.|.cluster = "other"|[3,1]
		.nodes = 2|. + {nodes: 2, node: "n2"}|[6,0]
		.nodes = 2|. + {nodes: 2, node: "n2", started: "2026-03-01T15:00:00.000Z"}|[3,1]
		. + {nodes: 2, time: "2026-03-01T16:00:00.000Z"}|. + {nodes: 2, node: "n2", started: "2026-03-01T15:00:00.000Z"}|[6,0]
		select(.type != "summary") + {nodes: 2}|. + {nodes: 2, node: "n2", started: "2026-03-02T15:00:00.000Z"}|[6,0]
		.|.restart = 1|[6,0]
		.|.replaces = "0000000000000001"|[3,0]
	ROWS
}

@test "two users whom Slurm gave one id each read their own job" {
	variant '.uid = 3002 | .run = "new" | .denied = 9' >log/1.n1.new.jsonl
	chown 3001 log/1.n1.jsonl && chown 3002 log/1.n1.new.jsonl && chmod 600 log/1.*
	why() { setpriv --reuid="$1" --regid="$1" --clear-groups krsi why 1 --json; }
	assert_equal "$(why 3001 | jq .denied) $(why 3002 | jq .denied)" '3 9'
	run -2 why 3003
	assert_output "only root and the job's owner"
}

@test "why takes -M, and says when it can't know" {
	variant '.cluster = "other" | .job = 8' >log/8.n1.jsonl
	run -0 krsi why -M Other 8
	run -1 krsi why -M other 1
	assert_output "can't tell" 'cluster other may keep its records elsewhere'
	run -1 env SLURM_CLUSTERS=other krsi why 1
	run -1 env SLURM_CONF="$SITE/none/slurm.conf" krsi why 1
	assert_output "can't tell" "the site's configuration is unknown"
	refute_output 'no policy'
}
