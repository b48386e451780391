# SPDX-License-Identifier: GPL-2.0-or-later
# The promises, when parts of the node fail.
load helpers

# Starts a job that makes one denial now and another when told.
start_job() {
	ada 'touch f; submit -o out --krsi-policy=restricted --wrap "try chmod f 666; bash -c \"hold a\"; srun try chmod f 666" >id; eventually test -e a.held'
}

finish_job() {
	assert_equal "$(root 'touch a.go; await $(<id); grep -c EPERM out; summary $(<id)' | xargs)" '2 2'
}

next_job_works() {
	assert_equal "$(ada 'srun --krsi-policy=restricted try chmod f 666 2>/dev/null')" EPERM
}

@test "a job stays confined and is cleaned up across a restart of slurmd and the death of krsid" {
	root 'systemctl start krsid'
	start_job
	root 'eventually "events $(<id) .op | grep set-mode"; systemctl kill -s KILL krsid; systemctl stop krsid; systemctl restart slurmd'
	finish_job
	assert_equal "$(root 'events $(<id) .count; ls /run/krsi/jobs' | xargs)" '1 1'
}

@test "killing the prolog or epilog at any system call harms no other job" {
	only_with_all
	start_job
	root 'profile small "\"otherwise\": {\"exec-privileged\": \"deny\"}"'
	run root 'export KRSI_UID=2001 KRSI_CHOICE=small SLURM_JOB_USER=ada KRSI_JOB=9999
		$LAND; $LEAVE
		for ((call = 1; ; call++)); do kill-at $call $LAND || break; $LEAVE; [[ $(krsi metrics | grep "entries.*bindings") == *" 1" ]]; done >/dev/null; echo $call
		for ((call = 1; ; call++)); do $LAND; kill-at $call $LEAVE || break; done >/dev/null; echo $call
		ls /run/krsi/jobs | wc -l; krsi metrics | grep "entries.*bindings"
		jq -sc "group_by(.run) | map(map(.seq) | length == (unique | length)) | unique" /var/log/krsi/9999.n1.jsonl'
	assert_output $'[1-9][0-9]\n[1-9][0-9]\n1\nkrsi_map_entries{map="bindings"} 1\n\[true]'
	finish_job
	next_job_works
}

@test "killing the first prolog while it loads, or the last epilog while it unloads, leaves work that the next finishes" {
	only_with_all
	# `finish` says what the kill left, to show that it came in the midst of the work.
	run -0 root 'profile small "\"otherwise\": {\"exec-privileged\": \"deny\"}"; echo "required spank_krsi.so" >/etc/slurm/plugstack.conf
		export KRSI_UID=2001 KRSI_CHOICE=small SLURM_JOB_USER=ada KRSI_JOB=9999
		prolog="/usr/libexec/krsi/krsi-prolog land" epilog=/usr/libexec/krsi/krsi-epilog
		pins() { find /sys/fs/bpf/krsi -type f -name "$1" 2>/dev/null | wc -l; }
		finish() {
			case $(pins "krsi_*") in 0) (($(pins "*") == 0)) || echo "$1: only maps" ;; [1-9]) echo "$1: some links" ;; esac
			[[ $(krsi run small --user ada -- try exec /usr/bin/su 2>/dev/null) == EPERM && $(summary "$(last_run)") == 1 ]]
			krsi status --sweep >/dev/null
		}
		krsi status --sweep >/dev/null; $prolog >/dev/null; all=$(pins "*"); $epilog leave keep_loaded=yes >/dev/null; krsi status --sweep >/dev/null
		for call in 3 $((all - 5)); do kill-at --pins $call $prolog >/dev/null; finish load; done
		for call in 5 15; do $prolog >/dev/null; $epilog leave keep_loaded=yes >/dev/null; kill-at --pins $call $epilog unload >/dev/null; finish unload; done
		eventually is_clean'
	assert_equal "$(uniq <<<"$output" | xargs -d '\n')" 'load: only maps load: some links unload: some links unload: only maps'
}

@test "a prolog that is killed refuses its job, and drains nothing" {
	run root 'exec 9>/run/krsi/lock; flock 9; as ada sbatch -o out --krsi-policy=restricted --wrap "touch ran" 9>&-
		eventually pgrep -x krsi-prolog; kill -9 $(pgrep -ox krsi-prolog); flock -u 9; eventually is_over; cat out; test ! -e ran'
	assert_output 'the prolog was killed'
}

@test "when an epilog never runs, the next prolog writes the summary and sweeps" {
	start_job
	root 'chmod -x /usr/libexec/krsi/krsi-epilog; touch a.go; await $(<id); chmod +x /usr/libexec/krsi/krsi-epilog; ls /run/krsi/jobs | grep @n1'
	run root 'krsi why $(<id)'
	assert_output '0 of 1 node reported'
	assert_equal "$(root 'as ada srun true; eventually is_over; summary $(<id); ls /run/krsi/jobs')" 2
}

