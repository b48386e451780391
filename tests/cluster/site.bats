# SPDX-License-Identifier: GPL-2.0-or-later
# What a site requires holds, whatever a user does.
load helpers

DENIED='try chmod /work/f 666'

setup() { root 'reset_node; as ada touch f'; }

@test "a required profile holds against every option" {
	assert_equal "$(ada "srun $DENIED; chmod 644 f")" ok
	root 'plugstack require.user.a*=restricted profile.loose.allow.set-mode=any'
	local option
	for option in '' --krsi-policy=none --krsi-policy=loose --krsi-policy=audit; do
		assert_equal "$(ada "srun $option $DENIED 2>/dev/null")" EPERM
	done
}

@test "and against a step's option, a cleared or forged environment, --task-prolog and --task-epilog" {
	ada 'for hook in prolog epilog; do printf "#!/bin/sh\n/usr/local/bin/try chmod /work/f 666 >/work/$hook.out\n" >$hook; chmod +x $hook; done
		srun --task-prolog=/work/prolog --task-epilog=/work/epilog true; chmod 644 f'
	assert_equal "$(ada 'cat prolog.out epilog.out' | xargs)" 'ok ok'
	root 'plugstack require.all=restricted'
	ada "cat >script" <<-SCRIPT
		srun --task-prolog=/work/prolog --task-epilog=/work/epilog true; cat prolog.out epilog.out
		env -i SLURM_JOB_ID=\$SLURM_JOB_ID /usr/bin/srun --export=NONE /usr/local/bin/$DENIED
		SLURM_KRSI_POLICY=none KRSI_JOB=1 KRSI_UID=0 SLURM_JOB_USER=root srun --krsi-policy=none $DENIED
		srun --krsi-policy=audit echo unconfined; echo status \$?
	SCRIPT
	run ada 'batch --wrap "sh script" | grep -v ^srun'
	assert_output $'EPERM\nEPERM\nEPERM\nEPERM' "asks for policy 'audit', but job * has 'restricted'" 'status 1'
	refute_output unconfined
}

@test "a refused step runs nothing, not even --task-epilog" {
	ada 'printf "#!/bin/sh\ntouch /work/ran\n" >epilog; chmod +x epilog'
	run -1 ada 'salloc -Q srun --krsi-policy=restricted --task-epilog=/work/epilog touch ran'
	assert_output "asks for policy 'restricted', but job * has none"
	ada 'eventually is_over; test ! -e ran; srun --task-epilog=/work/epilog true; test -e ran'
}

@test "and against an ssh session that pam_slurm_adopt adopts" {
	only_with_all
	root 'install -d -o ada -m 700 /home/ada/.ssh; ssh-keygen -q -t ed25519 -N "" -f key; cp key.pub /home/ada/.ssh/authorized_keys
		printf "%s\n" "auth required pam_permit.so" "account required pam_slurm_adopt.so" "session required pam_permit.so" >/etc/pam.d/sshd
		systemctl start ssh'
	local session="ssh -F /dev/null -i key -o StrictHostKeyChecking=no -o LogLevel=ERROR -o KexAlgorithms=curve25519-sha256 ada@n1 'grep -o step_extern /proc/self/cgroup; /usr/local/bin/$DENIED'"
	local allocate='as ada salloc -Q --no-shell; eventually "pgrep -f \"[.]extern]\""'
	assert_equal "$(root "$allocate; eventually as ada srun --jobid=\$(squeue -ho %A) true; $session; chmod 644 f; scancel -u ada; eventually is_over" | xargs)" 'step_extern ok'
	assert_equal "$(root "plugstack require.all=restricted; $allocate; eventually as ada srun --jobid=\$(squeue -ho %A) true; $session; scancel -u ada" | xargs)" 'step_extern EPERM'
	# A refused job has no policy to give a session, so it admits none.
	root "scancel -u ada; eventually is_over; plugstack require.all=missing; $allocate; eventually 'ls /sys/fs/bpf/krsi && krsi status | grep refused'
		eventually 'bpftool -j map dump name cgroups | grep key'"
	run ! root "$session"
	refute_output step_extern
	refute_output EPERM
	# pam_slurm_adopt also turns away a user who has no running job.
	assert_equal "$(root 'squeue -h -u ada -o %t')" R
}

