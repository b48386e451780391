# SPDX-License-Identifier: GPL-2.0-or-later
# No job can use up what another needs.
load helpers

setup() { root 'reset_node; as ada touch f'; }

@test "a job past its share of file owners takes no other's SIGIO, escapes no rule, and is told" {
	local other
	other=$(ada 'setsid sleep 600 &>/dev/null & echo $!')
	root 'cat >waiter' <<-'SCRIPT'
		use Fcntl;
		pipe IN, OUT;
		$SIG{IO} = sub { $signalled = 1 };
		fcntl IN, F_SETOWN, 0 + $$ and fcntl IN, F_SETFL, O_ASYNC or die;
		system "bash -c 'hold b'";
		syswrite OUT, "x";
		print $signalled ? "arrived\n" : "lost\n";
	SCRIPT
	# The neighbour asks for SIGIO while the hoarder is at its limit, and the hoarder asks for more before that is due.
	root "krsi run restricted --user ada -- hoard owners 17000 bash -c 'hold a; try sigio $other 9; try sigio-arrives child; hold c' &>hoarder &
		eventually test -e a.held; krsi run restricted --user ada -- perl waiter &>waited & eventually test -e b.held"
	assert_equal "$(root 'touch a.go; eventually test -e c.held; touch b.go; eventually "grep -xE \"arrived|lost\" waited"; head -1 waited')" arrived
	[[ $(metric 'map_entries{map="file_owners"}') == 1638[45] ]]
	assert_equal "$(confined restricted "try sigio-arrives child; try sigio $other 9" | xargs)" 'ok ok'
	assert_equal "$(last_events .op)" '"signal"'
	assert_equal "$(ada 'try sigio-arrives child')" ok
	run root "touch c.go; eventually grep policy hoarder; kill -0 $other; cat hoarder"
	assert_output $'17000 ok\nok\nok' 'went past its share of 16384 files with F_SETOWN' '1 x *KILL'
	root 'eventually "krsi status | grep \"No job\""; [[ $(bpftool -j map dump name file_owners | jq length) -lt 100 ]]'
	ada "try sigio $other 9; eventually '! ps -o stat= $other | grep -v Z'"
}

@test "a job past its share of System V objects leaves its neighbour's alone, and is told" {
	root "krsi run restricted --user ada -- hoard ipc 65536 bash -c 'hold a' &>hoarder & eventually test -e a.held; last_run >id"
	assert_equal "$(confined restricted 'try shm own; try sem own; try msg own' | xargs)" 'ok ok ok'
	assert_equal "$(metric 'map_entries{map="ipc_makers"}') $(metric 'limit_hits_total{map="ipc_makers"}')" '32768 1'
	run root 'ipcrm -a; touch a.go; eventually "krsi status | grep \"No job\""; cat hoarder; krsi why $(<id)'
	assert_output '32768 ENOSPC' 'Warning: the job went past its share of 32768 System V objects'
	assert_equal "$(ada 'hoard ipc 40000 true')" '40000 ok'
}

@test "a job can't take the last of the table of tasks" {
	only_with_all
	root 'cat >forks; krsi run restricted --user ada -- true' <<-'SCRIPT'
		exec perl -e 'while ($n < $ARGV[0] and defined($child = fork)) { $child or sleep 600 and exit; push @all, $child; $n++ }
			print "$n forks\n"; open F, ">$ARGV[1].held"; sleep 1 until -e "$ARGV[1].go"; kill 9, @all' "$@"
	SCRIPT
	# The kernel keeps 4,096 for slurmstepd, and 65,536 for jobs' first 256.
	run -0 root 'crowd $((4096 + 65536 + 600)) bash -c "krsi run restricted --user ada -- sh forks 400 a &>greedy & eventually test -e a.held
		touch b.go; as bob srun --krsi-policy=restricted sh forks 240 b; touch a.go; wait"; cat greedy'
	assert_output $'240 forks\n29[0-9] forks' 'went past its share of confined tasks'
	assert_equal "$(confined restricted 'sh forks 400 a')" '400 forks'
}

@test "when the table of tasks is full, a job is refused with the reason" {
	run -0 root 'plugstack require.account.lab=restricted; krsi run restricted --user ada -- true; crowd 0 bash -c "as ada batch --krsi-policy=restricted --wrap \"touch ran\"; cat last-status
		as ada batch -A lab --wrap \"touch ran\"; cat last-status"; test ! -e ran'
	assert_output $'refused: this node\'s table of confined tasks is full*\n1\n*refused: this node\'s table of confined tasks is full*\n1'
	assert_equal "$(ada 'srun -A lab echo ran')" ran
}

