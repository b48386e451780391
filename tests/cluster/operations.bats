# SPDX-License-Identifier: GPL-2.0-or-later
# Each operation's denial and its allowed twin, through `krsi run`.
load helpers

# A process of ada's in no job. Prints its pid.
outsider() { ada 'setsid sleep 600 &>/dev/null & echo $!'; }

@test "set-mode: every way to gain setuid, setgid or other-write" {
	attempts restricted 'rm -rf ./*; touch f; mkdir d acl; touch open; chmod 666 open; setfacl -d -m o::rw acl' <<-ROWS
		EPERM | chmod f 666          | set-mode other-write
		EPERM | chmod f 4755         | set-mode setuid
		EPERM | chmod f 2755         | set-mode setgid
		ok    | chmod f 664          | set-mode other-read
		ok    | chmod open 676
		ok    | chmod d 2770
		EPERM | chmod d 1777
		EPERM | create a 666 0
		ok    | create b 666 22
		EPERM | create c 4755 22
		EPERM | create acl/inherits 666 77
		EPERM | mkdir e 777
		ok    | mkdir g 755
		EPERM | mkfifo p 666
		EPERM | tmpfile t 4755
		ok    | tmpfile u 644
		ok    | symlink f s
		ok    | unix-own socket
	ROWS
	run last_events 'select(.path == "/work/a") | [.op, .rule, .profile, .action, .bit, .old_mode, .requested_mode, .new_mode, .umask, .comm, .exe, .uid, .gid, .pid > 1]'
	assert_output '\["set-mode","no-world-write","restricted","deny","other-write","0000","0666","0666","0000","try","/usr/local/bin/try",2001,2001,true]'
}

@test "set-mode: POSIX ACLs" {
	local script='rm -rf f d; touch f; mkdir d; for acl in "-m o::rw f" "-d -m o::rwx d" "-m u:bob:rw f"; do setfacl $acl 2>/dev/null; printf $?; done'
	assert_equal "$(ada "$script")" 000
	assert_equal "$(confined restricted "$script")" 110
}

@test "set-mode: by path, and one bit at a time" {
	root 'profile p "\"rules\": [{\"allow\": \"set-mode\", \"bits\": \"other-write\", \"path\": \"/work/shared\"}], \"include\": \"restricted\""'
	attempts p 'rm -rf ./*; mkdir shared; touch f shared/f shared/g' <<-ROWS
		ok    | chmod shared/f 666  | set-mode other-write --path /work/shared/f
		EPERM | chmod shared/g 4666 | set-mode setuid --path /work/shared/g
		EPERM | chmod f 666         | set-mode other-write --path /work/f
	ROWS
}

