# SPDX-License-Identifier: GPL-2.0-or-later
# The administrator's commands, and the node logger.
load helpers

@test "doctor passes on a good node, loads every program, and names the ways round a policy" {
	root 'cp /etc/pam.d/sshd saved; printf "%s\n" "account required pam_slurm_adopt.so" "@include common-session" >/etc/pam.d/sshd
		mkdir -p /var/lib/systemd/linger; touch /var/lib/systemd/linger/bob; sysctl -q "kernel.core_pattern=|/bin/true"; mknod -m 644 /dev/ss0 c 1 3'
	run root 'krsi doctor'
	root 'cp saved /etc/pam.d/sshd; rm /var/lib/systemd/linger/bob /dev/ss0; sysctl -q kernel.core_pattern=core'
	assert_equal "$status" 0
	assert_output 'ok    denial' 'ok    hashing' 'warn  ssh*pam_systemd' 'warn  lingering*bob' 'warn  accounts' 'warn  core-dumps' 'warn  login-shell' \
		'ok    hooks' 'ok    plugin-order' 'ok    plugin-loads' 'warn  file-systems*/dev/ss0'
	assert_equal "$(root 'krsi doctor --quick')" 'ok: this node can confine jobs'
}

@test "doctor names wrong Slurm settings, a wrong release, and a refused load or attach" {
	only_with_all
	run -1 root 'cp /etc/slurm/plugstack.conf .; sed s/Contain/Contain,RunInJob/ /etc/slurm/slurm.conf >slurm.conf; SLURM_CONF=/work/slurm.conf krsi doctor --quick'
	assert_output 'fail: /work/slurm.conf: RunInJob skips our prolog'
	run -1 root 'printf "#!/bin/sh\necho slurm 19.05.1\n" >old; chmod +x old; krsi status --sweep
		unshare -m sh -c "mount --bind old /usr/bin/sinfo; exec setpriv --bounding-set=-bpf,-sys_admin,-perfmon krsi doctor"'
	assert_output 'but this is slurm 19.05.1; rebuild it' 'the kernel refused to load the programs'
	run -1 root 'fail-bpf attach krsi doctor'
	assert_output 'the kernel refused to attach krsi_task_free'
}

@test "doctor looks for the plugin where Slurm does, and knows of core dumps that go to a socket" {
	run -1 root 'plugin=$(echo /usr/lib/*/slurm-wlm/spank_krsi.so); touch nothing; mkdir -p /usr/lib/slurm; mv $plugin /usr/lib/slurm
		krsi doctor --quick || true; mv /usr/lib/slurm/spank_krsi.so $plugin; echo @/run/cores >pattern
		unshare -m sh -c "mount --bind nothing $plugin; mount --bind pattern /proc/sys/kernel/core_pattern; fail-bpf maps krsi doctor"'
	assert_output "Slurm won't find spank_krsi.so in /usr/lib/*/slurm-wlm" 'fail  plugin-loads*spank_krsi.so' 'sent to the socket /run/cores'
}

@test "confine binds all of a user's processes, old ones too, until release" {
	ada 'touch f; setsid bash -c "hold a; try chmod f 666 >old" &>/dev/null & eventually test -e a.held'
	root 'as bob touch g; krsi confine restricted --user ada; touch a.go; eventually test -s old'
	assert_equal "$(root 'set +e; cat old; as ada try chmod f 666; as bob try chmod g 666' | xargs)" 'EPERM EPERM ok'
	run -2 root 'before=$(last_run; ls /var/log/krsi); krsi confine baseline --user ada || status=$?; [[ $(last_run; ls /var/log/krsi) == "$before" ]]; exit $status'
	assert_output 'already confined by restricted, and nothing was changed'
	run root 'id=$(krsi status --json | jq .jobs[0].job); krsi release; summary $id; as ada try chmod f 666'
	assert_output $'Released ada*\n2\nok'
	run -1 root 'krsi release'
	assert_output 'nothing was changed'
}

@test "confine says which processes it doesn't cover" {
	ada 'submit --krsi-policy=baseline --wrap "echo \$\$ >pid; bash -c \"hold a\"" >id; eventually test -e a.held'
	run -0 root 'krsi confine restricted --user ada; krsi confine restricted --user bob | wc -l; krsi release >/dev/null; touch a.go; await $(<id)'
	assert_output "doesn't cover job $(ada 'cat id'), which keeps its policy baseline. Its processes: *$(ada 'cat pid')" $'\n1'
}

