# SPDX-License-Identifier: GPL-2.0-or-later
# Only signed software runs.
load helpers

SIGN='krsi sign --key /root/site.key -o /etc/slurm/krsi/trust'

setup_file() {
	root "rm -rf /etc/slurm/krsi/trust /root/site.*; mkdir /etc/slurm/krsi/trust; krsi sign --new-key /root/site; cp /root/site.pub /etc/slurm/krsi/trust
		programs=\$(which bash sh env sleep touch true cat xargs seq unshare mount try kill-at)
		$SIGN/os.manifest \$programs \$(ldd \$programs | grep -o '/[^ ]*\.so[^ ]*' | sort -u)"
}

teardown_file() { root 'rm -r /etc/slurm/krsi/trust'; }

# /data/app and /data/lib.so are signed; /data/rogue and /data/rogue.so are not.
setup() {
	root "reset_node; cd /data; cp /usr/bin/true app; echo 1 >>app; cp /usr/lib/*/libz.so.1 lib.so; printf '#!/bin/sh\necho script\n' >script; chmod +x script
		$SIGN/apps.manifest /data; cp app rogue; cp lib.so rogue.so; echo 2 | tee -a rogue >>rogue.so; chown ada ./*"
}

@test "signed programs, scripts and libraries run, and no others by any route" {
	attempts signed <<-ROWS
		ok    | exec /data/app        | exec /data/app
		ok    | exec /data/script
		ok    | map /data/lib.so
		ok    | dlopen /data/lib.so
		EPERM | exec /data/rogue      | exec /data/rogue
		EPERM | map /data/rogue.so    | exec /data/rogue.so
		EPERM | mprotect /data/rogue.so
		EPERM | dlopen /data/rogue.so
		EPERM | memfd-exec /data/app
	ROWS
	local script='cp=$(echo /lib64/ld-linux*); for command in "$cp /data/app" "$cp /data/rogue" "env LD_LIBRARY_PATH=/work /data/app"; do $command 2>/dev/null; printf "$? "; done
		LD_PRELOAD=/data/rogue.so cat /proc/self/maps 2>/dev/null | { state=clean; while read -r line; do [[ $line != *r-xp*rogue.so ]] || state=preloaded; done; echo $state; }'
	ada 'cp /usr/lib/*/libc.so.6 .; echo 1 >>libc.so.6'
	assert_equal "$(ada "$script")" '0 0 0 preloaded'
	assert_equal "$(confined signed "$script")" '0 127 127 clean'
	run -1 root 'krsi verify /data/app /data/rogue'
	assert_output '/data/app: would run, signed in apps' '/data/rogue: would not run: its content is in no manifest'
}

@test "a file that changes after it was checked no longer runs" {
	# The change in place goes in the ELF header's padding, so that only the policy stops the program.
	local script='cd /data; cat app >/work/original; try exec app; echo x >>app; try exec app; cat /work/original >app; try exec app
		printf "\177ELF\2\1\1\0\0y" 1<>app; try exec app; cat /work/original >app; try map lib.so; exec 5>>lib.so; try map lib.so; exec 5>&-; try truncate lib.so; try map lib.so'
	run confined signed "$script"
	assert_equal "$(xargs <<<"$output")" 'ok EPERM ok EPERM ok EPERM ok EPERM'
	ada 'cp /usr/lib/*/libz.so.1 /data/lib.so'
	assert_equal "$(ada "$script" | xargs)" 'ok ok ok ok ok ok ok ok'
}

@test "signed programs run from NFS, overlayfs and a bind mount" {
	need_n2
	root 'mkdir over bind up scratch; mount --bind /data bind; mount -t overlay -o lowerdir=/data,upperdir=up,workdir=scratch none over; as ada cp /data/{app,rogue} /proj'
	attempts signed <<-ROWS
		ok    | exec /proj/app
		ok    | exec over/app
		ok    | dlopen over/lib.so
		ok    | exec bind/app
		EPERM | exec /proj/rogue
		EPERM | exec over/rogue
		EPERM | exec bind/rogue
	ROWS
	root 'krsi run signed --user ada -- bash -c "try exec /proj/app; hold a; try exec /proj/app" >out 2>/dev/null & eventually test -e a.held'
	on n2 'printf changed | as ada dd of=/srv/nfs/app bs=1 seek=9 conv=notrunc status=none'
	assert_equal "$(root 'touch a.go; eventually "wc -l <out | grep 2"; xargs <out')" 'ok EPERM'
	ada 'try exec /proj/app'
}

@test "parallel runs of signed programs all pass" {
	only_with_all
	root 'for i in {1..20}; do cp /data/app app$i; done'
	run confined signed "for i in {1..20}; do for twin in 1 2; do try repeat 250 exec app\$i & done; done; wait"
	assert_equal "$(sort <<<"$output" | uniq -c | xargs)" '40 0 failed'
	assert_equal "$(root 'summary $(last_run)')" 0
}

@test "the batch script runs, jobs share a manifest, and re-signing serves new jobs only" {
	ada 'for job in a b; do submit -o $job.out --krsi-policy=signed --wrap "try exec /data/app; bash -c \"hold $job\"; try exec /data/app"; done; eventually test -e a.held -a -e b.held'
	assert_equal "$(root 'bpftool map show | grep -c krsi_digests')" 2
	root "echo upgrade >>/data/app; $SIGN/apps.manifest /data/app"
	assert_equal "$(ada 'srun --krsi-policy=signed try exec /data/app; touch a.go b.go; eventually is_over; head -n2 a.out' | xargs)" 'ok ok EPERM'
	root 'eventually "! bpftool map show | grep krsi_digests"'
}