@test "exec-privileged: setuid, setgid and file capabilities, with an exception named through a symlink" {
	root 'cp /bin/true /data/capable; setcap cap_net_raw+ep /data/capable
		profile p "\"rules\": [{\"allow\": \"exec-privileged\", \"path\": \"/bin/mount\"}], \"include\": \"restricted\""'
	attempts p <<-ROWS
		EPERM | exec /usr/bin/su    | exec-privileged /bin/su
		EPERM | exec /usr/bin/chage | exec-privileged /usr/bin/chage
		EPERM | exec /data/capable
		ok    | exec /usr/bin/mount | exec-privileged /usr/bin/mount
		ok    | exec /usr/bin/true
	ROWS
	assert_equal "$(last_events 'select(.path == "/usr/bin/su") | [.mode, .inode, .device]')" "$(root 'stat -c "[\"%a\",%i,\"%Hd:%Ld\"]" /usr/bin/su')"
}

@test "connect: every way to send, over IPv4 and IPv6" {
	attempts restricted <<-ROWS
		EPERM | tcp 192.0.2.1 80           | connect 192.0.2.1:80
		EPERM | tcp 2001:db8::1 80         | connect [2001:db8::1]:80
		EPERM | tcp ::ffff:192.0.2.1 80    | connect [::ffff:192.0.2.1]:80
		EPERM | fast-open 192.0.2.1 80
		EPERM | uring-tcp 192.0.2.1 80
		EPERM | udp 192.0.2.1 53           | connect 192.0.2.1:53 --protocol udp
		EPERM | udp 2001:db8::1 53
		EPERM | udp-unspecified 192.0.2.1 53
		ok    | udp-connect 192.0.2.1 53
		EPERM | udp-write 192.0.2.1 53
		EPERM | udp-sendfile 192.0.2.1 53
		ok    | udp-corked 127.0.0.1 53
		EPERM | ip-options
		EPERM | socket 2 1 262
		ok    | tcp 127.0.0.1 80           | connect 127.0.0.1:80
		ok    | tcp ::1 80                 | connect [::1]:80
		ok    | tcp 0.0.0.0 80             | connect 0.0.0.0:80
		ok    | tcp 10.9.0.1 80            | connect n1:80
		ok    | udp-sendfile 127.0.0.1 53
		EPERM | tcp 127.0.0.1 22           | connect 127.0.0.1:22
		EPERM | tcp 10.9.0.1 22
	ROWS
	run last_events '[.protocol, .address, .port, .rule]'
	assert_output '"tcp","2001:db8::1",80,"otherwise-connect"' '"udp","192.0.2.1",53' '"tcp","10.9.0.1",22,"no-ssh"'
}

@test "connect: ports stay with their address; protocol, errno and program" {
	root 'cp /usr/local/bin/try /data/other; profile p "$(cat)"' <<-'JSON'
		"rules": [{"allow": "connect", "to": ["192.0.2.1:80", "[2001:db8::/32]:440-443"], "protocol": "tcp"},
		          {"allow": "connect", "protocol": "icmp"},
		          {"deny": "connect", "to": "localhost:81", "protocol": "tcp", "program": "/data/other"},
		          {"deny": "connect", "to": ["192.0.2.0/24", "[2001:db8::1]"], "errno": "EHOSTUNREACH"}]
	JSON
	attempts p <<-ROWS
		ok           | tcp 192.0.2.1 80     | connect 192.0.2.1:80
		EHOSTUNREACH | udp 192.0.2.1 80     | connect 192.0.2.1:80 --protocol udp
		EHOSTUNREACH | tcp 192.0.2.1 443    | connect 192.0.2.1:443
		ok           | tcp 2001:db8::1 443  | connect [2001:db8::1]:443
		EHOSTUNREACH | tcp 2001:db8::1 444  | connect [2001:db8::1]:444
		EHOSTUNREACH | socket 2 1 262
		ok           | tcp 127.0.0.1 81      | connect 127.0.0.1:81
	ROWS
	ada '/data/other tcp 127.0.0.1 81'
	assert_equal "$(confined p '/data/other tcp 127.0.0.1 81')" EPERM
}

@test "listen: bound, unbound, wildcard and UDP" {
	root 'profile p "$(cat)"' <<-'JSON'
		"rules": [{"deny": "listen", "on": "192.0.2.1:7001"}, {"allow": "listen", "on": ["@loopback", "any:7000-7009"]}],
		"otherwise": {"listen": "deny"}
	JSON
	attempts p <<-ROWS
		ok    | listen 127.0.0.1 8000 | listen 127.0.0.1:8000
		EPERM | listen 0.0.0.0 8000   | listen 0.0.0.0:8000
		EPERM | listen :: 8000        | listen [::]:8000
		ok    | listen :: 7000        | listen [::]:7000
		EPERM | listen 0.0.0.0 7001   | listen 0.0.0.0:7001
		EPERM | listen-unbound        | listen 0.0.0.0
		EPERM | udp-bind 0.0.0.0 8000 | listen 0.0.0.0:8000 --protocol udp
		ok    | udp-bind 0.0.0.0 7000
	ROWS
}

@test "listen: restricted denies ssh's tunnels, and no other listener" {
	root 'install -d -o ada -m 700 /home/ada/.ssh; as ada ssh-keygen -q -t ed25519 -N "" -f /work/key; cp key.pub /home/ada/.ssh/authorized_keys'
	local script='ssh -F /dev/null -i key -p 2222 -o StrictHostKeyChecking=no -o KexAlgorithms=curve25519-sha256 -o ExitOnForwardFailure=yes -D 7080 localhost echo tunnel 2>&1; try listen 127.0.0.1 7081'
	run ada "$script"
	assert_output 'tunnel'
	run confined restricted "$script"
	assert_output 'Operation not permitted*ok'
	run last_events '[.rule, .comm, .address, .port]'
	assert_output '"no-ssh-listeners","ssh","127.0.0.1",7080' '"::1",7080'
}

@test "signal and trace: only inside the job" {
	local other
	other=$(outsider)
	attempts restricted <<-ROWS
		EPERM | signal $other 18    | signal outside --signal CONT
		EPERM | signal $other 28
		ok    | signal $other 0
		ok    | signal child 15     | signal job
		EPERM | trace $other        | trace outside
		EPERM | read-memory $other
		ok    | trace child         | trace job
		ok    | read-memory child
	ROWS
	run last_events '[.op, .signal, .target_pid, .target_uid]'
	assert_output "\"signal\",\"CONT\",$other,2001"
	ada "try proc $other environ; try proc $other mem; ls /proc/$other/root/"
	run confined restricted "cat /proc/$other/environ /proc/$other/mem; ls /proc/$other/root/; ps ax >/dev/null && echo ps works"
	assert_output 'environ: Permission denied' 'mem: Permission denied' 'root/*Permission denied' 'ps works'
}

@test "signal: F_SETSIG is no way round, and signals can be named" {
	local other
	other=$(outsider)
	confined restricted "try sigio $other 9"
	assert_equal "$(last_events .signal)" '"KILL"'
	root "kill -0 $other"
	root 'profile p "\"rules\": [{\"deny\": \"signal\", \"signals\": [\"SIGUSR1\", 15]}]"'
	attempts p <<-ROWS
		EPERM | signal child 10 | signal job --signal USR1
		EPERM | signal child 15 | signal job
		ok    | signal child 9  | signal job --signal KILL
	ROWS
	ada "try sigio $other 9; eventually '! ps -o stat= $other | grep -v Z'"
}

@test "signalled and traced: an outsider is stopped, and root is not" {
	local script='echo $$ >pid; hold a' name wanted
	for name in restricted:ok baseline:EPERM; do
		wanted=${name#*:}
		root "rm -f a.*; krsi run ${name%:*} --user ada -- bash -c '$script' &>/dev/null & eventually test -e a.held"
		assert_equal "$(ada 'try - <<<"signal $(<pid) 18
			read-memory $(<pid)"' | xargs)" "$wanted $wanted"
		root 'try signal $(<pid) 18; try read-memory $(<pid); touch a.go; eventually "[[ \$(summary $(last_run)) != null ]]"'
	done
	assert_equal "$(last_events .op | xargs)" 'signalled traced'
	run -1 root 'krsi explain baseline signalled outside'
	run -1 root 'krsi explain baseline traced outside'
	root 'krsi explain baseline traced job'
}

@test "ipc: only the job's own objects" {
	attempts restricted 'ipcrm -a; try ipc-make 100' <<-ROWS
		EACCES | shm 100
		EACCES | sem 100
		EACCES | msg 100
		EPERM | shm-remove 100
		ok    | ipc-make 200
		ok    | shm 200      | ipc job
		ok    | sem 200
		ok    | msg 200
	ROWS
	run -1 root 'krsi explain restricted ipc outside'
}

@test "unix-connect: by path, abstract name and peer" {
	root 'install -d -o ada /run/user/2001; profile p "$(cat)"' <<-'JSON'
		"rules": [{"deny": "unix-connect", "path": ["@secret", "/work/datagrams"]}], "include": "restricted"
	JSON
	ada 'for s in /run/user/2001/bus @secret @public /work/plain; do try unix-serve $s stream; done; try unix-serve datagrams dgram; ln -s /run/user/2001/bus link'
	attempts p <<-ROWS
		EPERM | unix /run/user/2001/bus      | unix-connect /run/user/2001/bus
		EPERM | unix link                    | unix-connect /work/link
		ok    | unix-own /run/user/2001/mine | unix-connect /run/user/2001/mine --peer job
		EPERM | unix @secret                 | unix-connect @secret
		ok    | unix @public                 | unix-connect @public
		EPERM | unix-send datagrams
		ok    | unix plain                   | unix-connect /work/plain
	ROWS
}

@test "socket: unusual families" {
	root 'modprobe af_alg'
	attempts restricted <<-ROWS
		EPERM | socket 38 5 0 | socket alg
		ok    | socket 1 1 0  | socket unix
		ok    | socket 16 3 0 | socket netlink
	ROWS
}

@test "kernel: each feature" {
	root 'sysctl -q kernel.perf_event_paranoid=2 kernel.unprivileged_bpf_disabled=0; profile p "\"rules\": [{\"deny\": \"kernel\", \"feature\": \"mount\"}]"'
	attempts sandbox <<-ROWS
		EPERM | bpf      | kernel bpf
		EPERM | perf     | kernel perf
		EPERM | io-uring | kernel io_uring
	ROWS
	attempts sandbox <<<'EPERM | userns | kernel userns'
	attempts p <<-ROWS
		ok    | bpf   | kernel bpf
		EPERM | mount | kernel mount
	ROWS
}

@test "kernel: module autoload" {
	root 'modprobe -r netlink_diag udp_diag || true'
	confined restricted 'ss -f netlink' >/dev/null
	run last_events '[.feature, .module]'
	assert_output '"module","net-pf-16-proto-4'
	root 'not grep -q netlink_diag /proc/modules'
	ada 'ss -f netlink >/dev/null; grep -q netlink_diag /proc/modules'
}

@test "exec: by path and fileless, through exec, mmap and mprotect" {
	root 'cp /bin/true /work/mine; profile p "$(cat)"' <<-'JSON'
		"rules": [{"deny": "exec", "fileless": true, "errno": "EACCES"}, {"allow": "exec", "path": "/usr"}], "otherwise": {"exec": "deny"}
	JSON
	attempts p <<-ROWS
		ok     | exec /bin/true       | exec /bin/true
		EPERM  | exec /work/mine      | exec /work/mine
		EPERM  | map /work/mine
		EPERM  | mprotect /work/mine
		ok     | map /bin/true
		ok     | read /work/mine
		EACCES | memfd-exec /bin/true | exec /memfd --fileless
		ok     | jit
	ROWS
}

@test "audit mode and audit rules record, and deny nothing" {
	assert_equal "$(confined audit 'touch f; try chmod f 4666; try tcp 192.0.2.1 80' | xargs)" 'ok ok'
	assert_equal "$(root 'summary "$(last_run)" "[.denied, .audited]"')" '[0,3]'
	assert_equal "$(confined baseline 'try create g 666 0; try chmod g 4755' | xargs)" 'ok EPERM'
	assert_equal "$(last_events '[.action, .rule, .count]' | xargs)" '[audit,world-write,1] [deny,no-setuid,1]'
	ada 'try chmod g 4755'
}

@test "a denial is charged to the first profile that denies" {
	confined baseline,restricted 'touch f; try chmod f 4755; try chmod f 666'
	assert_equal "$(last_events '[.action, .profile]' | xargs)" '[deny,baseline] [audit,baseline] [deny,restricted]'
	ada 'try chmod f 4755; try chmod f 666'
}

@test "krsi run returns the command's status, and refuses misuse" {
	run -7 root 'krsi run restricted --user ada -- sh -c "exit 7"'
	run -137 root 'krsi run restricted --user ada -- sh -c "kill -9 \$\$"'
	run -127 root 'krsi run restricted --user ada -- /missing'
	run -2 root 'krsi run restricted --user root -- true'
	run -2 ada 'krsi run restricted --user ada -- true'
	run -2 root 'krsi run restrictd --user ada -- touch ran'
	assert_output 'choose from:*restricted'
	root 'test ! -e ran'
}

@test "the kernel, krsi explain and a naive reference agree on random profiles" {
	"$BATS_TEST_DIRNAME/agree.py" generate --seed 1 --count "$(scaled 4 100)" "$BATS_TEST_TMPDIR"
	tar -C "$BATS_TEST_TMPDIR" -c . | root 'tar -C /data -xm  --no-overwrite-dir; cp /data/*.json /etc/slurm/krsi'
	root 'bash /data/run' >"$BATS_TEST_TMPDIR/kernel"
	"$BATS_TEST_DIRNAME/agree.py" compare --seed 1 --count "$(scaled 4 100)" "$BATS_TEST_TMPDIR"
	# Each operation works without the profiles, once the files that they let be created are gone.
	assert_equal "$(root 'find /work -type f -name "f?*" -delete
		grep -E "^(read|write|create|tcp|udp|signal) " /data/run | sort -u | as ada try - | sort -u')" ok
}
