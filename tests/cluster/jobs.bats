# SPDX-License-Identifier: GPL-2.0-or-later
# A policy's life with a real Slurm job.
load helpers

OPERATIONS='rm -f f; touch f; try chmod f 666; try exec /usr/bin/su; try tcp 192.0.2.1 80; try listen 127.0.0.1 7000; try signal $(<outsider) 18; true'

@test "each operation is denied through sbatch, salloc and srun, and works without the policy" {
	root 'profile r "\"rules\": [{\"deny\": \"listen\", \"on\": \"any:7000\"}], \"include\": \"restricted\""'
	ada "setsid sleep 600 &>/dev/null & echo \$! >outsider; echo 'echo \$SLURM_JOB_ID >id; $OPERATIONS' >operations"
	local launch
	for launch in 'batch OPTION --wrap "bash operations"' 'salloc -Q OPTION srun bash operations' 'srun OPTION bash operations'; do
		assert_equal "$(ada "${launch/OPTION/}" | xargs)" 'ok ok ok ok ok'
		run ada "${launch/OPTION/--krsi-policy=r}"
		assert_output $'EPERM\nEPERM\nEPERM\nEPERM\nEPERM' 'krsi: policy r denied 5 operations on n1 (see: krsi why ' \
			'krsi:   1 x set other-write on /work/f by try (rule no-world-write)'
		assert_equal "$(ada 'await $(<id); events $(<id) .op' | xargs)" 'set-mode exec-privileged connect listen signal'
	done
}

@test "records have their fields, reach syslog, and only root and the owner can read them" {
	ada 'batch -A lab --krsi-policy=restricted --wrap "touch f; chmod 666 f; srun chmod 4755 f; chmod 666 f"'
	run ada 'krsi log $(<last-job) --json | jq -c "[.v, .type, .cluster, .node, .job == $(<last-job), .restart, .uid, .account, .step, .count, .denied, .undetailed]"'
	assert_equal "$output" '[1,"start","test","n1",true,0,2001,"lab",null,null,null,null]
[1,"event","test","n1",true,0,2001,"lab","batch",2,null,null]
[1,"event","test","n1",true,0,2001,"lab","0",1,null,null]
[1,"summary","test","n1",true,0,2001,"lab",null,null,3,0]'
	assert_equal "$(ada 'summary $(<last-job) .profiles[0].sha256')" "$(ada 'krsi show restricted --json | jq .sha256')"
	assert_equal "$(root 'journalctl -t krsi -o cat | grep "\"job\":$(<last-job),"')" "$(root 'cat /var/log/krsi/$(<last-job).n1.jsonl')"
	run -2 root 'as bob krsi log $(<last-job)'
	root 'not as bob cat /var/log/krsi/$(<last-job).n1.jsonl; not as ada sh -c "echo >>/var/log/krsi/$(<last-job).n1.jsonl"'
	run ada 'krsi why $(<last-job)'
	assert_output 'policy restricted denied 3 operations' '2 x set other-write on /work/f by chmod' 'Hint: Share through a group'
	ada 'chmod 666 f; chmod 4755 f'
}

@test "ordinary work goes on: inner srun, a terminal, and a clean job's output is left alone" {
	run ada 'batch -n2 --krsi-policy=restricted --wrap "srun printenv SLURM_KRSI_POLICY; mkdir -m 2770 g; ln -s g l; try unix-own s"'
	assert_equal "$(xargs <<<"$output")" 'restricted restricted ok'
	run ada 'krsi why $(<last-job)'
	assert_output 'denied nothing'
	run ada 'script -qec "srun --krsi-policy=restricted --pty bash -c \"tty; try tcp 192.0.2.1 80\"" /dev/null </dev/null || true'
	assert_output /dev/pts/ EPERM
	ada 'try tcp 192.0.2.1 80'
}