@test "and against an allowed setuid program that becomes root, even if it leaves the cgroup" {
	only_with_all
	root 'install -m 4755 /usr/local/bin/as-root /data/helper; mkdir -p /sys/fs/cgroup/elsewhere
		echo "id -u; echo \$\$ >/sys/fs/cgroup/elsewhere/cgroup.procs; cat /proc/self/cgroup; /usr/local/bin/$(cat); true" >script' <<<"$DENIED"
	assert_equal "$(ada 'srun /data/helper ". /work/script"; chmod 644 f' | xargs)" '0 0::/elsewhere ok'
	root 'plugstack require.all=lab profile.lab=restricted profile.lab.allow.exec-privileged=/data/helper'
	assert_equal "$(ada 'srun /data/helper ". /work/script" 2>/dev/null' | xargs)" '0 0::/elsewhere EPERM'
}

@test "a process that is moved out and outlives its job stays confined and counted" {
	only_with_all
	root 'plugstack require.all=restricted; mkdir -p /sys/fs/cgroup/elsewhere'
	ada "submit --wrap 'setsid bash -c \"echo \\\$\\\$ >pid; hold stray; $DENIED >out\" >/dev/null 2>&1 & bash -c \"hold a\"' >id; eventually test -e a.held -a -e stray.held"
	run root 'cat pid >/sys/fs/cgroup/elsewhere/cgroup.procs; eventually "[[ \$(</sys/fs/cgroup/elsewhere/cgroup.procs) == $(<pid) ]] || { for p in \$(pgrep -P $(<pid)); do echo \$p >/sys/fs/cgroup/elsewhere/cgroup.procs; done; }"; touch a.go; await $(<id); krsi status'
	assert_output lingering
	root 'touch stray.go; eventually test -s out; eventually "krsi status --sweep | grep \"No job\""'
	assert_equal "$(root 'cat out; summary $(<id)' | xargs)" 'EPERM 1'
	ada "$DENIED"
}

@test "a process that root moves into a child cgroup of the job is confined" {
	ada "submit --krsi-policy=restricted --wrap 'cut -d: -f3 /proc/self/cgroup >cgroup; bash -c \"hold a\"' >id; eventually test -e a.held"
	run root "child=/sys/fs/cgroup\$(dirname \$(<cgroup))/child; mkdir \$child
		as ada bash -c 'echo \$\$ >pid; try chmod f 4755; hold b; $DENIED' & eventually test -e b.held; cat pid >\$child/cgroup.procs; touch b.go; wait \$! || true; rmdir \$child"
	assert_equal "$(xargs <<<"$output")" 'ok EPERM'
	ada "$DENIED"
}

@test "requirements match by user, group, account and partition; other takes the rest" {
	root 'plugstack require.group.genom*=baseline require.account.dbgap*=restricted require.partition.secure=sandbox require.other=audit default=signed
		echo "srun --krsi-policy=none \$* printenv SLURM_KRSI_POLICY" >policy'
	assert_equal "$(root 'as ada sh policy; as bob sh policy -A DBGAP7 -p secure' | xargs)" 'audit baseline,restricted,sandbox'
	run root 'krsi show --user bob --account dbgap7 none'
	assert_output 'baseline    enforce  require.group.genom\*=baseline' 'restricted  enforce  require.account'
}

@test "a default applies unless it is declined; mode=audit covers all but an explicit choice" {
	root 'plugstack default=restricted'
	assert_equal "$(ada "srun $DENIED 2>/dev/null || true; srun --krsi-policy=none $DENIED; chmod 644 f" | xargs)" 'EPERM ok'
	root 'plugstack require.all=restricted mode=audit'
	run ada "srun $DENIED; chmod 644 f; srun --krsi-policy=restricted $DENIED || true"
	assert_output 'ok' 'denied nothing and audited 1 operation' EPERM
}

