# SPDX-License-Identifier: GPL-2.0-or-later
# quarantine and refresh.
load helpers

setup_file() {
	need_n2
	ada 'mkdir -p /proj/lab; cp /opt/cluster/ranks /proj/lab'
}

setup() {
	root reset_node
	on n2 'reset_node; start_sink'
}

both() { root "$1" && on n2 "$1"; }

@test "a two-node job with no policy stops streaming and appending, stays alive, and goes on after a lift" {
	local id pid before node
	root 'start_sink; systemctl start krsid'
	id=$(ada 'submit -p pair -N2 -o out --wrap "srun bash -c \"suspect stream n\\\$((2 - SLURM_NODEID)) 7100\""')
	both 'grow appended received'
	pid=$(root 'pgrep -u ada python3')
	run -0 root "SUDO_USER=carol krsi quarantine $id --reason 'a miner?'; sizes appended received >sizes"
	assert_output "Job $id on n1,n2: in quarantine"
	before=$(on n2 'sizes appended received')

	root 'kill -KILL $(krsi status --json | jq .logger_pid)'
	both 'systemctl restart slurmd'
	run -0 root "krsi quarantine $id; krsi status; krsi metrics"
	assert_output 'n1,n2: already in quarantine' "$id *quarantined" 'quarantined by carol on n1: a miner?' 'krsi_jobs{state="quarantined"} 1'
	run ada "srun --jobid=$id --overlap -N1 -n1 -w n1 touch later"
	assert_output "job $id is in quarantine"
	assert_equal "$(root 'test ! -e later; sizes appended received')" "$(root 'cat sizes')"
	assert_equal "$(on n2 'sizes appended received')" "$before"
	assert_equal "$(root 'pgrep -u ada python3')" "$pid"

	run -0 root "krsi quarantine --lift $id"
	assert_output 'n1,n2: out of quarantine'
	both 'grow appended received'
	both 'eventually "! bpftool prog show | grep -E \"krsi_(cut|birth)\""; touch stop'
	root "await $id; systemctl stop krsid"
	assert_equal "$(on n2 "summary $id")" "$(on n2 'cat refusals')"
	for node in n1 n2; do
		assert_equal "$(on $node "changes $id; ls /run/krsi/jobs")" 'quarantine lift'
	done
	run -0 on n2 "krsi why $id; krsi report $id"
	assert_output 'x write /work/appended by @(python3|Thread-1 )' 'quarantined by carol on n1: a miner?' 'quarantine lifted by root' 'Changes to running jobs'
}

