# SPDX-License-Identifier: GPL-2.0-or-later
# Bindings and their policies, the node's locks, and builds other than this one.
load helpers

teardown_file() { root 'reset_node; krsi status --sweep'; }

# Each denies opening /data/guarded to read and write, and a signal, by another operation and errno. A mixture would allow them.
two_profiles() {
	root 'as ada touch /data/guarded /data/watched
		watch="{\"id\": \"watch\", \"audit\": \"write\", \"path\": \"/data/watched\"}"
		profile one "\"rules\": [$watch, {\"id\": \"guarded\", \"deny\": \"read\", \"path\": \"/data/guarded\", \"errno\": \"EACCES\"},
			{\"deny\": \"connect\", \"to\": \"127.0.0.1:7002\"}, {\"id\": \"signal\", \"deny\": \"signal\", \"peer\": \"job\", \"signals\": \"URG\"}]"
		profile two "\"rules\": [{\"id\": \"send\", \"deny\": \"connect\", \"to\": \"127.0.0.1:7001\", \"errno\": \"ENETDOWN\"},
			{\"id\": \"guarded\", \"deny\": \"write\", \"path\": \"/data/guarded\", \"errno\": \"EROFS\"}, $watch,
			{\"id\": \"signalled\", \"deny\": \"signalled\", \"peer\": \"job\", \"signals\": \"URG\", \"errno\": \"EACCES\"}]"'
}

@test "a policy that is replaced again and again under a flood on two CPUs gives only old or new verdicts, and exact counts" {
	two_profiles
	assert_equal "$(ada 'flood / | cut -d" " -f1' | xargs)" 'guarded:ok watched:ok send:ok signal:ok'
	# Each replacement waits for the kernel five times.
	root 'systemctl start krsid; echo 1 >/sys/kernel/rcu_expedited'
	ada 'submit -o out --krsi-policy=one --wrap "for cpu in 0 1; do taskset -c \$cpu nice -19 flood stop >flood.\$cpu & done; touch a.held; wait" >id
		eventually test -e a.held'
	run -0 root 'replace-policy /run/krsi/jobs/$(<id)@n1 '"$(scaled 200 1000)"' two one || status=$?
		echo 0 >/sys/kernel/rcu_expedited; bpftool map show | grep -c "krsi_policies\|krsi_counters"
		touch stop; await $(<id); systemctl stop krsid; exit ${status:-0}'
	assert_equal "$output" 2
	# On a busy host, so long a journal can miss the epilog's deadline for log_dir, and waits for a sweep.
	root 'eventually "krsi status --sweep && not compgen -G /run/krsi/unlogged/\*"'

	local -A seen
	local answer count
	while read -r answer count; do seen[$answer]=$((${seen[$answer]:-0} + count)); done < <(root 'cat flood.0 flood.1')
	assert_equal "$(printf '%s\n' "${!seen[@]}" | LC_ALL=C sort | xargs)" 'guarded:EACCES guarded:EROFS send:ENETDOWN send:ok signal:EACCES signal:EPERM watched:ok'
	assert_equal "$(root 'summary $(<id) "reduce .rules[] as \$r ({}; .[if \$r.rule == \"guarded\" then \$r.op else \$r.rule end] += \$r.count) | [.read, .write, .send, .signal, .signalled, .watch]"')" \
		"[${seen[guarded:EACCES]},${seen[guarded:EROFS]},${seen[send:ENETDOWN]},${seen[signal:EPERM]},${seen[signal:EACCES]},${seen[watched:ok]}]"
	# Every event names the rule of its own generation, and odd ones are the first profile's.
	assert_equal "$(root 'events $(<id) "[(.generation // 1) % 2, .profile]" | sort -u' | xargs)" '[0,two] [1,one]'
	assert_equal "$(root 'krsi log $(<id) --json | jq -s "(map(.count // 0) | add) + .[-1].undetailed - .[-1].denied - .[-1].audited"')" 0
}

@test "what a binding remembers dies with its policy, and a replacement that is killed loses no count" {
	only_with_all
	two_profiles
	run -0 root 'mkfifo -m 666 asks; krsi run one --user ada -- sh -c "while read -r line; do flood / | cut -d\" \" -f1 | xargs >>answers; done <asks" 2>/dev/null &
		exec 9>asks; asked=0; job=/run/krsi/jobs/$(last_run)@n1
		ask() { echo >&9; asked=$((asked + 1)); eventually "[[ \$(wc -l <answers) == $asked ]]"; }
		ask; replace-policy $job 1 two; ask; replace-policy $job 1 one; ask
		for ((call = 1; ; call++)); do kill-at $call replace-policy $job 1 two || break; ask; replace-policy $job 1 one; done
		exec 9>&-; wait; head -n3 answers; sort -u answers | wc -l; echo $((call > 8)) $(($(summary $(last_run)) - $(grep -o :E answers | wc -l)))'
	local one='guarded:EACCES watched:ok send:ok signal:EPERM' two='guarded:EROFS watched:ok send:ENETDOWN signal:EACCES'
	assert_equal "$output" "$(printf '%s\n' "$one" "$two" "$one" 2 '1 0')"
}

@test "a job's sockets and IPC objects are still its own under a policy that is the first to ask" {
	root 'krsi status --sweep; ipcrm -a; profile small "\"otherwise\": {\"exec-privileged\": \"deny\"}"; as ada try ipc-make 300; as ada try unix-serve @other stream
		profile private "\"rules\": [{\"deny\": [\"ipc\", \"unix-connect\"], \"peer\": \"outside\"}]"'
	run -0 root 'krsi run small --user ada -- bash -c "try ipc-make 200; try unix-serve @own stream; try shm 300; try unix @other; hold a
			try shm 200; try unix @own; try shm 300; try unix @other" >out 2>/dev/null &
		eventually test -e a.held; replace-policy /run/krsi/jobs/$(last_run)@n1 1 private; touch a.go; wait; ipcrm -a; pkill -u ada; cat out'
	assert_equal "$(xargs <<<"$output")" 'ok ok ok ok ok ok EACCES EPERM'
}

@test "an epilog that is killed at any call neither loses a job's count nor adds it twice" {
	run -0 root 'profile small "\"otherwise\": {\"exec-privileged\": \"deny\"}"; total() { jq ".deny[\"exec-privileged\"] // 0" /run/krsi/totals.json 2>/dev/null || echo 0; }
		for ((call = 1; ; call += '"$(scaled 3 1)"')); do
			before=$(total); krsi confine small --user ada >/dev/null; as ada try exec /usr/bin/su >/dev/null || true
			is_killed=1; KRSI_JOB=$(last_run) kill-at $call $LEAVE >/dev/null || is_killed=
			KRSI_JOB=$(last_run) $LEAVE >/dev/null
			echo "$(summary $(last_run)) $(($(total) - before <= 1))"; [[ $is_killed ]] || break
		done | uniq -c'
	assert_output " $(scaled '@([4-9]|[1-9][0-9])' '[1-9][0-9]') 1 1"
	assert_equal "${#lines[@]}" 1
}

@test "an epilog returns, and the next job lands, while the last job's programs are still being unloaded" {
	only_with_all
	# Stopping the unloader between two links leaves the rest of its work undone for as long as we like.
	run -0 root 'echo "required spank_krsi.so" >/etc/slurm/plugstack.conf; krsi status --sweep >/dev/null; as ada touch f
		links() { bpftool link show | grep -c "^[0-9]"; }
		as ada sbatch -Q --krsi-policy=restricted --wrap "bash -c \"hold a\""; eventually test -e a.held; all=$(links)
		exec 9</run/krsi/hooks.lock; flock -s 9; touch a.go; eventually is_over; unloader=$(pgrep -f "krsi-epilog unload")
		(($(links) == all)); flock -u 9
		until (($(links) < all)); do :; done; flock -s 9; (($(links) > 0)); kill -0 $unloader
		as ada srun --krsi-policy=restricted try chmod f 666 2>/dev/null 9<&- || true
		eventually is_over; exec 9<&-; eventually is_clean; summary $(ls /var/log/krsi | sort -n | grep -v "^[0-9]\{4\}" | tail -n1 | cut -d. -f1)'
	assert_equal "$(xargs <<<"$output")" 'EPERM 1'
}

@test "a job whose programs are attached doesn't wait for another's to load, and nor does status" {
	root 'profile small "\"otherwise\": {\"exec-privileged\": \"deny\"}"; krsi run small --user ada -- true; as ada try exec /usr/bin/su </dev/null'
	assert_equal "$(root 'exec 9</run/krsi/load.lock; flock 9; timeout 50 krsi status >/dev/null
		as ada timeout 50 srun --krsi-policy=small try exec /usr/bin/su 2>/dev/null; eventually is_over' || true)" EPERM
}

@test "a journal is never written without its lock, and its summary comes once the lock is free" {
	only_with_all
	ada 'touch f; submit --krsi-policy=restricted --wrap "try chmod f 666; bash -c \"hold a\"" >id; eventually test -e a.held'
	run -0 root 'exec 9</run/krsi/jobs/$(<id)@n1/journal.jsonl; flock 9; touch a.go; await $(<id)
		jq -r .type /run/krsi/jobs/*/journal.jsonl; exec 9<&-; krsi status --sweep >/dev/null; summary $(<id); ls /run/krsi/jobs'
	assert_equal "$(xargs <<<"$output")" 'start 1'
}

@test "a node's lock that is never freed refuses a job in time, and drains nothing" {
	only_with_all
	local before
	before=$(metric lock_timeouts_total)
	run -0 root 'krsi status >/dev/null; exec 9</run/krsi/lock; flock 9; krsi status 2>status 9<&- &
		as ada sbatch --no-requeue --krsi-policy=restricted --wrap "touch ran" 9<&-; PATIENCE=300 eventually is_over
		test ! -e ran; cat status; grep "has no record" /var/log/slurm/slurmd.log | tail -n1'
	assert_output '/run/krsi/lock: another process has held its lock too long*has no record, and is refused: *held its lock too long'
	(($(metric lock_timeouts_total) >= before + 2))
	# Its epilog had no lock either, so its note waits until it is old enough to ask Slurm about.
	assert_equal "$(root 'touch -c -d "1 hour ago" /run/krsi/jobs/*; krsi status --sweep >/dev/null; ls /run/krsi/jobs')" ''
}

@test "and a job's next run is then not admitted by the record of its last" {
	only_with_all
	run -0 root 'export KRSI_UID=2001 SLURM_JOB_USER=ada KRSI_JOB=9999 KRSI_STEP=0; prolog=/usr/libexec/krsi/krsi-prolog
		$prolog land; $prolog step; exec 9</run/krsi/lock; flock 9; $prolog land require.all=restricted 9<&- 2>/dev/null; exec 9<&-
		$prolog step require.all=restricted; $LEAVE'
	assert_output $'DONE \nDONE \nDONE \nREFUSE job 9999 has no policy record'
}

@test "every program loads in its faster form wherever the kernel has casts" {
	root 'krsi status --sweep; operations=$(krsi explain --help | sed -n "s/^Operations: //p" | tr -d ,. | xargs printf "\"%s\",")
		profile all "\"rules\": [{\"audit\": [${operations%,}]}]"; krsi run all --user ada -- true'
	assert_equal "$(root 'krsi status --json | jq .builds[0].casts')" "$(root 'grep -qa bpf_rdonly_cast /sys/kernel/btf/vmlinux && echo true || echo false')"
}

@test "a build whose maps are of another size, or a newer ABI, is reported and left alone" {
	local fake='mkdir -p /sys/fs/bpf/krsi/other; cd /sys/fs/bpf/krsi/other; rm -f node bindings
		bpftool map create $PWD/bindings type array key 4 value 64 entries 1025 name bindings flags 1024
		bpftool map create $PWD/node type array key 4 value 376 entries 1 name node flags 1024
		bpftool map update pinned $PWD/node key 0 0 0 0 value $(yes 0 | head -n 304) $abi $(yes 0 | head -n 71)
		krsi status --sweep 2>&1; test -e node; rm -r $PWD'
	run -0 root "abi=2; $fake"
	assert_output 'build other: the map bindings has keys of 4 bytes and values of 64, but ABI 2 has'
	run -0 root "abi=99; $fake"
	assert_output 'build other: the map bindings is of ABI 99'
}

install_first_release() {
	[[ $KRSI_GUEST != debian14 ]] || skip 'that release loads on no kernel after 6.17'
	local old=$CACHE/$KRSI_GUEST/work/released
	if [[ ! -d $old/stage ]]; then
		mkdir -p "$old" && git -c safe.directory='*' -C "$PROJECT" archive d262e30 | tar -C "$old" -x
		source "$PROJECT/scripts/lib/image.sh"
		in_tree "$CACHE/$KRSI_GUEST/tree" sh -c 'cd /build/released && autoreconf -i &&
			./configure --prefix=/usr --sysconfdir=/etc --localstatedir=/var CFLAGS=-O2 && make -j2 install DESTDIR=$PWD/stage' >/dev/null 2>&1
	fi
	root 'krsi status --sweep; echo "required spank_krsi.so" >/etc/slurm/plugstack.conf'
	tar -C "$old/stage" -c ./usr/bin ./usr/sbin ./usr/libexec ./usr/share/krsi | node_ssh n1 'tar -C / -xm --no-overwrite-dir --keep-directory-symlink'
}

@test "a job that started under the first release stays confined through an upgrade, and gets its full summary" {
	only_with_all
	install_first_release
	ada 'touch f; submit -o out --krsi-policy=restricted --wrap "try chmod f 666; try tcp 192.0.2.1 80; bash -c \"hold a\"; srun try chmod f 666; try repeat 5 bpf" >id
		eventually test -e a.held' || true
	install_on_node "$KRSI_GUEST" n1

	run -0 root 'as ada srun --krsi-policy=restricted sh -c "try chmod f 666; touch b.held; until test -e b.go; do sleep 1; done" 2>/dev/null &
		eventually test -e b.held; krsi status; touch a.go; await $(<id); touch b.go; wait'
	assert_output EPERM 'build * (old), enforcing'
	assert_equal "$(root 'grep -x EPERM out; summary $(<id) "[.denied, .undetailed, [.rules[] | .rule, .count]]"; events $(<id) .op | sort -u' | xargs)" \
		'EPERM EPERM EPERM [8,0,[no-world-write,2,no-kernel-extensions,5,otherwise-connect,1]] connect kernel set-mode'
	ada 'try chmod f 666'
	root 'eventually is_clean'
}

@test "a job that started under the first release can be quarantined, and given a new rule" {
	only_with_all
	install_first_release
	root 'touch /data/new; start_held --krsi-policy=restricted' || true
	install_on_node "$KRSI_GUEST" n1
	step() { root "as ada srun --jobid=\$(<id) --overlap $1"; }
	root 'krsi quarantine $(<id)'
	run ! step true
	root 'krsi quarantine --lift $(<id)'
	assert_equal "$(step 'try read /data/new')" ok
	root 'profile p "\"rules\": [{\"deny\": \"read\", \"path\": \"/data/new\"}]"
		sed -i "s/$/ require.all=p/" /etc/slurm/plugstack.conf; krsi refresh --all'
	assert_equal "$(step 'sh -c "try read /data/new; try bpf"' 2>/dev/null | xargs)" 'EPERM EPERM'
	run -0 root 'end_held; krsi why $(<id); eventually is_clean'
	assert_output 'quarantined by root' 'policy refreshed' 'read /data/new' 'no-kernel-extensions'
	refute_output 'reported'
}