@test "records reach a syslog that listens on a stream socket" {
	run -0 root 'python3 -c "
import socket
server = socket.create_server(\"log\", family=socket.AF_UNIX)
while True: print(server.accept()[0].makefile().read().replace(chr(0), chr(10)), end=\"\", flush=True)" >heard & listener=$!
		eventually test -S log; as ada touch f; [[ -e /dev/log ]] || touch /dev/log
		unshare -m sh -c "mount --bind log /dev/log; krsi run restricted --user ada -- try chmod f 666" &>/dev/null || true
		eventually grep summary heard || true; kill $listener; sed "s/^<86>krsi[^ ]* //" heard | jq -r .type'
	assert_equal "$(xargs <<<"$output")" 'start event summary'
}

@test "confine --except-user binds everyone else but root and system users" {
	root 'krsi confine restricted --except-user ada'
	assert_equal "$(root 'set +e; for user in ada bob eve munge root; do as $user try tcp 192.0.2.1 80; done' | xargs)" 'ok EPERM EPERM ok ok'
	assert_equal "$(root 'krsi release >/dev/null; as bob try tcp 192.0.2.1 80')" ok
}

@test "krsid writes records and syslog as events happen, and log -f follows them" {
	root 'systemctl start krsid'
	ada 'touch f; submit --krsi-policy=restricted --wrap "try chmod f 666; bash -c \"hold a\"; try repeat 999 chmod f 666" >id; eventually test -e a.held
		krsi log -f $(<id) >followed 2>&1 & eventually grep "deny.1.x.set.other-write" followed'
	root 'journalctl -t krsi -o cat | grep "\"type\":\"event\".*\"job\":$(<id),"; touch a.go; eventually grep summary followed; systemctl stop krsid'
	assert_equal "$(root 'krsi log $(<id) --json | jq -sc "[(map(.count // 0) | add), .[-1].denied, .[-1].undetailed, length < 14]"')" '[1000,1000,0,true]'
}

@test "protect=yes keeps root from signalling krsid while a job is confined, but not systemd" {
	root 'plugstack protect=yes; systemctl start krsid; eventually "krsi status | grep krsid,"'
	local signal='{ try signal $(systemctl show -p MainPID --value krsid) 18 || true; }'
	assert_equal "$(root "$signal")" ok
	ada 'submit --krsi-policy=restricted --wrap "bash -c \"hold a\"" >id; eventually test -e a.held'
	assert_equal "$(root "${signal/18/9}; systemctl restart krsid; eventually '$signal | grep EPERM'" | xargs)" EPERM
	assert_equal "$(root "touch a.go; await \$(<id); $signal; systemctl stop krsid")" ok
}

@test "metrics count running and ended jobs" {
	local denials='krsi metrics | sed -n "s/^krsi_denials_total{op=\"connect\"} //p"' before
	before=$(root "$denials")
	confined restricted 'try repeat 3 tcp 192.0.2.1 80'
	run root 'krsi run restricted --user ada -- bash -c "try tcp 192.0.2.1 80; hold a" &>/dev/null & eventually test -e a.held; krsi metrics; touch a.go; wait'
	assert_output "krsi_denials_total{op=\"connect\"} $((before + 4))" 'krsi_builds_enforcing 1' 'krsi_jobs{state="confined"} 1' 'krsi_spool_files 0'
}

@test "hostile file and command names stay text in the job's output and its records" {
	ada 'cat >script' <<-'SCRIPT'
		name=$'a\n\e[2J"<script>\xff'
		cp /usr/local/bin/try $'=1+1\n\e' && touch "$name" && ./$'=1+1\n\e' chmod "$name" 666
	SCRIPT
	run ada 'batch --krsi-policy=restricted --wrap "bash script"; krsi log $(<last-job); krsi why $(<last-job)'
	assert_equal "$(grep -cF 'on /work/a\n\x1b[2J"<script>� by =1+1\n\x1b' <<<"$output")" 3
	assert_equal "$(ada 'events $(<last-job) .path_hex')" '"2f776f726b2f610a1b5b324a223c7363726970743eff"'
}

@test "a job run in audit mode has no denials under the profile suggested from it" {
	only_with_all
	root 'profile trial "\"mode\": \"audit\", \"include\": \"enclave\""; install -d -o ada /home/ada/results; cat >script' <<-'SCRIPT'
		file=$(mktemp -p ~/results); chmod 666 "$file"; mkdir "/data/run-$SLURM_JOB_ID"; echo x >"/data/run-$SLURM_JOB_ID/log"
		for port in 1 2 3 4; do try tcp 192.0.2.1 $((RANDOM + 1000)); done; try udp 2001:db8::1 53; try exec /usr/bin/su; try bpf
	SCRIPT
	ada 'batch -A lab --krsi-policy=trial --wrap "bash script"; [[ $(summary $(<last-job) .audited) -gt 8 ]]'
	root 'as ada krsi suggest $(<last-job) | tee /etc/slurm/krsi/suggested.json; krsi check'
	ada 'batch -A lab --krsi-policy=suggested --wrap "bash script"'
	assert_equal "$(ada 'summary $(<last-job) "[.denied, .audited, .profiles[0].mode]"')" '[0,0,"enforce"]'
	assert_equal "$(root 'krsi explain -u ada -A lab suggested write /home/ada/.bashrc | head -n1')" 'deny (EPERM)'
}

@test "on two CPUs, allowed operations never wait for a lock inside our programs" {
	# Stack traces name a program only while the kernel lists it, and only if it is still loaded when they are read.
	root 'plugstack profile.p=restricted profile.p.deny.read=/data/secret profile.p.deny.write=/data/secret; as ada touch /data/f /data/secret
		sysctl -q net.core.bpf_jit_kallsyms=1; start_trace
		echo stacktrace >events/lock/contention_begin/trigger'
	# The kernel's own locks show that contention was there to be seen. On a busy host the CPUs take turns, and it takes more rounds.
	contend() {
		confined p 'for cpu in 0 1; do
			taskset -c $cpu sh -c "try repeat 10000 read /data/f; try repeat 10000 write /data/f; try repeat 500 tcp 127.0.0.1 9; try repeat 10000 signal \$\$ 18" &
		done; wait'
		root 'grep -q "stack trace" /sys/kernel/tracing/trace'
	}
	wait_until 600 contend
	local ours='grep -cE "_krsi_(open|connect|socket|signal)" trace || true'
	assert_equal "$(root "cd /sys/kernel/tracing; echo '!stacktrace' >events/lock/contention_begin/trigger; $ours")" 0
	# And a first denial, which adds its event to a map, shows that ours would have been named.
	root 'cd /sys/kernel/tracing; : >trace; echo "p:krsi_test htab_map_update_elem" >kprobe_events; echo stacktrace >events/kprobes/krsi_test/trigger'
	assert_equal "$(confined p 'try read /data/secret')" EPERM
	(($(root "cd /sys/kernel/tracing; echo '!stacktrace' >events/kprobes/krsi_test/trigger; $ours; : >kprobe_events") > 0))
}

# Before Linux 6.8 each call on a map of maps waits for an RCU grace period.
@test "the node's lock is not held for more calls on maps of maps than one job needs" {
	root 'cat >calls' <<-'SCRIPT'
		start_trace
		printf 'p:krsi_test/map %s\n' bpf_fd_array_map_{lookup,update}_elem fd_array_map_delete_elem >kprobe_events
		echo 1 | tee events/{krsi_test,filelock/flock_lock_inode}/enable >/dev/null
		bash -ec "$1" >/dev/null
		echo 0 | tee events/{krsi_test,filelock/flock_lock_inode}/enable >/dev/null
		sed -En 's/^ *krsi.*: (map|flock)[a-z_]*: .*/\1/p' trace; : >kprobe_events
	SCRIPT
	local job='export KRSI_UID=2001 KRSI_CHOICE=baseline SLURM_JOB_USER=ada KRSI_JOB=9999' count
	root "$job; for KRSI_JOB in {9001..9008}; do \$LAND; done"
	count=$(root "$job; bash -e calls '\$LAND; \$LEAVE'" | grep -c map)
	run -0 root 'bash -e calls "krsi metrics"'
	root "$job; for KRSI_JOB in {9001..9008}; do \$LEAVE; done"
	((count < 16))
	assert_equal "$(uniq -c <<<"$output" | xargs)" '16 map 2 flock' # taken, and released
}