@test "quarantine closes each way out that is already open, and a lift restores the policy as it was" {
	root 'echo x >/data/secret; as ada try read /data/secret; profile p "\"rules\": [{\"deny\": \"read\", \"path\": \"/data/secret\"}]"'
	run -0 root 'as ada srun --krsi-policy=p bash -c "echo \$SLURM_JOB_ID >id; suspect routes n2 7100" >out 2>/dev/null &
		phase() { touch $1.go; eventually pgrep -x did-$1; }
		phase before; echo broken >/etc/slurm/krsi/p.json; krsi quarantine --local $(<id) >/dev/null
		phase during; krsi quarantine --local --lift $(<id) >/dev/null; touch after.go; wait; cat out'
	local cut='write ftruncate fchmod futimens copy fallocate sendfile mmap mprotect open terminal stderr send write-tcp sendfile-tcp connect datagram unix exec'
	assert_equal "$output" "$(printf '%s\n' 'before secret' "during $cut secret" 'after secret')"
	assert_equal "$(root 'await $(<id); summary $(<id); events $(<id) "select(.op == \"read\") | .generation"' | xargs)" '22 1 2 3'
}

@test "a new required rule takes effect in a running MPI job, whose own choice stays as it was" {
	local id launcher='srun --mpi=pmix' node
	[[ $(root 'srun --mpi=list 2>&1') == *pmix* ]] || launcher='mpirun --bind-to none'
	both 'touch /data/{old,new,own}; plugstack require.all=site; profile mine "\"rules\": [{\"deny\": \"read\", \"path\": \"/data/own\"}]"
		profile site "\"include\": \"restricted\", \"rules\": [{\"deny\": \"read\", \"path\": \"/data/old\"}]"'
	id=$(ada "cd /proj/lab; OMPI_MCA_btl_tcp_if_include=10.9.0.0/24 OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,tcp \
		submit -o out -p pair -N2 -n2 --krsi-policy=mine --wrap '$launcher ./ranks /work/mpi /data/old /data/new /data/own'")
	root 'systemctl start krsid'
	both 'eventually test -e mpi.held; profile site "\"rules\": [}"'
	run -1 root 'krsi refresh --all'
	assert_output 'n1,n2: NOT CONFIRMED: *site.json:1'
	both 'profile mine "\"include\": \"audit\""
		profile site "\"include\": \"restricted\", \"rules\": [{\"deny\": \"read\", \"path\": \"/data/new\"}]"'
	run -0 root 'krsi refresh --all --reason CVE; krsi refresh --all --local'
	assert_output 'n1,n2: refreshed' 'n1: up to date'
	root 'kill -KILL $(krsi status --json | jq .logger_pid)'
	both 'systemctl restart slurmd; touch mpi.go'
	root 'systemctl stop krsid'
	run -0 ada "await $id; cat /proj/lab/out"
	assert_output '2 ranks, 1 on this node, sum 1'
	assert_equal "$(grep -c '^before: denied ok denied; after: ok denied denied$' <<<"$output")" 2
	for node in n1 n2; do
		assert_equal "$(on $node "changes $id; summary $id" | xargs)" 'refresh 4'
	done
}

@test "a user can't give, imitate, replay or answer an order" {
	root 'start_held --krsi-policy=baseline; krsi quarantine --local $(<id)'
	run -2 ada 'krsi quarantine --lift $(<id)'
	assert_output 'only root'
	run -2 ada 'krsi refresh --all'
	run ada 'order=$(printf "{\"kind\":\"order\",\"order\":\"lift\",\"nonce\":1,\"time\":9999999999999,\"cluster\":\"test\",\"job\":$(<id)}\n" | munge)
		SLURM_KRSI_ORDER=$order srun --jobid=$(<id) --overlap true'
	assert_output "it is not root's order"

	# What ada could do to the srun that runs as her: keep the order, and answer in the node's place.
	run -1 root 'cat >fake <<-"END"
			#!/bin/sh
			[ -e /work/kept ] || echo "$SLURM_KRSI_ORDER"
			echo "$SLURM_KRSI_ORDER" >>/work/kept
			echo "{\"kind\":\"answer\",\"nonce\":1,\"node\":\"n1\"}" | munge
		END
		chmod 755 fake; unshare -m sh -c "mount --bind fake /usr/bin/srun; krsi quarantine --lift $(<id)"'
	assert_output 'n1: NOT CONFIRMED: no answer' 'krsi quarantine --local --lift'
	root 'krsi quarantine --local $(<id)'
	run root 'SLURM_KRSI_ORDER=$(sed -n 2p kept) as ada srun --jobid=$(<id) --overlap true 2>&1 | grep -o "MUNGE:.*" | unmunge'
	assert_output 'it has had a later order'
	run ada 'SLURM_KRSI_ORDER=$(sed -n 2p kept) srun --jobid=$(<id) --overlap true'
	assert_output 'Replayed credential'
	assert_equal "$(root 'changes $(<id)')" quarantine
	run ada 'SLURM_KRSI_ORDER=$(sed -n 3p kept) srun true'
	assert_output 'it is for another job'
	root end_held
}

@test "a suspended job and a silent node are named, --local works there, and Slurm can still end the job" {
	only_with_all
	root 'start_held -p pair -N2; scontrol suspend $(<id)'
	run -1 root "krsi quarantine --reason \"it's odd\" \$(<id)"
	assert_output 'n1,n2: NOT CONFIRMED: no step can start in a suspended job' "krsi quarantine --local --reason 'it'?''s odd'"
	root 'krsi quarantine --local $(<id); scontrol resume $(<id)'
	on n2 'kill -STOP $(systemctl show -P MainPID slurmd)'
	run root 'krsi quarantine --timeout 20 --json $(<id) >result'
	on n2 'kill -CONT $(systemctl show -P MainPID slurmd)'
	assert_equal "$status $(root 'jq -c "[.ok, .jobs[0].nodes[].confirmed]" result')" '1 [false,true,false]'
	# n2 now gets the order late, as the job ends.
	root end_held
	both 'eventually "krsi status | grep \"No job\""; eventually "! bpftool prog show | grep krsi_cut"'
	run -1 root 'krsi quarantine $(<id)'
	assert_output 'is not running'
}

@test "an order that is killed at any call is finished by the next, with one record" {
	only_with_all
	# The first job keeps the hooks attached.
	root 'start_held -p pair -w n1; krsi quarantine --local $(<id)'
	run -0 root 'start_held -p pair -w n1; krsi quarantine --local $(<id) >/dev/null; id=$(<id)
		for ((call = 1; ; call++)); do
			krsi quarantine --local --lift $id >/dev/null
			kill-at $call krsi quarantine --local $id >/dev/null || break
			krsi quarantine --local $id >/dev/null; not as ada srun --jobid=$id --overlap true 2>/dev/null
			((call < 30)) || break
		done
		end_held; echo $((call > 8)); changes $id | sed "s/quarantine lift //g"'
	assert_equal "$(xargs <<<"$output")" '1 quarantine'
}

@test "a job that ends during an order keeps its count, and leaves nothing" {
	only_with_all
	local order delay
	for order in quarantine refresh; do
		for delay in 0.5 1.5 3; do
			root "plugstack; profile p '\"rules\": [{\"deny\": \"read\", \"path\": \"/data\"}]'; rm -f job.held
				as ada submit --krsi-policy=p --wrap 'try repeat 3 read /data; touch job.held; exec sleep 3000' >id; eventually test -e job.held
				plugstack require.all=baseline; krsi $order \$(<id) & sleep $delay; end_held; wait"
			assert_equal "$(root 'summary $(<id) ".rules[] | select(.profile == \"p\").count"; eventually "! ls /run/krsi/jobs | grep ."')" 3
		done
	done
	root 'krsi status --sweep; eventually is_clean'
}

@test "arrays, heterogeneous jobs, and a job that has no record can be quarantined" {
	only_with_all
	run -0 root 'id=$(as ada submit -a 1-2 --wrap "touch \$SLURM_ARRAY_TASK_ID.held; exec sleep 3000"); eventually test -e 1.held -a -e 2.held
		rm -r /run/krsi/jobs/*; krsi quarantine ${id}_2 & krsi quarantine ${id}_2; wait $!; krsi quarantine $id; not as ada srun --jobid=$id --overlap true; scancel $id; await $id'
	assert_output '_2 on n1: in quarantine*_2 on n1: already in quarantine' '\[?/2\] Job *_1 on n1: in quarantine'
	run -0 root 'start_held -p pair -w n1 : -p pair -w n2; krsi quarantine $(<id)+1; krsi quarantine $(<id); end_held'
	assert_output '+1 on n2: in quarantine*+1 on n2: already in quarantine' '+0 on n1: in quarantine'
}

@test "Slurm ends a quarantined job whose srun is busy with its steps' output" {
	only_with_all
	run -0 root 'as ada submit -p pair -N2 -o out --wrap "srun yes" >id; grow out; krsi quarantine $(<id); scancel $(<id); PATIENCE=200 await $(<id)'
}

@test "a job that had no policy keeps its own sockets and IPC objects under a new requirement" {
	run -0 root 'ipcrm -a; as bob perl -e "shmget 300, 1, 01666"; as ada try unix-serve @other stream >/dev/null
		as ada submit -o out --wrap "try ipc-make 200; try unix-serve @own stream; try shm 300; try unix @other; bash -c \"hold a\"
			try shm 200; try unix @own; try shm 300; try unix @other" >id; eventually test -e a.held
		profile private "\"rules\": [{\"deny\": [\"ipc\", \"unix-connect\"], \"peer\": \"outside\"}]"; plugstack require.all=private
		krsi refresh --local $(<id) >/dev/null; touch a.go; await $(<id); ipcrm -a; head -n8 out'
	assert_equal "$(xargs <<<"$output")" 'ok ok ok ok ok ok EACCES EPERM'
}
