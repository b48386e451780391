# SPDX-License-Identifier: GPL-2.0-or-later
# sacct and the accounting service, with real slurmdbd. This runs last, since it changes the cluster.
load helpers

# The chmod that these tests' jobs are denied.
WORKS='as ada try chmod f 666; chmod 644 f'

setup_file() {
	need_n2
	root 'systemctl is-active -q slurmdbd || /opt/cluster/start-accounting'
	on n2 "plugstack accounting=n1; touch f; chown ada f; $WORKS"
}

setup() { root "reset_node; plugstack accounting=n1; as ada touch f; $WORKS; systemctl start krsi-acctd"; }

# The promise is 30 seconds, but a test has only deadlines.
assert_comment() {
	root "eventually 'sacct -XnP -o SystemComment -j $1 | grep -Fx \"$2\"' || { sacct -X -o JobID,JobIDRaw,SystemComment%80; journalctl -u krsi-acctd -n 10; false; }"
}

@test "sacct shows a two-node job's totals, and its owner can ask why from any node" {
	local id
	id=$(ada 'submit -p pair -N2 --krsi-policy=restricted --wrap "srun sh -c \"try repeat \\\$((SLURM_NODEID + 2)) chmod f 666\""')
	assert_comment "$id" krsi:v=1,policy=restricted,denied=5,audited=0,nodes=2/2
	run -0 on n2 "as ada krsi why $id"
	assert_output 'denied 5 operations' '5 x set other-write on /work/f by try'
	run -1 on n2 "as bob krsi why $id"
	on n2 'as ada krsi log -u ada >/dev/null'
	assert_equal "$(on n2 'not as bob krsi log -u ada 2>/dev/null; as bob krsi report --json | jq .totals.jobs')" 0
	root 'test -f /var/lib/krsi/accounting.db -a -d /var/spool/krsi; not as ada cat /var/lib/krsi/accounting.db; not as ada ls /var/spool/krsi'
}

@test "each task of an array, and each component of a heterogeneous job, has its own line" {
	only_with_all
	local id task het
	id=$(ada 'submit -a 1-3 --krsi-policy=restricted --wrap "try repeat \$SLURM_ARRAY_TASK_ID chmod f 666"')
	het=$(ada 'submit -p pair -w n1 --krsi-policy=restricted : -p pair -w n2 --krsi-policy=baseline --wrap "try chmod f 666"')
	for task in 1 2 3; do
		assert_comment "${id}_$task" "krsi:v=1,policy=restricted,denied=$task,audited=0,nodes=1/1"
	done
	assert_comment "$het+0" krsi:v=1,policy=restricted,denied=1,audited=0,nodes=1/1
	assert_comment "$het+1" krsi:v=1,policy=baseline,denied=0,audited=0,nodes=1/1
	assert_equal "$(ada "krsi why ${id}_2 --json | jq .denied")" 2
}

@test "a requeued job's line has all its runs, and text that isn't ours is kept" {
	only_with_all
	ada 'submit --krsi-policy=restricted --wrap "try chmod f 666; bash -c \"hold run\$SLURM_RESTART_COUNT\"" >id; eventually test -e run.held
		scontrol requeue $(<id); eventually "squeue -hj $(<id) -o %t | grep PD"; scontrol update job $(<id) StartTime=now+5; eventually test -e run1.held'
	root 'eventually "sacct -XnP -o State -j $(<id) | grep RUNNING"; systemctl stop krsi-acctd
		sacctmgr -i modify job where jobid=$(<id) set SystemComment="burst buffer: 50% full"; touch run1.go; systemctl start krsi-acctd'
	assert_comment "$(ada 'cat id')" 'burst buffer: 50% full krsi:v=1,policy=restricted,denied=2,audited=0,nodes=1/1'
}