@test "a refused job that loads the programs is not charged for their maps" {
	only_with_all
	run -0 root 'krsi status --sweep >/dev/null; plugstack require.all=missing; as ada salloc -Q --no-shell
		eventually "bpftool -j map dump name cgroups | grep key"; cgroup=$(jq -r .cgroup /run/krsi/jobs/*/job.json)
		awk "/^vmalloc / { print \$2 }" "$cgroup/memory.stat"; scancel -u ada; eventually is_over'
	((output < 1000000 && $(metric shared_map_bytes) > 1000000))
}

@test "a full /run drains nothing, stops only jobs that need a policy, and loses no count" {
	ada 'touch f{1..20}; try chmod f 666; chmod 644 f
		submit --krsi-policy=restricted --wrap "for f in f?*; do try chmod \$f 666; done; bash -c \"hold a\"" >id; eventually test -e a.held'
	local before
	before=$(metric 'denials_total{op="set-mode"}')
	run root 'logged=$(wc -l </var/log/slurm/slurmd.log); plugstack require.account.lab=restricted; cat /dev/zero >/run/filler 2>/dev/null || true; set +e
		as ada srun echo plain; as ada srun -A lab touch ran; as ada batch --no-requeue --export=NONE --krsi-policy=restricted --wrap "/bin/touch ran"
		echo $(tail -n+$logged /var/log/slurm/slurmd.log | grep -c "has no record, and is refused: .*No space") refusals
		krsi doctor --quick; touch a.go; await $(<id); as ada srun true; krsi metrics | grep "^krsi_denials.*set-mode"; rm /run/filler'
	assert_output plain '2 refusals' 'fail: /run/krsi is on a full file system' "set-mode\"} $before"
	assert_equal "$(root 'test ! -e ran; as ada srun true; eventually is_over; summary $(<id); ls /run/krsi/jobs')" 20
	assert_equal "$(metric 'denials_total{op="set-mode"}')" "$before"
}

@test "a job that has only a note still goes by its groups, and its note is swept up" {
	run -0 root 'export KRSI_UID=2001 KRSI_JOB=9999 KRSI_STEP=0; gid=$(getent group genomics | cut -d: -f3); job=/run/krsi/jobs/9999@n1
		mkdir -p -m 700 /run/krsi/jobs $job; touch $job/note.unconfined.2001
		for groups in 1,2001 2,2001,$gid; do KRSI_GROUPS=$groups /usr/libexec/krsi/krsi-prolog step require.group.genomics=restricted; done
		krsi status --sweep >/dev/null; ls $job; touch -d "1 hour ago" $job; krsi status --sweep >/dev/null; test ! -e $job'
	assert_output $'DONE \nREFUSE job 9999 has no policy record*\nnote.unconfined.2001'
}

@test "a prolog looks at only a few other jobs, and a sweep lets others have the lock" {
	only_with_all
	run -0 root 'export KRSI_UID=2001 SLURM_JOB_USER=ada; land() { KRSI_JOB=$1 $LAND >/dev/null; }
		land 20000; cd /run/krsi/jobs; sed -i "s/\"has_extern\":0/\"has_extern\":1/" */job.json
		for job in {20001..20200}; do mkdir $job@n1; sed "s/\"run\":\"/&$job/" 20000@n1/job.json >$job@n1/job.json; done
		land 30000; ls | wc -l; rm -r 30000@n1
		krsi status --sweep >/dev/null & while kill -0 $! 2>/dev/null; do flock ../lock ls | grep -c @ || true; done | grep -cE "^(1[0-8].|[1-9].?)$"; ls'
	((lines[0] >= 194 && lines[0] <= 195 && lines[1] > 0 && ${#lines[@]} == 2))
}

@test "doctor leaves the programs as keep_loaded had them" {
	only_with_all
	local links='ls /sys/fs/bpf/krsi/* 2>/dev/null || true' before
	before=$(root "krsi status --sweep >/dev/null; krsi run baseline --user ada -- true; $links")
	assert_equal "$(root "krsi doctor | grep -q 'ok    denial'; $links")" "$before"
}

@test "with DNS dead, four profiles' names wait for one deadline, within PrologTimeout" {
	only_with_all
	root 'cp /etc/slurm/slurm.conf .; echo PrologEpilogTimeout=40 >>slurm.conf; printf "%s\n" "nameserver 192.0.2.1" "options timeout:30" >resolv.conf
		as ada true; krsi run restricted --user ada -- true'
	run -0 root 'perl -MIO::Socket -e "\$deaf = IO::Socket::INET->new(LocalAddr => q(192.0.2.1:53), Proto => q(udp)) or die; sleep 600" & deaf=$!
		eventually "ss -uln | grep :53"; export KRSI_UID=2001 SLURM_JOB_USER=ada KRSI_JOB=9999 SLURM_CONF=/work/slurm.conf
		unshare -m sh -c "mount --bind resolv.conf /etc/resolv.conf; timeout 40 $LAND \
			require.all=a,b,c,d $(for name in a b c d; do echo profile.$name.allow.connect=$name.example.org; done | xargs)" || true
		kill $deaf; jq -r ".warnings[]" /run/krsi/jobs/9999@n1/job.json; $LEAVE'
	assert_equal "$(grep -c "example.org' doesn't resolve" <<<"$output")" 4
}