@test "a step with no job record is refused if a policy is asked for or required" {
	ada 'salloc -Q --no-shell; srun --jobid=$(squeue -ho %A) true'
	root 'rm -r /run/krsi/jobs/*'
	ada 'srun --jobid=$(squeue -ho %A) true'
	run -1 ada 'srun --jobid=$(squeue -ho %A) --krsi-policy=restricted touch ran'
	assert_output 'has no policy record'
	root 'plugstack require.all=restricted'
	run -1 ada 'srun --jobid=$(squeue -ho %A) touch ran'
	ada 'test ! -e ran; scancel -u ada; eventually is_over'
}

@test "a full or read-only log_dir stops no job, is reported, and loses nothing" {
	root 'mount -t tmpfs -o size=4k,mode=755 none /data; head -c 4096 /dev/zero >/data/filler; plugstack log_dir=/data; as ada touch f'
	next_job_works
	root 'eventually is_over; mount -o remount,ro,size=1m /data'
	next_job_works
	run root 'eventually is_over; krsi status; journalctl -t krsi -p err -o cat'
	assert_output 'Waiting: 2 for log_dir' 'No space left on device' 'Read-only file system'
	root 'mount -o remount,rw /data'
	next_job_works
	assert_equal "$(root 'eventually is_over; krsi report --json | jq -c .totals')" '{"jobs":3,"clean":0,"incomplete":0,"refused":0,"denied":3,"audited":0}'
}

@test "a log that a power cut left NULs in keeps its later records when it is added to" {
	start_job
	root 'log=/var/log/krsi/$(<id).n1.jsonl; cp $log start; { head -c 100 /dev/zero; sed "s/\"run\":\"/&0/; s/\"started\":\"20/\"started\":\"19/" start; cat start; } >$log'
	root 'touch a.go; await $(<id)'
	assert_equal "$(root 'krsi log $(<id) --json 2>/dev/null | jq -r .type | grep -v event' | xargs)" 'start start summary'
}

@test "when the kernel refuses a job's map, only that job is affected, and it leaves nothing" {
	start_job
	run -2 root 'maps=$(bpftool map show | grep -c krsi_); fail-bpf maps krsi run restricted --user ada -- touch ran || status=$?
		test ! -e ran; eventually "[[ \$(bpftool map show | grep -c krsi_) == $maps ]]"; exit $status'
	assert_output 'the kernel refused a map'
	finish_job
}

@test "many bindings, racing the last unload, never run a command unconfined and leave nothing" {
	only_with_all
	run -0 root "echo 'required spank_krsi.so' >/etc/slurm/plugstack.conf; profile small '\"otherwise\": {\"exec-privileged\": \"deny\"}'
		krsi status --sweep >/dev/null; eventually is_clean; before=\$(awk '/VmallocUsed/ { print \$2 }' /proc/meminfo)
		one='krsi run small --user ada -- try exec /usr/bin/su 2>/dev/null; true'
		for round in {1..5}; do seq 200 | xargs -P \$((round < 3 ? 2 : 16)) -I{} sh -c \"\$one\"; done | sort | uniq -c
		eventually is_clean; eventually '(( \$(awk \"/VmallocUsed/ { print \\\$2 }\" /proc/meminfo) < before + 1024 ))'"
	assert_equal "$(xargs <<<"$output")" '1000 EPERM'
}

@test "a node holds 1,024 bindings, and refuses the next" {
	only_with_all
	run root 'profile small "\"otherwise\": {\"exec-privileged\": \"deny\"}"
		krsi confine small --user ada >/dev/null; export KRSI_UID=2001 KRSI_CHOICE=small SLURM_JOB_USER=ada
		for job in {20001..21024}; do KRSI_JOB=$job $LAND; done | sort | uniq -c
		as ada try exec /usr/bin/su || true; krsi release
		sed -i "s/\"has_extern\":0/\"has_extern\":1/" /run/krsi/jobs/*/job.json; krsi status --sweep; eventually is_clean'
	assert_output '1024 DONE' 'job 21024 is refused: this node already has the limit of 1024 confined jobs' EPERM 'No job is confined'
}

@test "without bpf in the lsm= list, a confined job doesn't run and doctor names the fix" {
	only_with_all
	[[ ! -f $KRSI_RUN/n2/pid ]] || { root 'umount -lf /proj' && stop_node n2; }
	start_node "$KRSI_GUEST" n2 lsm=lockdown,capability,yama 3>&- </dev/null
	on n2 'install -d -m 1777 /work'
	run -1 on n2 'krsi doctor'
	assert_output 'ok    kernel' 'fail  lsm' 'add lsm=*yama*,bpf to the kernel' 'fail  denial'
	assert_equal "$(ada 'srun -p pair -w n2 echo plain; srun -p pair -w n2 --krsi-policy=audit echo audited 2>/dev/null' | xargs)" 'plain audited'
	ada 'sbatch -p pair -w n2 --krsi-policy=restricted --wrap "touch ran"; eventually "sinfo -h -n n2 -o %t | grep drain"; scancel -u ada; eventually is_over'
	run on n2 'test ! -e ran; krsi log; leftovers'
	root 'scontrol update nodename=n2 state=resume'
	stop_node n2
	assert_output 'gap: profile audit: bpf is not an active LSM' 'refused: bpf is not an active LSM'
}
