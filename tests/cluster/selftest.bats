# SPDX-License-Identifier: GPL-2.0-or-later
# krsi selftest, which also runs every probe of its own under this suite.
load helpers

# The btrfs image is under /run, and grows.
STATE='ls -A /data /data/* /work /run/krsi/jobs /var/log/krsi /usr/share/krsi; cat /var/lib/krsi/last-id.json /proc/sysvipc/*; cut -d" " -f1 /proc/modules
	wc -l </proc/mounts; krsi metrics | grep -v "run_free_bytes\|shared_map_bytes"; pgrep -u nobody || true; ls -A /proj || true'
ATTRIBUTES=('read: getxattr' 'write: setxattr' 'write: removexattr') # tmpfs has had them only since 6.6

# Takes folders in /data, and their file systems.
passes_in() {
	local before
	before=$(root "$STATE")
	root "cd /data; krsi selftest --json $1"' >/work/report 2>/work/progress ||
		{ cat /work/progress; jq -c ".directories[] | [.file_system, (.probes[] | select(.status == \"wrong\"))]" /work/report; false; }'
	assert_equal "$(root 'jq -r ".directories[].file_system" report' | xargs)" "tmpfs $2"
	assert_equal "$(root "eventually is_clean; $STATE")" "$before"
}

@test "it tries every operation, passes on ext4, and leaves nothing behind" {
	root 'krsi run baseline --user ada -- true
		echo "required spank_krsi.so" >/etc/slurm/plugstack.conf; krsi status --sweep >/dev/null; open_every_route; touch report progress
		mkdir "/data/a b\${x}"; chmod g+s /data/a*; setfacl -d -m o::- /data/a*'
	passes_in '"a b\${x}"' ext4
	assert_equal "$(root 'jq -r ".directories[0].probes[] | select(.status == \"ok\") | .operation" report | sort -u' | xargs)" \
		"$(krsi explain --help | sed -n 's/^Operations: //p' | tr -d ,. | xargs -n1 | sort | xargs)"
	assert_untried 0 "${ATTRIBUTES[@]}"
	assert_untried 1
	run root 'cat progress'
	assert_output 'Tried 0 of [1-9]' 'now write'
}

@test "it passes on tmpfs, overlayfs, NFS and btrfs" {
	only_with_all
	need_n2
	root 'krsi run baseline --user ada -- true
		echo "required spank_krsi.so" >/etc/slurm/plugstack.conf; krsi status --sweep >/dev/null; open_every_route; touch report progress
		mkdir lower upper scratch /data/{tmpfs,overlay,btrfs}; mount -t tmpfs none /data/tmpfs; mount_btrfs /data/btrfs
		mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch none /data/overlay'
	passes_in 'tmpfs overlay /proj btrfs' 'tmpfs overlay nfs4 btrfs'
	assert_untried 1 "${ATTRIBUTES[@]}"
	assert_untried 2 "write: the job's overlay" {set-mode,write}': O_TMPFILE and linkat' # overlayfs has had it only since 6.10
	assert_untried 3 {set-mode,write}': O_TMPFILE and linkat' 'set-mode: '{an,a\ default,inheriting\ an}' ACL' 'write: '{setting,removing}' an ACL' \
		'write: '{FS_IOC_SETFLAGS{,', 32-bit'},FS_IOC_FSSETXATTR,file_setattr,"the job's overlay"} 'read: RENAME_EXCHANGE' \
		'write: O_TRUNC' # the server refuses it with O_RDONLY, unless it has delegated the file
	assert_untried 4
	run root 'routes ok 4'
	assert_output 'write: deleting a subvolume'
}

@test "it fails when a hook is detached by hand, and doctor attaches it again" {
	only_with_all
	root 'profile p "\"rules\": [{\"deny\": \"write\", \"path\": \"/data\"}]"; krsi confine p --user ada; touch /data/f; rm /sys/fs/bpf/krsi/*/krsi_unlink'
	run -1 root 'krsi selftest'
	assert_output $'\nwrong  *write  *unlink  *ok  *ok\n' "wrong: write, unlink, in the private tmpfs: the rule didn't stop it" \
		'on the inode_unlink hook was detached' $'\nok  *write  *rmdir  *ok  *EPERM  *ok\n' ' 2 wrong'
	run -1 root 'krsi doctor --quick'
	assert_output 'detached our programs from inode_unlink'
	assert_equal "$(root 'krsi doctor >/dev/null || true; krsi doctor --quick; as ada try unlink /data/f || true' | xargs)" 'ok: this node can confine jobs EPERM'
}

@test "it cleans up when it is interrupted, keeps what keep_loaded held, and refuses misuse" {
	root 'krsi status --sweep; profile p "\"otherwise\": {\"exec-privileged\": \"deny\"}"; krsi run p --user ada -- true; ls /sys/fs/bpf/krsi/* >before'
	run -2 root 'krsi selftest /data & eventually "ls /sys/fs/bpf/krsi/*/krsi_create"; kill $!; wait $!'
	assert_output interrupted
	assert_equal "$(root 'ls -A /data /run/krsi/jobs/ | xargs; ls /sys/fs/bpf/krsi/* | diff before -')" '/data: /run/krsi/jobs/:'
	run -2 root 'krsi selftest /data /missing'
	assert_output "nobody can't enter /missing: No such file"
	run -2 root 'mkdir ro; mount -t tmpfs -o ro none ro; krsi selftest ro'
	assert_output 'neither nobody nor root can make a directory in ro (EROFS)'
	run -2 root 'krsi selftest --user root'
	run -2 ada 'krsi selftest'
	assert_equal "$(root 'ls -A /data')" ''
}

@test "a full disk is not accepted, and swapping the scratch directory redirects nothing" {
	only_with_all
	run root 'mkdir full; mount -t tmpfs -o size=4k,mode=777 none full; head -c 4096 /dev/zero >full/filler; as ada touch /data/precious
		krsi selftest --user ada full & eventually "ls full/.krsi-*"; name=$(echo full/.krsi-*); mv $name full/moved; ln -s /data $name
		wait $! || echo "status $?"; ls -A /data full/moved'
	assert_output "wrong: read, open, in full: without a rule*ENOSPC" 'status 1' $'/data:\nprecious\n\nfull/moved:'
}