@test "a file that a refresh revoked stays revoked when only the job's own choice still names the manifest" {
	root 'plugstack require.all=site; profile site "\"include\": \"signed\""'
	ada 'for job in a b; do submit -o $job.out --krsi-policy=signed --wrap "try exec /data/app; bash -c \"hold $job\"; try exec /data/app" >$job.id; done
		eventually test -e a.held -a -e b.held'
	root "$SIGN/apps.manifest /data/lib.so"'; krsi refresh --local $(<a.id); plugstack; krsi refresh --local $(<a.id)'
	assert_equal "$(ada 'touch a.go b.go; eventually is_over; head -qn2 a.out b.out' | xargs)" 'ok EPERM ok ok'
}

@test "a slot whose digests the kernel refused is taken again, so that retries can't use up the node's" {
	root 'krsi run baseline --user ada -- true; map=$(echo /sys/fs/bpf/krsi/*/manifests)
		bpftool map update pinned $map key 5 0 0 0 value $(yes 0 | head -n 32) 1 0 0 0 0 0 0 0
		start_held --krsi-policy=signed'
	assert_equal "$(root 'bpftool -j map dump pinned /sys/fs/bpf/krsi/*/manifests | jq "map(select(.value | unique != [\"0x00\"])) | length"')" 2
}

@test "digests that a prolog or epilog leaves, killed at any call, are freed" {
	only_with_all
	run -0 root 'export KRSI_UID=2001 KRSI_CHOICE=signed SLURM_JOB_USER=ada KRSI_JOB=9999
		finish() {
			$LEAVE; eventually "! bpftool map show | grep krsi_digests"
			bpftool -j map dump pinned /sys/fs/bpf/krsi/*/manifests | jq -e "[.[].value[]] | unique == [\"0x00\"]"
		}
		$LAND >/dev/null; bpftool map show | grep -c krsi_digests; finish >/dev/null
		for ((call = 1; ; call++)); do kill-at $call $LAND || break; finish; done >/dev/null; echo $call
		for ((call = 1; ; call++)); do $LAND; kill-at $call $LEAVE || break; finish; done >/dev/null; echo $call'
	assert_output $'2\n[1-9][0-9]\n[1-9][0-9]'
}

@test "a missing, altered or wrongly signed manifest refuses the job, even while another job has the good one" {
	ada 'srun --krsi-policy=signed touch ran; rm ran'
	root 'cp /etc/slurm/krsi/trust/apps.manifest good; as ada submit --krsi-policy=signed --wrap "touch a.held; sleep 600"; eventually test -e a.held'
	local damage reason
	while IFS='|' read -r damage reason; do
		run -1 root "cd /etc/slurm/krsi/trust; $damage; cd /work; unchecked signed as ada srun touch ran" </dev/null
		assert_output "$reason"
	done <<-ROWS
		printf xx >x; dd if=x of=apps.manifest bs=1 seek=60 conv=notrunc|was altered or cut short
		cp /work/good apps.manifest; dd if=x of=apps.manifest bs=1 seek=20 conv=notrunc|was altered or cut short
		cp /work/good apps.manifest; mv site.pub /work|signed by a key that is not trusted
		mv /work/site.pub .; krsi sign --new-key /work/other; krsi sign --key /work/other.key -o apps.manifest /data|signed by a key that is not trusted
		rm apps.manifest|is missing
	ROWS
	root 'test ! -e ran'
}

@test "audit mode lists what would need signing" {
	root 'profile trial "\"mode\": \"audit\", \"include\": \"signed\""'
	assert_equal "$(confined trial 'try exec /data/app; try exec /data/rogue' | xargs)" 'ok ok'
	assert_equal "$(last_events '[.path, .would_deny]')" '["/data/rogue",true]'
}

@test "a kernel that doesn't hash with SHA-256 refuses the job, and doctor names the fix" {
	only_with_all
	need_n2
	root 'tar -C /etc/slurm/krsi -c trust' | on n2 'tar -C /etc/slurm/krsi -x'
	run -1 ada 'srun -p pair -w n2 --krsi-policy=signed true'
	assert_output 'add ima_hash=sha256'
	on n2 'plugstack require.all=signed mode=audit'
	run ada 'srun -p pair -w n2 --krsi-policy=restricted try tcp 192.0.2.1 80'
	on n2 plugstack
	assert_output 'not audited: profile signed' EPERM
	on n2 'as ada try tcp 192.0.2.1 80'
	run on n2 'krsi doctor'
	assert_output 'hashing*add ima_hash=sha256'
	node_is_idle n2 || wait_until 60 node_is_idle n2
}

@test "a judge that was detached by hand, and attached again, still runs after its file has been hashed" {
	assert_equal "$(root 'krsi run signed --user ada -- bash -c "touch a.held; until [[ -e a.go ]]; do sleep 1; done; try exec /data/app; try exec /data/rogue" 2>/dev/null &
		cd /work; eventually test -e a.held; rm /sys/fs/bpf/krsi/*/krsi_exec; krsi doctor >report || true; touch a.go; wait' | xargs)" 'ok EPERM'
	ada 'try exec /data/rogue'
}
