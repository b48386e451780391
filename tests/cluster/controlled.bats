# SPDX-License-Identifier: GPL-2.0-or-later
# The controlled profile, and the evidence that a job leaves on its node.
load helpers

setup() { root 'reset_node; umount /projects/lab/many 2>/dev/null || true; rm -rf /projects; install -d -o ada -m 750 /projects/{lab,other}'; }

# Makes that many files in the project, and a job that opens each.
make_reader() {
	root 'mkdir /projects/lab/many; mount -t tmpfs -o uid=ada,mode=750,nr_inodes=0 none /projects/lab/many'
	ada "cd /projects/lab; python3 -c 'for n in range($1): open(f\"many/{n}\", \"w\").close()'
		printf '%s\n' '#!/usr/bin/python3' 'import os' 'for n in range($1): os.close(os.open(f\"many/{n}\", 0))' 'print(\"read\")' >/work/reader"
}

READ='cd /projects/lab; PATIENCE=1200 batch -A lab --krsi-policy=controlled /work/reader; cp last-job /work'
# Once its last detail has become a record. Without krsid, sweeps do what the epilog had no time for.
NAMES='PATIENCE=900 eventually "pgrep krsid || krsi status --sweep; tail -qn 1 /var/log/krsi/$(<last-job).n1.more.* | grep type.:.details"
	grep -ho "path.:./projects/lab/many/[0-9]*" /var/log/krsi/$(<last-job).n1.* | sort -u | wc -l'

@test "controlled: like enclave, with no other project, and no files left outside its own" {
	attempts 'controlled --account lab' 'touch /projects/{lab,other}/f ~/notes /tmp/notes' <<-ROWS
		ok    | write /projects/lab/f
		ok    | read /projects/lab/f
		ok    | read /home/ada/notes
		EPERM | read /projects/other/f
		EPERM | write /projects/other/f
		EPERM | write /home/ada/notes
		EPERM | write /tmp/notes
		EPERM | write /var/tmp/notes
		EPERM | write /dev/shm/f
		EPERM | tcp 192.0.2.1 80
	ROWS
	assert_equal "$(last_events 'select(.action == "audit") | [.op, .path]' | xargs)" '[write,/projects/lab/f] [read,/projects/lab/f]'
	local lasting='set +e; try shm own; try msg own; try queue own; try shm-remove own'
	assert_equal "$(ada "$lasting" | xargs)" 'ok ok ok ok'
	assert_equal "$(confined 'controlled --account lab' "$lasting" | xargs)" 'EACCES EACCES EPERM ok'
}

@test "controlled: only the job reaches its ports" {
	ada 'cd /projects/lab; start_servers -A lab --krsi-policy=enclave; reaches tcp@127.0.0.1; stop_servers
		start_servers -A lab --krsi-policy=controlled; is_refused_by tcp@127.0.0.1
		srun --jobid=$(<servers.id) --overlap bash -c "reaches tcp@127.0.0.1"; stop_servers'
}

@test "controlled writes in /tmp and /dev/shm once they are private, as doctor says, and MPI runs" {
	only_with_all
	local launcher='srun --mpi=pmix'
	[[ $(root 'srun --mpi=list 2>&1') == *pmix* ]] || launcher='mpirun --bind-to none'
	root 'ipcrm -a; krsi doctor | grep "^warn  private-tmp" >advice'
	root "cp /etc/slurm/slurm.conf saved; grep -o 'JobContainerType=[^ ]*' advice >>/etc/slurm/slurm.conf
		grep -oE '[A-Za-z]*BasePath=[^ ]*' advice >/etc/slurm/job_container.conf; systemctl restart slurmctld slurmd"
	run ada "set +e; cd /projects/lab; cp /opt/cluster/ranks .; export OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader,tcp
		batch -A lab -n2 --krsi-policy=controlled --wrap 'for d in /tmp /dev/shm /var/tmp; do try write \$d/left; done; $launcher ./ranks'
		batch --wrap 'try read /tmp/left; try read /dev/shm/left'; try read /tmp/left; try read /dev/shm/left; ipcs -m | grep -c ada"
	root 'krsi doctor | grep "^ok    private-tmp" >/dev/null || touch still-warns; cp saved /etc/slurm/slurm.conf; systemctl restart slurmctld slurmd; test ! -e still-warns'
	assert_output $'ok\nok\nEPERM\n2 ranks, 2 on this node, sum 1' $'ENOENT\nENOENT\nENOENT\nENOENT\n0'
}

@test "controlled: every file that it opens in its project is on record" {
	local files
	files=$(scaled 2000 100000)
	make_reader "$files"
	root 'systemctl start krsid'
	run -0 ada "$READ"
	assert_output read
	assert_equal "$(root "$NAMES; systemctl stop krsid; umount /projects/lab/many")" "$files"
	assert_equal "$(ada 'krsi why $(<last-job) --json | jq -c "[.missing, .undetailed, .complete]"')" '[0,0,true]'
	run -0 ada 'krsi log --verify $(<last-job); krsi log --path /projects/lab/many/1999 $(<last-job)'
	assert_output '1 run: 0 problems' 'ada: audit 1 x read /projects/lab/many/1999 by'
}

@test "with krsid stopped, a controlled job runs, and its records say how many names are missing" {
	only_with_all
	local files=100000 named
	make_reader "$files"
	run -0 ada "$READ"
	assert_output read 'names are missing from its records: krsid was not running'
	named=$(root "$NAMES; umount /projects/lab/many")
	assert_equal "$(ada 'krsi why $(<last-job) --json | jq .missing')" $((files - named))
	run -0 root 'krsi report --gaps $(<last-job)'
	assert_output "$((files - named)) names"
}

@test "a job's rules outlast its profile, on its node alone, and a replay judges its records" {
	root 'profile p "\"include\": \"baseline\", \"rules\": [{\"id\": \"first\", \"deny\": \"read\", \"path\": \"\${home}/closed\"}]"; as ada touch /home/ada/closed'
	assert_equal "$(ada 'try read ~/closed; batch --krsi-policy=p --wrap "try read ~/closed" | head -n 1' | xargs)" 'ok EPERM'
	root 'profile p "\"include\": \"baseline\""'
	run -1 ada 'krsi replay p $(<last-job)'
	assert_output 'treat 1 differently' 'deny  allow*first*/home/ada/closed'
	root 'rm /etc/slurm/krsi/p.json'
	run -0 ada 'krsi show --job $(<last-job)'
	assert_output 'home=/home/ada' 'first*${home}/closed' no-setuid
	run -2 root 'as bob krsi show --job $(<last-job)'
	run -1 root 'krsi log --verify $(<last-job) >/dev/null; sed -i s/closed/opened/ /var/log/krsi/$(<last-job).n1.jsonl; krsi log --verify $(<last-job)'
	assert_output 'record 2 was changed'
}