@test "a directory can be kept for one account's jobs, even from the same user's others" {
	root 'mkdir /data/cohort; echo x >/data/cohort/f
		plugstack profile.outsiders.deny.read=/data/cohort profile.outsiders.deny.write=/data/cohort profile.cohort=baseline require.account.cohort=cohort require.other=outsiders'
	assert_equal "$(ada 'for account in cohort other; do srun -A $account try read /data/cohort/f 2>/dev/null || true; done' | xargs)" 'ok EPERM'
}

@test "a refused job's output files still obey the required profile" {
	root 'plugstack profile.p.deny.write=/data require.all=p; echo "{" >/etc/slurm/krsi/broken.json; as ada sh -c "echo kept >/data/f"'
	ada 'unchecked broken submit -o /data/f --wrap true >id; eventually is_over'
	assert_equal "$(ada 'cat /data/f; events $(<id) .path' | xargs)" 'kept /data/f'
	root plugstack
	ada 'await $(unchecked broken submit -o /data/f --wrap true); not grep kept /data/f'
}

@test "each refusal shows its reason, fails, and drains nothing" {
	root 'echo "{\"version\": 1, \"rules\": [{\"deny\": \"connect\", \"too\": \"any\"}]}" >/etc/slurm/krsi/broken.json
		profile open "\"include\": \"audit\""; chmod 666 /etc/slurm/krsi/open.json
		plugstack profile.host.deny.connect=nowhere.invalid profile.lax.allow.connect=nowhere.invalid require.account.many=baseline,restricted,audit,sandbox'
	local name options reason
	while IFS='|' read -r name options reason; do
		run -1 ada "unchecked $name srun $options touch ran" </dev/null
		assert_output "$reason"
	done <<-ROWS
		broken||broken.json:1: unknown key 'too'; did you mean 'to'?
		open||can be changed by users other than root
		host||denies 'nowhere.invalid', which doesn't resolve
		enclave|-A '../../etc/x y'|can't stand for
		lax|-A many|5 profiles
		signed||os.manifest is missing
	ROWS
	run -1 root 'unchecked restricted srun touch ran'
	assert_output "root's jobs can't be confined"
	run -0 ada 'test ! -e ran; srun --krsi-policy=lax touch ran; test -e ran'
	assert_output "warning:*'nowhere.invalid' doesn't resolve"
}

@test "a job or a step whose uid or partition Slurm doesn't give is refused, and not taken for root's" {
	run -0 root 'export KRSI_JOB=9999 KRSI_STEP=0; prolog=/usr/libexec/krsi/krsi-prolog
		for uid in "" x 4294967294 4294967296; do KRSI_UID=$uid $prolog land require.all=restricted; KRSI_UID=$uid $prolog step; done 2>&1
		KRSI_UID=2001 $prolog land require.partition.secure=restricted 2>&1; $LEAVE'
	assert_equal "$(grep -c 'is refused: .*whose job this is' <<<"$output") $(grep -c ^REFUSE <<<"$output")" '4 4'
	assert_output "is refused: Slurm didn't tell the prolog the job's partition"
}

@test "a policy_dir that is unmounted refuses its jobs, and no others" {
	only_with_all
	root 'mount -t tmpfs -o mode=755 none /data; echo "{\"version\": 1, \"include\": \"shipped:restricted\"}" >/data/baseline.json
		plugstack policy_dir=/data require.account.lab=baseline'
	assert_equal "$(ada "srun -A lab $DENIED 2>/dev/null")" EPERM
	run -0 root "umount /data; chown root: /data; as ada srun $DENIED; not as ada srun -A lab touch ran; not krsi doctor --quick; test ! -e ran; chown ada: /data"
	assert_output 'ok*refused: policy_dir /data is empty, and /data is not mounted*fail: policy_dir'
}

