# SPDX-License-Identifier: GPL-2.0-or-later
# alert, and alert_command.
load helpers

# Takes the command's script.
alerting() {
	root "rm -rf /run/krsi/alert*; touch /data/bait; as ada try read /data/bait
		install /dev/stdin /opt/on-alert <<<$(printf %q "#!/bin/sh"$'\n'"$1"); plugstack alert_command=/opt/on-alert"'
		profile p "\"rules\": [{\"id\": \"bait\", \"deny\": \"read\", \"path\": \"/data/bait\", \"alert\": true},
			{\"id\": \"poked\", \"deny\": \"signalled\", \"peer\": \"outside\", \"alert\": true}]"'
}

teardown() { root 'systemctl stop krsid'; }

@test "an alert goes to syslog, the metric and the command, even if the job ended while krsid was away" {
	alerting 'cat >>/work/heard; exit 3'
	root 'systemctl stop krsid; as ada batch --krsi-policy=p --wrap "try repeat 5 read /data/bait"'
	run root 'krsi doctor --quick; journalctl -t krsi -p warning..warning -n1 -o cat; krsi status'
	assert_output '"rule":"bait"*"alert":true' 'Waiting: 1 for alert_command'
	root 'systemctl start krsid; eventually "krsi metrics | grep \"failed.} 1\""'
	assert_equal "$(root 'jq -c "[.job, .rule, .path, .count]" heard')" "[$(root 'cat last-job'),\"bait\",\"/data/bait\",5]"
	assert_equal "$(metric 'alerts_total{rule="bait"}') $(metric alerts_waiting)" '5 0'
	root 'for name in $(grep -oE "krsi_[a-z_]+" /usr/share/krsi/prometheus-rules.yml); do krsi metrics | grep "^$name[{ ]"; done'
}

@test "a command that hangs, under a flood, delays no job or record and loses no count" {
	only_with_all
	alerting 'echo >>/work/heard; exec sleep 3000'
	root 'rm /data/bait; mkdir /data/bait; cd /data/bait; seq 2000 | xargs touch; systemctl start krsid'
	root 'as ada submit --krsi-policy=p --wrap "seq -f /data/bait/%g 2000 | xargs cat 2>/dev/null; bash -c \"hold a\"" >id; eventually test -e a.held -a -e heard
		as bob batch --krsi-policy=p --wrap "try read /data/bait/1"; eventually "((\$(wc -l <heard) == 2))"; touch a.go; await $(<id)'
	assert_equal "$(root 'summary $(<id); wc -l <heard' | xargs) $(metric 'alerts_total{rule="bait"}')" '2000 2 2001'
	[[ ! ${KRSI_ALL:-} ]] || root 'eventually "krsi metrics | grep \"timed_out.} 2\""; not pgrep -fx "sleep 3000"'
}

@test "the example quarantines a job for what it did, and not for what was done to it" {
	only_with_all
	alerting 'exec /usr/share/krsi/quarantine-on-alert'
	root 'systemctl start krsid; start_held --krsi-policy=p; not as ada kill -CONT $(pgrep -u ada sleep); eventually "krsi metrics | grep \"ok.} 1\""'
	assert_equal "$(root 'changes $(<id)')" ''
	root 'not as ada srun --jobid=$(<id) --overlap cat /data/bait; eventually "krsi metrics | grep \"ok.} 2\""'
	run -0 root 'krsi status; end_held'
	assert_output 'quarantined by root on n1: alert on n1: rule bait of p'
}
