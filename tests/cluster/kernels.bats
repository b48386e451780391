# SPDX-License-Identifier: GPL-2.0-or-later
# Kernels that differ from the guest's, imitated by changing the BTF that we read.
load helpers

teardown_file() { root reset_node; }

@test "RHEL 9: doctor passes, and sandbox has no user namespaces" {
	root imitate_rhel9
	run -0 ada 'batch --krsi-policy=sandbox --wrap "unshare -U true; bwrap --unshare-user --bind / / true; unshare -h >/dev/null && echo ran"'
	assert_output 'unshare failed' 'bwrap: ' ran '1 x use kernel feature userns by unshare' '1 x use kernel feature userns by bwrap'
	ada 'unshare -U true; bwrap --unshare-user --bind / / true'
	run root 'bpftool prog show'
	assert_output krsi_unshare krsi_clone
	refute_output krsi_userns
	root 'krsi doctor'
}

@test "RHEL 9: selftest passes" {
	only_with_all
	root 'imitate_rhel9; open_every_route; krsi selftest --json >report'
	assert_untried 0 'read: getxattr' 'write: setxattr' 'write: removexattr'
}

@test "a kernel that has the cast, and refuses it, gets the programs without" {
	only_with_all
	root 'swap_in_btf bpf_rdonly_cast=bpf_cpumask_and bpf_lsm_sb_statfs=bpf_lsm_sb_hidden; profile p "\"otherwise\": {\"exec-privileged\": \"deny\"}"'
	attempts p <<<'EPERM | exec /usr/bin/su'
	assert_equal "$(root 'krsi status --json | jq .builds[0].casts')" false
}

@test "a hook of an unknown shape, a missing hook or a refused program stops only the jobs that need it, by name" {
	only_with_all
	root 'profile p "\"otherwise\": {\"exec-privileged\": \"deny\"}"; profile q "\"otherwise\": {\"listen\": \"deny\"}"'
	local swap reason
	while IFS='|' read -r swap reason; do
		root "swap_in_btf $swap" </dev/null
		run -1 ada 'srun --krsi-policy=q touch ran' </dev/null
		assert_output "$reason"
		assert_equal "$(ada 'test ! -e ran; srun --krsi-policy=p try exec /usr/bin/su 2>/dev/null; eventually is_over' </dev/null || true)" EPERM
		root 'eventually is_over' </dev/null
	done <<-ROWS
		sk_kern_sock=sk_kern_gone|refused our program for the socket_[lb]* hook
		bpf_lsm_socket_listen=bpf_lsm_socket_hidden|this kernel has no socket_listen hook
		bpf_lsm_socket_listen=bpf_lsm_socket_accept|socket_listen hook has a shape that this release doesn't know, int(socket\*, socket\*)
	ROWS
	run -1 root 'krsi doctor'
	assert_output "fail  hooks*socket_listen hook has a shape"
}

@test "even a hook that every policy needs drains no node" {
	root 'swap_in_btf bpf_lsm_task_alloc=bpf_lsm_task_prctl'
	# With nothing to keep ssh sessions out, even the extern step is refused, and Slurm holds the job.
	run -0 ada 'submit --krsi-policy=restricted --wrap "touch ran" >id; eventually "is_over -j $(<id) -t R,CF,CG && krsi why $(<id) | grep shape"
		scancel $(<id); await $(<id); test ! -e ran; krsi why $(<id) || true'
	assert_output 'task_alloc hook has a shape'
	run -1 root 'krsi doctor --quick'
	assert_output 'no job can be confined*task_alloc'
	assert_equal "$(ada 'srun echo plain; srun --krsi-policy=audit echo audited 2>/dev/null; eventually is_over' | xargs)" 'plain audited'
	root 'restore_btf; krsi run audit --user ada -- true; krsi doctor --quick'
}
