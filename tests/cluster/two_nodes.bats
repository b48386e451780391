# SPDX-License-Identifier: GPL-2.0-or-later
# MPI and NFS across two nodes.
load helpers

setup_file() {
	need_n2
	ada 'mkdir -p /proj/lab; cp /opt/cluster/ranks /proj/lab'
}

@test "a two-node Open MPI job runs under baseline, restricted and enclave with nothing denied" {
	local name launcher='srun --mpi=pmix'
	# Debian 14 builds Slurm without PMIx.
	[[ $(root 'srun --mpi=list 2>&1') == *pmix* ]] || launcher='mpirun --bind-to none'
	for name in $(scaled '' 'baseline restricted') enclave; do
		run -0 ada "cd /proj/lab; OMPI_MCA_btl_tcp_if_include=10.9.0.0/24 OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader,tcp \
			batch -A lab -p pair -N2 -n4 --ntasks-per-node=2 --krsi-policy=$name --wrap '$launcher ./ranks'"
		assert_output '4 ranks, 2 on this node, sum 6'
		assert_equal "$(root 'summary $(</proj/lab/last-job)') $(on n2 'summary $(</proj/lab/last-job)')" '0 0'
	done
}

@test "a job reaches its own nodes, and no node outside its allocation" {
	assert_equal "$(ada 'for options in "-N2 --krsi-policy=restricted" "-w n1" "-w n1 --krsi-policy=restricted"; do
		srun -p pair $options try tcp n2 2222 2>/dev/null || true; done' | xargs)" 'ok ok ok EPERM'
}

@test "the components of a heterogeneous job reach each other" {
	assert_equal "$(ada 'srun -p pair -w n1 --krsi-policy=restricted try tcp n2 2222 : -p pair -w n2 --krsi-policy=restricted try tcp n1 2222 2>/dev/null' | xargs)" 'ok ok'
}

@test "a heterogeneous batch job is confined in each component, and cleans up" {
	run ada 'batch -p pair -w n1 --krsi-policy=restricted : -p pair -w n2 --krsi-policy=restricted --wrap "try tcp 192.0.2.1 80; srun --het-group=1 try tcp 192.0.2.1 80"'
	assert_equal "$(grep -cx EPERM <<<"$output")" 2
	ada 'try tcp 192.0.2.1 80'
	on n2 'as ada try tcp 192.0.2.1 80'
	run -0 on n2 "krsi why $(ada 'cat last-job')+1; eventually 'krsi status | grep \"No job\"'"
	assert_output 'denied 1 operation.'
	assert_equal "$(root 'ls /run/krsi/jobs')" ''
}

@test "NFS works through a server restart, for a job that may not connect to the server" {
	only_with_all
	ada 'try tcp n2 2049'
	ada 'submit -o out --krsi-policy=restricted --wrap "try tcp n2 2049; echo one >/proj/lab/f; bash -c \"hold a\"; echo two >>/proj/lab/f; sync /proj/lab/f; cat /proj/lab/f" >id; eventually test -e a.held'
	on n2 'systemctl restart nfs-server'
	assert_equal "$(ada 'touch a.go; PATIENCE=300 await $(<id); head -n3 out; summary $(<id)' | xargs)" 'EPERM one two 1'
}

@test "a dead NFS server doesn't hang a job's launch" {
	ada 'try read /data'
	root 'plugstack profile.p.deny.read=/proj/lab/unseen/file,/data'
	on n2 'systemctl stop nfs-server'
	run ada 'timeout 100 srun --krsi-policy=p try read /data'
	on n2 'systemctl start nfs-server'
	assert_output "/proj doesn't answer" EPERM
}

@test "a job reaches the host where salloc ran, and not the one where sbatch did" {
	only_with_all
	assert_equal "$(ada 'salloc -Q -p pair -w n2 --krsi-policy=restricted srun try tcp n1 2222')" ok
	on n2 'profile p "\"rules\": [{\"allow\": \"connect\", \"to\": \"@job-nodes:1-2222\"}], \"otherwise\": {\"connect\": \"deny\"}"'
	root 'profile p "\"include\": \"baseline\""'
	on n2 'as ada try tcp n1 111'
	assert_equal "$(ada 'salloc -Q -p pair -w n2 --krsi-policy=p srun sh -c "try tcp n1 2222; try tcp n1 111; true" 2>/dev/null' | xargs)" 'ok EPERM'
	assert_equal "$(ada 'cd /proj/lab; SLURM_SPANK_KRSI_FROM_SALLOC=1 batch -p pair -w n2 --krsi-policy=restricted --wrap "try tcp n1 2222" | head -n1')" EPERM
}

# n2 then knows less than the controller does, as when its sssd is down.
forget() { on n2 "cp /etc/$1 /run/$1; sed -i '$2' /etc/$1"; }
remember() { on n2 "cp /run/$1 /etc/$1"; }

@test "require.group goes by Slurm's groups too, and refuses a job that it can't tell about" {
	only_with_all
	local policy='srun -Q -p pair -w n2 printenv SLURM_KRSI_POLICY'
	on n2 'plugstack require.group.genom*=restricted require.other=baseline'
	forget group 's/^\(genomics:.*:\).*/\1/'
	run root "id=\$(as bob srun -Q -p pair -w n2 printenv SLURM_JOB_ID); echo \$id >id; as bob $policy; as ada $policy"
	remember group
	assert_equal "$(xargs <<<"$output")" 'restricted baseline'
	assert_equal "$(on n2 "krsi why $(root 'eventually is_over; cat id') --json | jq -c '[.profiles[].name, .complete, .profiles_differ, .earlier_jobs]'")" '["restricted",true,false,0]'
	forget group /^genomics:/d
	run root "not as bob $policy; as ada $policy"
	remember group
	on n2 plugstack
	assert_output "refused: can't tell whether require.group.genom*=restricted applies: *name service down?" $'\nbaseline'
}

@test "a user whom only Slurm knows on the node is confined, and runs" {
	root 'cp /etc/slurm/slurm.conf saved; echo LaunchParameters=enable_nss_slurm >>/etc/slurm/slurm.conf; systemctl restart slurmctld'
	on n2 'plugstack require.user.ad*=restricted require.group.genomics=sandbox'
	forget passwd /^ada:/d
	run ada 'srun -p pair -w n2 sh -c "printenv SLURM_KRSI_POLICY SLURM_JOB_ID; try tcp 192.0.2.1 80"'
	remember passwd
	on n2 'plugstack; as ada try tcp 192.0.2.1 80'
	root 'eventually is_over; cp saved /etc/slurm/slurm.conf; systemctl restart slurmctld'
	assert_output $'restricted\n*\nEPERM'
	assert_equal "$(on n2 "krsi log $(grep -xE '[0-9]+' <<<"$output") --json | jq -r .type" | xargs)" 'start event summary'
}