@test "a neighbour is unaffected, and one job's flood costs another no record" {
	ada 'touch f g; try chmod f 666; try chmod f 4755; chmod 666 g; try create n1 666 0; rm f g n1'
	ada 'touch f g h
		flood=$(submit --krsi-policy=restricted --wrap "bash -c \"hold a; try repeat 100000 chmod f 666 & try repeat 100000 chmod f 666; wait
			for i in {1..1500}; do echo create n\\\$i 666 0; done | try - >/dev/null; try chmod f 4755; hold c\"")
		quiet=$(submit --krsi-policy=restricted --wrap "bash -c \"hold b; chmod 666 g\"")
		eventually test -e a.held -a -e b.held; touch a.go
		srun try chmod h 666; try chmod h 4755
		eventually test -e c.held; touch b.go; await $quiet; touch c.go; await $flood; echo $flood >flood; echo $quiet >quiet'
	assert_equal "$(ada 'events $(<flood) "select(.path == \"/work/f\") | .count"' | xargs)" '200000 1'
	assert_equal "$(ada 'summary $(<flood)')" 201501
	assert_equal "$(ada 'krsi log $(<flood) --json | jq -s "(map(.count // 0) | add) + .[-1].undetailed"')" 201501
	assert_equal "$(ada 'events $(<quiet) "[.path, .comm, .count]"')" '["/work/g","chmod",1]'
}

@test "many jobs at once, each under a profile of its own" {
	local jobs
	jobs=$(scaled 4 64)
	root "jobs=$jobs"'; for i in $(seq $jobs); do profile p$i "\"rules\": [{\"deny\": \"connect\", \"to\": \"any:$((7000 + i))\"}]"; done; as ada touch gate'
	run ada "jobs=$jobs"'; exec 9<gate; flock 9
		for i in $(seq $jobs); do
			submit -o $i.out --krsi-policy=p$i --wrap ": >$i.up; flock -s gate try tcp ::1 $((7000 + i)); exec try tcp ::1 $((7001 + i))" 9<&- >/dev/null
		done
		PATIENCE=400 eventually "ls ./*.up | wc -l | grep -x $jobs"; flock -u 9; PATIENCE=400 eventually is_over
		for i in $(seq $jobs); do head -qn2 $i.out; done | xargs -n2 | uniq -c'
	assert_equal "$(xargs <<<"$output")" "$jobs EPERM ok"
	assert_equal "$(ada 'printf "tcp ::1 %s\n" {7001..7064} | try - | uniq -c' | xargs)" '64 ok'
}

@test "only the hooks in use are attached, and the last epilog leaves nothing" {
	root 'echo "required spank_krsi.so" >/etc/slurm/plugstack.conf; krsi status --sweep; profile net "\"otherwise\": {\"connect\": \"deny\"}"
		profile modes "\"otherwise\": {\"exec-privileged\": \"deny\"}"'
	ada 'submit --krsi-policy=net --wrap "bash -c \"hold a\"" >a; submit --krsi-policy=modes --wrap "bash -c \"hold b\"" >b; eventually test -e a.held -a -e b.held'
	run root 'bpftool prog show; krsi status'
	assert_output krsi_connect krsi_privileged 'enforcing' 'slurm  ada   net '
	refute_output krsi_open
	run root 'touch a.go; await $(<a); eventually "! bpftool prog show | grep krsi_connect"; bpftool prog show'
	assert_output krsi_privileged
	root 'touch b.go; await $(<b); eventually is_clean || leftovers'
	assert_equal "$(root leftovers)" ''
}

@test "a wrong name fails at submission with the choices" {
	local command
	for command in 'sbatch --krsi-policy=restrictd --wrap true' 'salloc --krsi-policy=mpi true' 'srun --krsi-policy= true'; do
		run -255 ada "$command"
		assert_output 'choose from: agent, audit, baseline, controlled, enclave, isolated, learn, restricted, sandbox, signed'
	done
	run -0 ada 'sbatch --krsi-policy=list'
	assert_output 'restricted   No setuid' none
	ada is_over
}

@test "a forged name fails only its job, with a message" {
	ada 'mkdir conf; cp /etc/slurm/slurm.conf conf; echo "required spank_krsi.so profile.forged=restricted" >conf/plugstack.conf'
	run ada 'SLURM_CONF=/work/conf/slurm.conf batch --krsi-policy=forged --wrap "touch ran"; cat last-status'
	assert_output "there is no policy 'forged'; choose from:" $'\n1'
	run ada 'test ! -e ran; krsi why $(<last-job)'
	assert_output 'was refused'
	run ada 'echo "required spank_krsi.so bad" >conf/plugstack.conf; mkdir -p none
		SLURM_CONF=/work/conf/slurm.conf SLURM_KRSI_POLICY=x SLURM_SPANK__SLURM_SPANK_OPTION_krsi_krsi_policy=$(printf "../\033[2J\n%050000d" 0) batch --wrap "touch ran"'
	assert_output "'../\\\\x1b\[2J\\\\n000*is not a profile name"
	ada 'test ! -e ran'
}

@test "arrays and requeues are confined, and clean up" {
	only_with_all
	ada 'touch f; id=$(submit -a 1-3 --krsi-policy=restricted --wrap "try repeat \$SLURM_ARRAY_TASK_ID chmod f 666"); await $id; echo $id >array'
	assert_equal "$(ada 'for i in 1 2 3; do krsi why $(<array)_$i --json | jq .denied; done' | xargs)" '1 2 3'
	ada 'id=$(submit --krsi-policy=restricted --wrap "try chmod f 666; [ \$SLURM_RESTART_COUNT ] || bash -c \"hold a\""); echo $id >requeued
		eventually test -e a.held; scontrol requeue $id; eventually "squeue -hj $id -o %t | grep PD"; scontrol update job $id StartTime=now+5; await $id'
	assert_equal "$(ada 'krsi log $(<requeued) --json | jq -c "select(.type == \"summary\") | [.restart, .denied]"' | xargs)" '[0,1] [1,1]'
	ada 'try chmod f 666'
	assert_equal "$(root 'ls /run/krsi/jobs')" ''
}

@test "suspend, scancel and the time limit work under the strictest profile" {
	root 'profile strict "\"include\": \"sandbox\", \"otherwise\": {\"signal\": \"deny\", \"signalled\": \"deny\", \"traced\": \"deny\"}"'
	ada 'touch f; for job in a b; do submit -t 10 -o $job.out --krsi-policy=strict --wrap "chmod 666 f; echo \$\$ >$job.pid; exec sleep 600" >$job; done; eventually test -s a.pid -a -s b.pid'
	root 'scontrol suspend $(<a); eventually "ps -o stat= $(<a.pid) | grep T"; scontrol resume $(<a); eventually "ps -o stat= $(<a.pid) | grep S"
		scontrol update job $(<b) EndTime=now+1; as ada scancel $(<a); await $(<a); await $(<b)'
	run root 'cat a.out b.out; ls /run/krsi/jobs'
	assert_output 'CANCELLED*denied 1 operation*TIME LIMIT*denied 1 operation'
	assert_equal "$(root 'summary $(<a); summary $(<b); ls /run/krsi/jobs' | xargs)" '1 1'
	ada 'chmod 666 f'
}

@test "editing a profile doesn't change a running job" {
	root 'profile p "\"include\": \"restricted\""'
	ada 'touch f; submit -o out --krsi-policy=p --wrap "bash -c \"hold a\"; srun try chmod f 666" >id; eventually test -e a.held'
	root 'profile p "\"description\": \"anything goes\""; touch a.go; await $(<id)'
	assert_equal "$(ada 'head -n1 out; srun --krsi-policy=p try chmod f 666' | xargs)" 'EPERM ok'
}

@test "-i and -o obey the file rules" {
	root 'profile p "\"rules\": [{\"deny\": [\"read\", \"write\"], \"path\": \"/data\"}]"; echo secret >/data/in'
	ada 'await $(submit -i /data/in -o /data/out --wrap cat); grep secret /data/out; rm /data/out
		submit --krsi-policy=p -i /data/in -o out --wrap cat >a; submit --krsi-policy=p -o /data/out --wrap "echo x" >b; eventually is_over'
	root 'not grep secret out; test ! -e /data/out'
	assert_equal "$(ada 'events $(<a) "[.op, .path]"; events $(<b) "[.op, .path]"' | xargs)" '[read,/data/in] [write,/data/out]'
}

@test "rules name files in Slurm's private /tmp as the job sees them" {
	root 'cp /etc/slurm/slurm.conf saved; mkdir -p /var/spool/private; printf "%s\n" AutoBasePath=true BasePath=/var/spool/private >/etc/slurm/job_container.conf
		echo JobContainerType=job_container/tmpfs >>/etc/slurm/slurm.conf; systemctl restart slurmctld slurmd; touch /tmp/shared
		profile p "\"rules\": [{\"deny\": [\"read\", \"write\"], \"path\": \"/tmp/no\"}, {\"allow\": \"write\", \"path\": [\"/tmp\", \"/dev\", \"/proc\"]}], \"otherwise\": {\"write\": \"deny\"}"'
	local script='try read /tmp/shared; try write /tmp/yes; try write /tmp/no; try mkdir /dev/shm/d 700; try write /var/tmp/f; unshare -Urm try write /tmp/no; true'
	run ada "srun -Q sh -c '$script'; srun --krsi-policy=p sh -c '$script' 2>/dev/null; eventually is_over"
	root 'cp saved /etc/slurm/slurm.conf; systemctl restart slurmctld slurmd'
	assert_equal "$(xargs <<<"$output")" 'ENOENT ok ok ok ok ok ENOENT ok EPERM ok EPERM EPERM'
}
