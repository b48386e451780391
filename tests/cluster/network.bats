# SPDX-License-Identifier: GPL-2.0-or-later
# Who is at the other end: accept, connect's peer, and vouching. ada owns the servers, and bob is another user.
load helpers

LOCAL='tcp@127.0.0.1 tcp@::1 tcp@n1 mptcp@::1 udp@127.0.0.1 udp@::1 udp-connected@n1'
JOB_ONLY='"\"rules\": [{\"deny\": \"accept\", \"peer\": \"outside\"}]"'

setup_file() {
	need_n2
	for node in n1 n2; do
		on $node "cat >/opt/cluster/callers.py; sysctl -q net.ipv4.tcp_fastopen=3 net.ipv4.tcp_fastopen_blackhole_timeout_sec=0
			ip address replace fd09::${node#n}/64 dev eth1 nodad" <"$BATS_TEST_DIRNAME/callers.py"
	done
}

setup() {
	root 'reset_node; pkill -x try || true; sysctl -q net.ipv4.tcp_syncookies=1'
	on n2 'krsi vouch --stop 2>/dev/null || true; pkill -u ada,bob || true; plugstack; rm -f /work/*'
}

teardown_file() { setup; }

# Prints one value for each different event of the servers' job.
refusals() { root "events \$(<servers.id) '$1' | sort -u"; }

@test "isolated: its user reaches its ports from the job, another job and a shell, and another user from none" {
	ada 'start_servers'
	root "as bob reaches $LOCAL; as bob srun bash -c 'reaches $LOCAL'; as ada stop_servers; as ada start_servers --krsi-policy=isolated"
	ada "reaches $LOCAL; srun --jobid=\$(<servers.id) --overlap bash -c 'reaches $LOCAL'
		srun bash -c 'reaches $LOCAL'; srun --krsi-policy=isolated bash -c 'reaches $LOCAL'"
	root "reaches $LOCAL; as bob is_refused_by $LOCAL
		as bob srun --krsi-policy=baseline bash -c 'echo \$SLURM_JOB_ID >bob.id; is_refused_by tcp@127.0.0.5'"
	run -0 ada 'stop_servers; summary $(<servers.id)'
	assert_output 8
	run root 'krsi why $(<servers.id)'
	assert_output "accept tcp on port 7000 from uid $(root 'id -u bob') in job $(root 'cat bob.id') at 127.0.0.1" vouches
	assert_equal "$(refusals 'select(.protocol == "udp") | [.op, .peer, .from, .port, .actor_uid, .actor_job, .pid]')" \
		"$(for from in 10.9.0.1 127.0.0.1 ::1; do echo "[\"accept\",\"outside\",\"$from\",7000,$(root 'id -u bob'),null,null]"; done)"
	run -1 ada 'krsi suggest $(<servers.id)'
	assert_output 'no narrow rule would allow this: accept'
	run -0 root 'rm servers.{held,go}; as ada srun --krsi-policy=isolated bash -c servers 2>&1 & eventually test -e servers.held
		as bob is_refused_by udp@::1; touch servers.go; wait $!'
	assert_output '1 x accept udp on port 7000 from uid'
}

@test "isolated: the job's other node says who calls from it, and its datagrams go by address" {
	ada 'start_servers -p pair -N2'
	on n2 'as bob reaches tcp@n1 mptcp@n1'
	ada 'stop_servers; start_servers -p pair -N2 --krsi-policy=isolated
		srun --jobid=$(<servers.id) --overlap -N1 -w n2 bash -c "reaches tcp@n1 mptcp@n1 udp@n1"; srun -p pair -w n2 bash -c "reaches tcp@n1"'
	on n2 'as ada reaches tcp@n1 mptcp@n1; reaches tcp@n1; as bob reaches udp@n1; as bob is_refused_by tcp@n1'
	root 'as bob srun -p pair -w n2 --krsi-policy=baseline bash -c "echo \$SLURM_JOB_ID; is_refused_by mptcp@n1" >bob.id; as ada stop_servers'
	assert_equal "$(refusals '[.from, .port, .actor_uid, .actor_job, .count]' | xargs)" \
		"$(root 'echo "[10.9.0.2,7000,$(id -u bob),null,1] [10.9.0.2,7001,$(id -u bob),$(<bob.id),1]"')"
}

@test "SYN cookies, Fast Open and MPTCP change no verdict, even between the job and its user" {
	only_with_all
	local cookies kinds='tcp@n1 tcp-fast-open@n1 mptcp@n1'
	[[ $(root 'uname -r') == 6.1.* ]] || kinds+=' mptcp-fast-open@n1'
	root "profile p $JOB_ONLY; as ada start_servers -p pair -N2"
	on n2 "profile p $JOB_ONLY; as bob reaches $kinds; as ada reaches $kinds"
	ada 'stop_servers; start_servers -p pair -N2 --krsi-policy=p'
	for cookies in 1 2; do
		root "sysctl -q net.ipv4.tcp_syncookies=$cookies
			as ada srun --jobid=\$(<servers.id) --overlap -N2 bash -c 'reaches $kinds && reaches $kinds'; as ada is_refused_by $kinds"
		on n2 "as ada is_refused_by $kinds & as bob is_refused_by $kinds; wait \$!"
	done
	root 'nstat -asz | grep -cE "^TcpExt(SyncookiesRecv|TCPFastOpenPassive) +[1-9]" | grep -qx 2; as ada stop_servers'
	assert_equal "$(refusals 'select(.actor_job or .actor_uid == null)')" ''
}

@test "a host that vouches and is trusted lets in the owner, by a portal too; one that doesn't can be allowed by address" {
	only_with_all
	local remote='tcp@n1 tcp@fd09::1'
	ada 'start_servers'
	on n2 "as bob reaches $remote udp@n1; krsi vouch"
	ada 'stop_servers; start_servers --krsi-policy=isolated'
	on n2 "as ada is_refused_by $remote udp@n1; krsi vouch --stop"
	root 'as ada stop_servers; plugstack trusted_hosts=n2,fd09::/64; as ada start_servers --krsi-policy=isolated'
	on n2 "as ada is_refused_by $remote; plugstack trusted_hosts=fd09::/64; systemctl daemon-reload; systemctl start krsi-vouch
		as ada reaches $remote; as bob is_refused_by $remote udp@n1; systemctl reload krsi-vouch; krsi status | grep -c ' vouch ' | grep -qx 1
		as ada python3 /opt/cluster/callers.py relay 8000 n1 7000 &>ada.log &
		as bob python3 /opt/cluster/callers.py relay 8001 n1 7000 &>bob.log &
		eventually '[[ -s ada.log && -s bob.log ]]'; try call tcp 127.0.0.1 8000 60; not try call tcp 127.0.0.1 8001 60"
	ada 'srun -p pair -w n2 bash -c "reaches tcp@n1"; stop_servers'
	on n2 'systemctl stop krsi-vouch'
	root 'profile p "\"include\": \"isolated\", \"rules\": [{\"allow\": \"accept\", \"from\": [\"n2\", \"fd09::2\"], \"on\": \"any:7000\"}]"
		as ada start_servers --krsi-policy=p; as bob is_refused_by tcp@n1'
	on n2 "as bob reaches $remote udp@n1 udp@fd09::1; as bob is_refused_by mptcp@n1"
}

@test "only the job's nodes and trusted hosts are told who is connecting" {
	only_with_all
	watched() { on n2 "python3 /opt/cluster/callers.py watch 7009 >watch.log 2>&1 & eventually test -s watch.log" && ada "try tcp $1 7009" >/dev/null &&
		on n2 'eventually grep name watch.log; tail -n1 watch.log; rm watch.log'; }
	on n2 'ip address replace 10.9.0.22/24 dev eth1'
	ada 'start_servers --krsi-policy=isolated'
	assert_equal "$(watched n2)" nameless
	ada 'stop_servers; start_servers -p pair -N2 --krsi-policy=isolated'
	assert_equal "$(watched n2) $(watched 10.9.0.22)" 'named nameless'
	ada 'stop_servers'
	assert_equal "$(watched n2)" nameless
	on n2 'ip address del 10.9.0.22/24 dev eth1'
}

@test "no user can pass for another: by a user namespace, a forged SYN, a borrowed port or a broadcast" {
	local lies='as bob python3 /opt/cluster/callers.py borrow_source 7002; as bob python3 /opt/cluster/callers.py broadcast 7000'
	root 'as bob unshare -Urn sleep 600 &>/dev/null & eventually pgrep -u bob -x sleep; pid=$(pgrep -u bob -x sleep); echo $pid >pid
		ip link add to-bob type veth peer name eth0 netns $pid; ip address add 10.8.0.1/24 dev to-bob; ip link set to-bob up
		nsenter -t $pid -n sh -c "ip address add 10.8.0.2/24 dev eth0; ip link set eth0 up"'
	local forged='as bob nsenter -t $(<pid) -U -n --preserve-credentials python3 /opt/cluster/callers.py claim 10.8.0.2 10.8.0.1 7000'
	local disguised='as bob unshare -U --map-user=$(id -u ada) bash -c "calls 2 tcp@127.0.0.1 udp@::1"'
	assert_equal "$(root "as ada start_servers; $forged \$(id -u ada); $disguised; as ada stop_servers" | xargs)" 'answered ok'
	assert_equal "$(root "as ada start_servers --krsi-policy=isolated; $forged \$(id -u ada); $forged 0; $disguised
		as ada srun --jobid=\$(<servers.id) --overlap bash -c 'try serve udp 127.0.0.1 7002; hold a' &>/dev/null & eventually test -e a.held
		$lies; touch a.go; as ada stop_servers" | xargs)" 'ignored ignored ETIMEDOUT'
	assert_equal "$(refusals '[.protocol, .from, .port, .actor_uid != null]' | xargs)" \
		'[tcp,10.8.0.2,7000,false] [tcp,127.0.0.1,7000,true] [udp,127.0.0.1,7000,true] [udp,127.0.0.1,7002,true] [udp,::1,7000,true]'
	# The same SYN is believed from a trusted host, so it was well formed.
	assert_equal "$(root "plugstack trusted_hosts=10.8.0.2; as ada start_servers --krsi-policy=isolated; $forged \$(id -u ada)")" answered
}

@test "a socket stays its job's when it shares a port, is older than the policy, or its process has left the job's cgroup" {
	only_with_all
	root "profile p $JOB_ONLY; krsi status --sweep >/dev/null"
	# Half of the calls go to each listener, and only the job's half is refused.
	ada 'try serve tcp :: 7000; start_servers --krsi-policy=isolated; reaches $(yes tcp@::1 | head -n 30)'
	assert_equal "$(root 'as bob calls 2 $(yes tcp@::1 | head -n 30); as ada stop_servers; pkill -u ada')" 'ETIMEDOUT ok'
	root 'krsi status --sweep >/dev/null; as ada try serve tcp :: 7000; as bob reaches tcp@::1
		krsi confine --user ada isolated; as bob is_refused_by tcp@::1; as ada reaches tcp@::1; pkill -u ada; krsi release'
	ada 'submit -o out --krsi-policy=p --wrap "bash -c \"echo \\\$\\\$ >pid; hold a; try serve tcp :: 7000; try serve udp :: 7000; reaches tcp@::1 udp@::1 && hold b\""
		eventually test -e a.held'
	root 'cat pid >/sys/fs/cgroup/cgroup.procs; touch a.go; eventually test -e b.held; as ada is_refused_by tcp@::1 udp@::1'
}

@test "an isolated job gets the answers to its own datagrams, and can reach its own network namespace" {
	root 'as bob try serve udp :: 7000'
	on n2 'as bob try serve udp :: 7000'
	assert_equal "$(confined isolated 'calls 60 udp@127.0.0.1 udp@::1 udp@n2 udp-connected@n2
		unshare -Urn bash -c "ip link set lo up; try serve tcp :: 7000; calls 60 tcp@::1"' | xargs)" 'ok ok ok'
	assert_equal "$(root 'summary $(last_run)')" 0
}

@test "a scan from many addresses folds into few events, and each call is counted" {
	ada 'start_servers --krsi-policy=isolated'
	root 'as bob python3 -c "import socket
for host in range(250):
    for _ in range(4):
        caller = socket.socket(); caller.setblocking(False); caller.bind((f\"127.1.0.{host}\", 0)); caller.connect_ex((\"127.0.0.1\", 7000 + _ % 2)); caller.close()"'
	assert_equal "$(metric 'map_entries{map="caller_events"}') $(metric 'map_capacity{map="caller_events"}')" '64 128'
	ada stop_servers
	assert_equal "$(root 'summary $(<servers.id); krsi log --local $(<servers.id) --json | jq -s "map(select(.type == \"event\") | [.from, .port]) | unique | length"' | xargs)" '1000 65'
	run -0 ada 'krsi why $(<servers.id)'
	assert_output 'accept tcp from other callers'
}

@test "datagrams that wait on loopback are lost only past the table of senders, and are counted" {
	only_with_all
	local send='unshare -n taskset 1 python3 /opt/cluster/callers.py send_while_plugged' before lost
	ada 'start_servers --krsi-policy=isolated'
	before=$(metric lost_senders_total)
	assert_equal "$(root "$send 100") $(metric lost_senders_total)" "0 $before"
	lost=$(root "$send 4500")
	((lost >= 4500 - 4096))
	assert_equal "$(metric lost_senders_total)" $((before + lost))
	ada stop_servers
}

@test "sandbox reaches its own servers, and no other process's on its node" {
	root 'try serve tcp 127.0.0.1 25; try serve udp 127.0.0.54 53; as bob try serve tcp :: 7002; as bob try serve udp :: 7002; as ada try serve tcp n1 7003'
	attempts sandbox <<-ROWS
		EPERM | call tcp 127.0.0.1 25 60              | connect 127.0.0.1:25
		EPERM | call udp 127.0.0.54 53 60
		EPERM | call udp-connected 127.0.0.54 53 60
		EPERM | call tcp 0.0.0.0 7002 60
		EPERM | call tcp-fast-open ::1 7002 60
		EPERM | tcp ::ffff:10.9.0.1 7002
		EPERM | udp-sendfile ::1 7002
		EPERM | call tcp n1 7003 60                   | connect n1:7003 --peer user
		ok    | tcp 127.0.0.1 7004                    | connect 127.0.0.1:7004 --peer job
	ROWS
	assert_equal "$(last_events 'select(.port == 7003) | [.rule, .peer, .comm]')" '["no-local-services","outside","try"]'
	ada "start_servers -p pair -N2 --krsi-policy=sandbox; inside() { srun --jobid=\$(<servers.id) --overlap -N1 \"\$@\"; }
		inside -w n1 bash -c 'reaches ${LOCAL/mptcp@::1/}'; inside -w n2 bash -c 'reaches tcp@n1 udp@n1'; try tcp n2 111; not inside -w n1 try tcp n2 111
		script -qec 'srun --pty --krsi-policy=sandbox true' /dev/null </dev/null >pty.out; not grep -i 'denied\|error' pty.out"
}

@test "sandbox can't reach a server outside the job that is bound to a device or shares its port, or by a socket that it was handed" {
	only_with_all
	# No look-up finds a listener that is bound to a device, so it is refused only as the SYN arrives.
	root 'python3 /opt/cluster/callers.py listen_on_device 7005 &>log & eventually test -s log; as ada try tcp 127.0.0.1 7005'
	assert_equal "$(confined sandbox 'try call tcp 127.0.0.1 7005 4') $(root 'summary $(last_run); pkill -f "^python3 .*listen_on_device"')" 'ETIMEDOUT 1'
	ada 'try serve udp :: 7006'
	assert_equal "$(root 'exec 5>/dev/udp/127.0.0.1/7006; as ada bash -c "echo >&5"; krsi run sandbox --user ada -- bash -c "echo" >&5 2>/dev/null || summary $(last_run)')" 1
	ada 'try serve tcp :: 7000'
	run -0 confined sandbox 'try serve tcp :: 7000; pkill -STOP -n -x try; for _ in {1..30}; do try call tcp-fast-open ::1 7000 2 & done | sort -u; pkill -KILL -n -x try'
	[[ $output != *ok*ok* ]]
	(($(root 'summary $(last_run)') > 0))
	assert_equal "$(ada 'calls 60 tcp-fast-open@::1')" ok
}

@test "nested srun, sattach and Open MPI run with private ports, though the controller's host doesn't vouch" {
	local choice place launcher='srun --mpi=pmix'
	# Open MPI 5 would also use this second network, which only trusted_hosts could make known.
	root 'ip address flush dev eth1 to fd09::/64'
	on n2 'ip address flush dev eth1 to fd09::/64'
	[[ $(root 'srun --mpi=list 2>&1') == *pmix* ]] || launcher='mpirun --bind-to none'
	ada 'mkdir -p /proj/lab; cp /opt/cluster/ranks /proj/lab; cd /proj/lab; rm -f a.*; cat >nested' <<-'SCRIPT'
		#!/bin/bash
		srun -n1 bash -c 'echo attached; hold a' >/dev/null &
		eventually test -e a.held
		sattach $SLURM_JOB_ID.0 </dev/null >attached & eventually grep attached attached
		srun -n1 echo waited & sleep 3; touch a.go; wait
	SCRIPT
	for choice in isolated $(scaled '' private-ports,restricted); do
		run -0 ada "cd /proj/lab; OMPI_MCA_btl_tcp_if_include=10.9.0.0/24 OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader,tcp \
			batch -p pair -N2 -n4 --ntasks-per-node=2 --krsi-policy=$choice --wrap '$launcher ./ranks'"
		assert_output '4 ranks, 2 on this node, sum 6'
		assert_equal "$(root 'summary $(</proj/lab/last-job)') $(on n2 'summary $(</proj/lab/last-job)')" '0 0'
	done
	# slurmctld calls a waiting srun back: as SlurmUser on n1, and as nobody in particular to n2.
	for place in n2:isolated $(scaled '' 'n1:isolated n2:private-ports,restricted'); do
		run -0 ada "cd /proj/lab; rm -f a.* attached; batch -p pair -w ${place%:*} -n1 --krsi-policy=${place#*:} nested"
		assert_output waited
		assert_equal "$(on "${place%:*}" 'summary $(</proj/lab/last-job)')" 0
	done
}

@test "nothing stays attached after the last such job, and systemd's own filter works throughout" {
	only_with_all
	local filtered='systemd-run -q --wait -p IPAddressDeny=any -p IPAddressAllow=::1 bash -c'
	root 'echo required spank_krsi.so >/etc/slurm/plugstack.conf; krsi status --sweep >/dev/null; bpftool cgroup show /sys/fs/cgroup >before
		as ada submit -o /dev/null --krsi-policy=baseline --wrap "bash -c \"hold a\""; eventually test -e a.held'
	ada 'start_servers -p pair -N2 --krsi-policy=private-ports,sandbox'
	root "bpftool cgroup show /sys/fs/cgroup | grep -q krsi_vouch
		$filtered 'try call tcp ::1 7000 60 && ! try call tcp 127.0.0.1 7000 2'; try call tcp 127.0.0.1 7000 60; as ada stop_servers
		eventually 'bpftool cgroup show /sys/fs/cgroup | cmp - before'; not is_clean; touch a.go; eventually is_clean"
}

@test "a network namespace lets nobody in: the job's own has its servers, and one behind a veth is another host" {
	only_with_all
	run -0 ada 'srun --krsi-policy=isolated unshare -rn bash -c "ip link set lo up; try serve tcp :: 7000; try serve udp :: 7000; reaches tcp@::1 udp@::1"'
	root 'ip netns add box; ip link add v0 type veth peer name v1 netns box; ip address add 10.77.0.1/24 dev v0; ip link set v0 up
		ip -n box address add 10.77.0.2/24 dev v1; ip -n box link set v1 up'
	from_box() { root "ip netns exec box bash -c 'as $1 $2 tcp@10.77.0.1 udp@10.77.0.1'"; }
	ada 'start_servers'
	from_box bob reaches
	ada 'stop_servers; start_servers --krsi-policy=isolated'
	from_box bob is_refused_by
	from_box ada is_refused_by
	root 'as ada stop_servers; ip netns delete box'
}