@test "a node that hasn't reported is shown, and so are profiles that differ" {
	only_with_all
	root 'profile p "\"include\": \"restricted\""'
	on n2 'profile p "\"include\": \"baseline\""; chmod -x /usr/libexec/krsi/krsi-epilog'
	local id
	id=$(ada 'id=$(submit -p pair -N2 --krsi-policy=p --wrap "try chmod f 666"); await $id; echo $id')
	on n2 'chmod +x /usr/libexec/krsi/krsi-epilog'
	assert_comment "$id" krsi:v=1,policy=p,denied=1,audited=0,nodes=1/2,mismatch=1
	on n2 'krsi status --sweep'
	assert_comment "$id" krsi:v=1,policy=p,denied=1,audited=0,nodes=2/2,mismatch=1
}

@test "jobs that end while the service is stopped or frozen lose and double nothing" {
	root 'systemctl stop krsi-acctd'
	ada 'batch --krsi-policy=restricted --wrap "try repeat 7 chmod f 666"; mv last-job a'
	root 'krsi status | grep "for the accounting service"; cp -a /var/spool/krsi copy; systemctl start krsi-acctd; systemctl kill -s STOP krsi-acctd'
	ada 'batch --krsi-policy=restricted --wrap "try repeat 8 chmod f 666"'
	root 'systemctl kill -s KILL krsi-acctd; systemctl restart krsi-acctd; eventually "krsi metrics | grep \"spool_files 0\""
		cp copy/* /var/spool/krsi; /usr/libexec/krsi/krsi-send'
	assert_comment "$(ada 'cat a')" krsi:v=1,policy=restricted,denied=7,audited=0,nodes=1/1
	assert_comment "$(ada 'cat last-job')" krsi:v=1,policy=restricted,denied=8,audited=0,nodes=1/1
	run -0 --separate-stderr ada 'krsi log --local $(<a) --json'
	assert_equal "$(ada 'krsi log $(<a) --json')" "$output"
}

@test "why finds the service on a configless login node" {
	ada 'batch -p pair -w n1 --krsi-policy=restricted --wrap "try chmod f 666"'
	local login
	login="mount -t tmpfs none /etc/slurm; mount -t tmpfs none /run/slurm || true; as ada krsi why $(ada 'cat last-job')"
	run -0 on n2 "eventually \"SLURM_CONF_SERVER=n1 unshare -m bash -c '$login' | grep 'denied 1 operation'\""
	run -1 on n2 "unshare -m bash -c '$login'"
	assert_output "can't tell*configuration is unknown"
}

@test "doctor makes a real query" {
	run root 'set +e; doctor() { as ada krsi doctor | grep " accounting "; }; plugstack accounting=n1; doctor; plugstack accounting=n1:6817; doctor
		plugstack accounting=n1; cp /etc/slurm/*.conf .; echo AuthInfo=socket=/work/none >>slurm.conf; SLURM_CONF=/work/slurm.conf doctor'
	assert_output "ok    accounting*warn  accounting      n1:6817 doesn't answer a query*warn  accounting*munge"
}

@test "records wait while the spool's disk is full; past every bound, the loss is on record" {
	only_with_all
	local job='as ada batch --krsi-policy=restricted --wrap "try repeat 9 chmod f 666" >/dev/null'
	root "eventually 'krsi metrics | grep \"spool_files 0\"'; mount -t tmpfs -o size=4k,mode=700 none /var/spool/krsi; head -c 4096 /dev/zero >/var/spool/krsi/.filler; $job"
	run root 'krsi status; umount /var/spool/krsi; krsi status --sweep'
	assert_output 'Waiting: 1 for the spool'
	assert_comment "$(ada 'cat last-job')" krsi:v=1,policy=restricted,denied=9,audited=0,nodes=1/1
	# A file's name says how much room it takes, and the lock keeps the sender from these.
	run root "exec 9>/var/spool/krsi/.lock; flock 9; touch /var/spool/krsi/1.full.268435456 /run/krsi/unspooled/1.full.33554432; $job 9>&-
		krsi metrics; rm /var/spool/krsi/1.full.* /run/krsi/unspooled/*; krsi why --local \$(<last-job)"
	assert_output 'krsi_lost_reports_total 1' 'krsi_spool_bytes 2684' 'denied 9 operations' 'Gap: its records could not wait for the accounting service'
}

@test "a job whose events don't fit in the spool sends its totals, and a gap" {
	root "eventually 'krsi metrics | grep \"spool_files 0\"'; exec 9>/var/spool/krsi/.lock; flock 9; touch /var/spool/krsi/1.full.$((268435456 - 5 * 4096))
		as ada touch f{1..40}; as ada batch --krsi-policy=restricted --wrap 'chmod 666 f?*' 9>&- >/dev/null
		rm /var/spool/krsi/1.full.*; exec 9>&-; /usr/libexec/krsi/krsi-send"
	assert_equal "$(ada 'krsi why $(<last-job) --json | jq -c "[.denied, .complete]"; krsi log $(<last-job) --json | jq -r .type' | xargs)" \
		'[40,false] start gap summary'
}

@test "why answers for a running job from another host, and sacct shows a quarantine" {
	only_with_all
	local id
	on n2 'systemctl start krsid'
	id=$(ada 'submit -p pair -w n2 --krsi-policy=restricted --wrap "try repeat 7 chmod f 666; exec sleep 3000"')
	run -0 ada "eventually 'krsi why $id | grep \"7 x set\"'; krsi why $id; krsi log $id --json | jq -r .type | sort -u | xargs"
	assert_output 'denied 7 operations' 'It is still running' '7 x set other-write on /work/f by try' 'Hint: Share' $'\nevent start'
	assert_equal "$(on n2 "eventually 'as ada krsi why --local $id | grep \"7 x set\"'; not as bob krsi why --local $id 2>/dev/null")" ''
	root "krsi quarantine $id; scancel $id"
	assert_comment "$id" krsi:v=1,policy=restricted,denied=7,audited=0,nodes=1/1,quarantine=on
	run -0 ada "krsi why $id --json | jq -c '[.denied, .complete, .nodes_live, .changes[].nodes]'"
	assert_output '\[7,true,0,\["n2"\]\]'
	assert_equal "$(on n2 "systemctl stop krsid; ls /var/log/krsi | grep ^$id.n2")" "$id.n2.jsonl"
}

@test "a job that ran with the plugin missing from a node is a gap, in the report and in the evidence" {
	local both alone
	root 'plugstack accounting=n1 require.account.lab=restricted; date +%FT%T >since'
	on n2 ': >/etc/slurm/plugstack.conf'
	ada 'batch -A lab -p pair -w n1 --wrap true; batch -p pair -w n1 --wrap true'
	both=$(ada 'submit -A lab -p pair -N2 --wrap "srun true; scontrol update job \$SLURM_JOB_ID NumNodes=1; sleep 2"')
	alone=$(ada "await $both; submit -A lab -p pair -w n2 --wrap true")
	run root "await $alone; eventually 'sacct -XnP -o State -j $alone | grep COMPLETED'; eventually 'krsi log $both | grep summary'
		krsi report --gaps -S \$(<since) --json | jq -c '[.sacct.jobs, .totals.jobs, [.gaps[].job]]'; as ada krsi report --gaps -S \$(<since)
		krsi evidence -A lab -S \$(<since) -o folder; cut -d, -f1,5- folder/gaps.csv; as bob krsi report --gaps -S \$(<since) --json | jq -c .gaps"
	on n2 'plugstack accounting=n1'
	assert_output "\[3,3,\[$both,$alone\]\]" "$alone*restricted*no records from n2" '3 jobs, with 2 gaps' "$both,*n2*$alone,*n2" $'\n\[\]'
	run -0 root 'SLURM_CONF=$(sed "\$a AccountingStoragePort=1" /etc/slurm/slurm.conf >slurm.conf; cp /etc/slurm/plugstack.conf .; echo /work/slurm.conf) krsi report --gaps'
	assert_output "A job that sent no records would not show here, since sacct can't be asked"
}

@test "after a restore, resend brings back a job and its rules, and syslog shows both" {
	only_with_all
	local verify='journalctl -t krsi-acctd -t krsi -o cat --since "$(<since)" | krsi-acctd --verify --heads -'
	root 'date "+%F %T" >since; profile p "\"include\": \"restricted\", \"rules\": [{\"id\": \"as-it-was\", \"deny\": \"keyring\"}]"; systemctl stop krsi-acctd; cp -a /var/lib/krsi backup; systemctl start krsi-acctd
		as ada batch --krsi-policy=p --wrap "try chmod f 666"; rm /etc/slurm/krsi/p.json'
	root 'eventually "krsi log $(<last-job) | grep summary"; eventually "journalctl -n 50 -o cat | grep -F \"\$(krsi-acctd --verify | tail -n 1)\""'
	root "$verify"
	run -0 on n2 "as ada krsi show --job $(root 'cat last-job')"
	assert_output as-it-was
	run -1 root "systemctl stop krsi-acctd; rm /var/lib/krsi/accounting.db*; cp -a backup/accounting.db* /var/lib/krsi; $verify"
	assert_output 'a backup was restored'
	root 'systemctl start krsi-acctd; eventually krsi resend -S "$(tr " " T <since)"'
	run -0 on n2 "as ada krsi show --job $(root 'cat last-job'); as ada krsi why $(root 'cat last-job')"
	assert_output as-it-was 'denied 1 operation'
}

@test "a QOS is the controller's word, and a job is refused if the controller can't give it" {
	only_with_all
	root 'sacctmgr -i add qos export,free; plugstack require.qos.EXP*=restricted require.all=baseline exempt.qos.free=baseline require.qos.exprot=audit'
	policy() { ada "$1 sh -c 'echo \${SLURM_KRSI_POLICY:-none}'"; }
	assert_equal "$(policy 'SLURM_JOB_QOS=free srun --qos=export') $(policy 'srun --qos=free') $(policy 'SLURM_JOB_QOS=free srun')" 'restricted,baseline none baseline'
	run -1 root 'krsi check --strict'
	assert_output "no qos matches 'exprot'; did you mean 'export'?" 'users can claim any QOS'
	run root 'export KRSI_JOB=999999 KRSI_UID=2001; /usr/libexec/krsi/krsi-prolog land require.all=baseline exempt.qos.*=baseline 2>&1
		$LEAVE'
	assert_output "is refused: can't tell whether exempt.qos"
}

@test "a job gets the policy of the account and QOS that it starts with, whatever scontrol update does" {
	root 'sacctmgr -i add qos strict,loose; sacctmgr -i add account lab,other; sacctmgr -i add user ada account=lab,other
		eventually "scontrol show assoc_mgr users=ada flags=assoc | grep Account=lab"; plugstack require.qos.strict=restricted require.account.lab=baseline'
	policy() { ada "id=\$(submit -H -o out $1 --wrap 'echo \${SLURM_KRSI_POLICY:-none}'); eventually scontrol update job \$id $2; scontrol release \$id; await \$id; cat out"; }
	assert_equal "$(policy '-A other -q loose' 'Account=lab QOS=strict') $(policy '-A lab -q strict' 'Account=other QOS=loose')" 'restricted,baseline none'
	# Root may do what Slurm refuses a user.
	run root 'start_held -A lab -q strict; for change in Account=other QOS=loose; do as ada scontrol update job $(<id) $change || scontrol update job $(<id) $change || true; done
		as ada srun --jobid=$(<id) --overlap try chmod f 666; end_held'
	assert_output EPERM
}