@test "sandbox runs, with the controller denied, when one of Slurm's hosts doesn't resolve" {
	only_with_all
	root 'cp /etc/slurm/*.conf .; sed -i "s/^SlurmctldHost=.*/SlurmctldHost=nowhere.invalid/" slurm.conf; as ada try tcp 10.9.0.1 6817'
	run -0 root 'SLURM_CONF=/work/slurm.conf krsi run sandbox --user ada -- sh -c "try tcp 10.9.0.1 6817; try tcp 10.9.0.1 2223"'
	assert_output "'nowhere.invalid' doesn't resolve, so its ports are denied on every host" $'EPERM\nok'
}

@test "@job-nodes has the address that the controller has for a cloud or dynamic node" {
	run -0 root 'cp /etc/slurm/*.conf .; scontrol update nodename=n2 nodeaddr=10.9.0.77
		for change in "" "s/^NodeName=.*/& State=CLOUD/" "/^NodeName/d"; do
			sed "$change" /etc/slurm/slurm.conf >slurm.conf; SLURM_CONF=/work/slurm.conf krsi explain -w n2 restricted connect 10.9.0.77:80 | head -n1
		done; scontrol update nodename=n2 nodeaddr=n2'
	assert_equal "$(xargs <<<"$output")" 'deny (EPERM) allow allow'
}

@test "an audit-mode profile that can't be put in force lets the job run, and records the gap" {
	root 'plugstack require.all=missing mode=audit'
	run ada 'batch --wrap "touch ran"; test -e ran; krsi why $(<last-job)'
	assert_output "Gap: profile missing: there is no policy 'missing'"
}

@test "a malformed line falls back to the last good one, and with none the node drains" {
	root 'plugstack require.all=restricted; as ada srun true; plugstack requir.all=restricted'
	run ada "srun $DENIED"
	assert_output "unknown key 'requir'; did you mean 'require'?; using this node's last good line" EPERM
	ada "$DENIED"
	run -1 root 'krsi doctor --quick'
	assert_output "unknown key 'requir'"
	root 'rm /var/lib/krsi/last-good.json; as ada sbatch --wrap "touch ran"; eventually "sinfo -h -n n1 -p main -o %t | grep drain"
		test ! -e ran; plugstack; scancel -u ada; eventually is_over; scontrol update nodename=n1 state=resume; eventually "sinfo -h -n n1 -p main -o %t | grep -x idle"'
}

@test "job_submit.lua rejects what would run the login shell outside the job" {
	only_with_all
	root 'cp /etc/slurm/slurm.conf saved; cp /usr/share/krsi/job_submit.lua /etc/slurm; echo JobSubmitPlugins=lua >>/etc/slurm/slurm.conf; systemctl restart slurmctld'
	run ada 'for option in --export=NONE --export=A=b --get-user-env; do sbatch $option --wrap true || true; done
		SLURM_GET_USER_ENV=1 sbatch --wrap true || true; SLURM_KRSI_POLICY=x SLURM_SPANK__SLURM_SPANK_OPTION_krsi_krsi_policy=$(printf %0100000d 0) sbatch --wrap true || true
		batch --krsi-policy=restricted --wrap "echo ran"; srun --krsi-policy=restricted echo also
		cp ~/.profile profile; echo "export FROM_PROFILE=\$SLURM_KRSI_POLICY; cat /proc/self/cgroup >>/work/shells" >>~/.profile
		printf "#!/bin/bash -l\necho \$FROM_PROFILE \${FOO:-unset}\n" >script; export FOO=bar
		batch --krsi-policy=restricted script; batch --krsi-policy=restricted --export NONE --export=ALL script
		await $(env -i PATH=$PATH sbatch --parsable -o out --krsi-policy=restricted script); cat out
		[[ $(sbatch -V) == *" 22."* ]] || batch --krsi-policy=restricted --export NONE --export=NIL script | cmp - out
		cp profile ~/.profile; grep -vc step_batch shells'
	root 'cp saved /etc/slurm/slurm.conf; systemctl restart slurmctld'
	assert_equal "$(grep -c 'would run your login shell' <<<"$output")" 4
	assert_output 'variables are too long' $'ran\nalso\nrestricted bar\nrestricted bar\nrestricted unset\n0' 'NAME=VALUE sbatch'
}
