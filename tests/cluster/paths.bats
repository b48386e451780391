# SPDX-License-Identifier: GPL-2.0-or-later
# A path means the same by every route to a file.
load helpers

# /data/secret can't be read or written, and /data/fixed can't be written.
guard() {
	root "profile p '\"rules\": [{\"deny\": [\"read\", \"write\"], \"path\": \"$1/secret\"}, {\"deny\": \"write\", \"path\": \"$1/fixed\"}]'"
}

tree() { echo "cd $1; rm -rf ./*; mkdir -p secret fixed/empty open secrets; for d in secret fixed open secrets; do for f in f g h i; do echo x >\$d/\$f; done; done; ln -s secret/f link"; }

every_route() {
	guard "$1"
	attempts p "$(tree "$1")" <<-ROWS
		EPERM | read $1/secret/f                 | read $1/secret/f
		EPERM | read $1/secret                   | read $1/secret
		ok    | read $1/secrets/f                | read $1/secrets/f
		EPERM | read $1/link
		EPERM | read $1/open/../secret/./f
		EPERM | read /proc/self/root$1/secret/f
		EPERM | reopen $1/secret/f
		EPERM | uring-read $1/secret/f
		ok    | uring-read $1/fixed/f            | read $1/fixed/f
		EPERM | write $1/fixed/f                 | write $1/fixed/f
		EPERM | write $1/fixed/new               | write $1/fixed/new
		ok    | write $1/open/new                | write $1/open/new
		EPERM | truncate $1/fixed/f
		EPERM | chmod $1/fixed/f 600
		EPERM | touch $1/fixed/f
		EPERM | mkdir $1/fixed/d 755
		EPERM | mkfifo $1/fixed/p 644
		EPERM | symlink f $1/fixed/s
		EPERM | rmdir $1/fixed/empty
		EPERM | unlink $1/fixed/g
		EPERM | uring-unlink $1/fixed/h
		EPERM | rename $1/fixed/i $1/fixed/j
		ok    | rename $1/open/g $1/secrets/g
	ROWS
}

@test "on ext4" { every_route /data; }

@test "on tmpfs" {
	root 'mount -t tmpfs -o uid=2001 none /data'
	every_route /data
}

@test "on overlayfs" {
	root 'mkdir lower scratch; install -d -o ada upper; mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch none /data'
	every_route /data
}

@test "on NFS with root squashed" {
	need_n2
	ada 'install -d -m 700 /proj/private'
	every_route /proj/private
}

@test "on NFS under autofs, mounted only after the job starts" {
	need_n2
	ada "mkdir -p /proj/auto; $(tree /proj/auto)"
	# Debian 14 has no automount daemon, but systemd drives the same autofs.
	root 'if [[ -e /etc/auto.master ]]; then
			echo "/auto /etc/auto.test" >/etc/auto.master; echo "p -fstype=nfs4 n2:/srv/nfs/auto" >/etc/auto.test; systemctl start autofs
		else systemd-mount --automount=yes --fsck=no -t nfs4 n2:/srv/nfs/auto /auto/p; fi'
	guard /auto/p
	root 'krsi run p --user ada -- bash -c "hold a; try read /auto/p/secret/f; try read /auto/p/open/f" >out 2>/dev/null &
		eventually test -e a.held; umount /auto/p; touch a.go; wait $!'
	assert_equal "$(root 'xargs <out')" 'EPERM ok'
	every_route /auto/p
	root 'umount /auto/p; systemctl stop autofs || systemctl stop auto-p.automount'
}

@test "truncating and attributes are writes" {
	guard /data
	attempts p "$(tree /data); chmod 4755 fixed/g" <<-ROWS
		EPERM | truncate /data/fixed/g
		EPERM | empty /data/fixed/f
		EPERM | xattr /data/fixed/f
		ok    | xattr /data/open/f
	ROWS
	assert_equal "$(root 'cat /data/fixed/f')" x
}

@test "chattr is a write: under enclave it fails in home, and works in scratch" {
	local script='for file in ~/notes /tmp/notes; do chattr +d $file 2>/dev/null; printf $?; done; lsattr ~/notes | grep -c "^[^ ]*d" || true'
	ada 'rm -f ~/notes /tmp/notes; touch ~/notes /tmp/notes'
	assert_equal "$(confined 'enclave --account lab' "$script")" 100
	assert_equal "$(last_events '[.op, .path, .comm]')" '["write","/home/ada/notes","chattr"]'
	assert_equal "$(ada "$script")" 001
	root 'profile p "\"rules\": [{\"audit\": \"write\", \"path\": \"/home\"}]"'
	confined p 'chattr -d ~/notes'
	assert_equal "$(root 'summary "$(last_run)" .audited')" 1
}

@test "a snapshot is a second name for a denied tree, and never for an allowed one" {
	root 'profile p "$(cat)"' <<-'JSON'
		"rules": [{"allow": "read", "path": ["/data/closed/public", "/data/.snap/named"]},
		          {"deny": "read", "path": ["/data/secret", "/data/closed", "/data/.zfs/snapshot/old"]}]
	JSON
	local label=a-snapshot-with-a-name-longer-than-one-chunk
	attempts p "cd /data; mkdir -p {.snap/{1,named,$label},.snapshots/{1,2/snapshot},.zfs/snapshot/{1,old}}/{secret,open} {closed,secret}/.snap/1/public closed/public/.snap/1" <<-ROWS
		EPERM | read /data/.snap/1/secret              | read /data/.snap/1/secret
		EPERM | read /data/.snap/$label/secret         | read /data/.snap/$label/secret
		ok    | read /data/.snap/1/open                | read /data/.snap/1/open
		ok    | read /data/.snap                       | read /data/.snap
		ok    | read /data/.snap/named/secret          | read /data/.snap/named/secret
		EPERM | read /data/.snapshots/1/secret         | read /data/.snapshots/1/secret
		EPERM | read /data/.snapshots/2/snapshot/secret | read /data/.snapshots/2/snapshot/secret
		EPERM | read /data/.zfs/snapshot/1/secret      | read /data/.zfs/snapshot/1/secret
		EPERM | read /data/.zfs/snapshot/old/open      | read /data/.zfs/snapshot/old/open
		EPERM | read /data/secret/.snap/1              | read /data/secret/.snap/1
		EPERM | read /data/closed/.snap/1/public       | read /data/closed/.snap/1/public
		ok    | read /data/closed/public/.snap/1       | read /data/closed/public/.snap/1
		EXDEV | rename /data/.snapshots /data/renamed  | write /data/renamed --from /data/.snapshots
	ROWS
}

@test "btrfs's own commands make no denied name, and no copy of a denied tree" {
	root 'mount_btrfs /data; profile p "\"rules\": [{\"deny\": \"write\", \"path\": \"/data/home/bin\"}]"
		profile watch "\"rules\": [{\"audit\": \"write\", \"path\": \"/data/free/raw\"}]"
		profile q "\"rules\": [{\"deny\": \"read\", \"path\": \"/data/home/secret\"}]"'
	ada 'btrfs -q subvolume create /data/home; mkdir /data/{free,home/secret,.snapshots}'
	local script='cd /data; for words in "create home/bin" "create free/new" "snapshot home free/copy"; do btrfs subvolume $words &>/dev/null; printf $?; done'
	assert_equal "$(confined p,watch "$script")" 100
	ada 'rmdir /data/free/{new,copy/secret,copy}'
	assert_equal "$(confined q "$script")" 001
	ada 'rmdir /data/home/bin /data/free/new'
	assert_equal "$(ada "$script")" 000
	root 'mkdir /data/home/.snapshots; btrfs -q subvolume snapshot -r /data/home /data/home/.snapshots/monday'
	attempts q <<<'EPERM | read /data/home/.snapshots/monday/secret'
}

@test "a hook that is given no mount names the file by the nearest, among hundreds that come and go" {
	root 'mkdir -p /data/{disk,view,covered}; mount -t tmpfs -o mode=1777 --make-private none /data/disk; cd /data; as ada mkdir disk/{1..201}
		mount --bind --make-private disk/7 covered; mount -t tmpfs none covered; mkdir -p view/{1..200} under/b
		mount --bind --make-private disk/201 under/b; mount -t tmpfs none under; for i in {1..200}; do mount --bind disk/$i view/$i; done
		profile p "\"rules\": [{\"deny\": \"write\", \"path\": [\"/data/view/7\", \"/data/disk/200\", \"/data/disk/201\"]}]"'
	attempts p 'rm -rf /data/disk/*/d /data/disk/d' <<-ROWS
		EPERM | mkdir /data/disk/7/d 755
		EPERM | mkdir /data/view/200/d 755
		EPERM | mkdir /data/disk/201/d 755
		ok    | mkdir /data/view/8/d 755
		ok    | mkdir /data/disk/d 755
	ROWS
	assert_equal "$(last_events .path | xargs)" '/data/view/7/d /data/view/200/d /data/under/b/d'
	run root 'krsi run p --user ada -- bash -c "hold a; try repeat 300 touch /data/view/8; try repeat 300 touch /data/view/7; touch done" >out 2>/dev/null &
		eventually test -e a.held; touch a.go; until [[ -e done ]]; do umount /data/view/9; mount --bind /data/disk/9 /data/view/9; done; wait; cat out'
	assert_equal "$(xargs <<<"$output")" '0 failed 300 failed'
	ada 'try touch /data/view/7'
}

@test "a link or rename that would change which rules match gives EXDEV" {
	root 'profile p "\"rules\": [{\"deny\": \"read\", \"path\": [\"/data/secret\", \"/data/open/later/key\"]}]"'
	attempts p "$(tree /data); mkdir open/later" <<-ROWS
		EXDEV | link /data/secret/f /data/open/l     | write /data/open/l --from /data/secret/f
		EXDEV | rename /data/secret/g /data/open/m
		EXDEV | rename /data/open/f /data/secret/n
		EXDEV | exchange /data/open/g /data/secret/h
		ok    | rename /data/secret/i /data/secret/j
		ok    | link /data/open/h /data/fixed/l      | write /data/fixed/l --from /data/open/h
		EXDEV | rename /data/open/later /data/open/sooner
		EXDEV | rename /data/secret /data/public
	ROWS
	confined p 'mv /data/open/i /data/secret/moved'
	root 'test -f /data/secret/moved'
}

@test "a file that is made, replaced, renamed or mounted over after the start obeys its rule" {
	root 'profile p "\"rules\": [{\"deny\": \"read\", \"path\": [\"/data/key\", \"/data/new/tree\", \"/data/dir\"]}]"
		cd /data; mkdir dir plain mover; echo old >key; touch mover/f dir/f plain/f; as ada try read key; as ada try read dir/f; cd /work
		reads="for f in key new/tree/f dir/f plain/f moved/f; do try read /data/\$f; done | xargs"
		krsi run p --user ada -- bash -c "try read /data/mover/f; $reads; hold a; $reads; try read /data/dir/mover/f" >out 2>/dev/null &
		eventually test -e a.held
		cd /data; echo new >draft; mv draft key; mkdir -p new/tree; touch new/tree/f; mv dir moved; mkdir dir; mv mover dir
		mkdir /data/dir/m; touch dir/f; mount -t tmpfs none plain; touch plain/f /work/a.go; wait $! || true'
	assert_equal "$(root 'xargs <out')" 'ok EPERM ENOENT EPERM ok ENOENT EPERM EPERM EPERM ok ok EPERM'
	ada 'for f in key new/tree/f dir/f dir/mover/f; do try read /data/$f; done'
}

@test "mounts beneath a path are in it, and root's bind mounts are other names for it" {
	ada "$(tree /data); mkdir secret/mounted /work/alias"
	root 'mount -t tmpfs none /data/secret/mounted; touch /data/secret/mounted/f; mount --bind /data /work/alias'
	guard /data
	attempts p <<-ROWS
		EPERM | read /data/secret/mounted/f
		EPERM | read /work/alias/secret/f   | read /work/alias/secret/f
		EPERM | touch /work/alias/fixed/f
		EPERM | touch /data/fixed/f
		ok    | touch /work/alias/open/f
	ROWS
}

@test "the job's own mounts never change a file's name" {
	ada "$(tree /data); mkdir /work/{a,b,c,up,scratch}"
	guard /data
	local script='unshare -Urm bash -c "mount --bind /data/secret a; mount --rbind /data b; mount --bind /data/open /data/fixed
		mount -t overlay -o lowerdir=/data/secret,upperdir=up,workdir=scratch none c
		try read a/f; try read b/secret/f; try read c/f; try touch b/fixed/f; try write /data/fixed/f
		mount -t tmpfs none /data/secret; try write /data/secret/mine" | xargs; rm -rf scratch/* 2>/dev/null || true'
	assert_equal "$(ada "$script")" 'ok ok ok ok ok ok'
	assert_equal "$(confined p "$script")" 'EPERM EPERM EPERM EPERM ok ok'
}

@test "nor do they once the job's only mount of a file system is remembered" {
	root 'mount -t tmpfs none /data'
	ada "$(tree /data); mkdir /work/{a,b}"
	guard /data
	local script='unshare -Urm bash -c "mount --bind /data/secret a; mount --bind /data/fixed b; mount --bind /data/open /data/secret
		for _ in 1 2; do try read a/f; try write b/f; try write b/new; try unlink b/new; try read /data/secret/f; done" | xargs'
	assert_equal "$(ada "$script")" 'ok ok ok ok ok ok ok ok ok ok'
	assert_equal "$(confined p "$script")" 'EPERM EPERM EPERM ENOENT ok EPERM EPERM EPERM ENOENT ok'
}

@test "a file in the namespace of a later step has its name there, also for a task of an earlier step" {
	ada "$(tree /data)"
	guard /data
	ada 'cat >first' <<<'cut -d: -f3 /proc/self/cgroup >cgroup; hold a; for name in secret open; do try read /proc/$(<pid)/root/data/$name/f; done'
	root 'cat >later' <<<'mount --bind /data/open /data/secret; echo $$ >/sys/fs/cgroup$(<cgroup)/cgroup.procs; as ada bash -c "echo \$\$ >pid; hold b"'
	local both='>out & eventually test -e a.held; unshare -m bash -e later & eventually test -e b.held; touch a.go
		eventually "((\$(wc -l <out) >= 2))"; touch b.go; wait; xargs <out; rm [ab].*'
	assert_equal "$(root "as ada bash first $both")" 'ok ok'
	assert_equal "$(root "krsi run p --user ada -- bash first 2>/dev/null $both")" 'EPERM ok'
}

@test "an overlay of the job's can't write its upper layer where the job can't" {
	ada "$(tree /data); mkdir /data/fixed/{up,scratch} /work/{low,c}"
	guard /data
	local script='unshare -Urm bash -c "mount -t overlay -o lowerdir=low,upperdir=/data/fixed/up,workdir=/data/fixed/scratch none c && touch c/new" 2>/dev/null; ls /data/fixed/up'
	assert_equal "$(confined p "$script")" ''
	assert_equal "$(ada "$script")" new
}

@test "any shape of path: long names, deep rules, odd bytes, and trees deeper than PATH_MAX" {
	local long deep
	long=$(printf 'n%.0s' {1..255})
	deep=/data$(printf '/d%.0s' {1..300})
	root "profile p '\"rules\": [{\"deny\": \"read\", \"path\": [\"/data/$long\", \"$deep/x\", \"/data/é\", \"/data/tree\"]}]'"
	attempts p "mkdir -p $deep /data/{tree,free}; touch /data/{$long,${long%n}m,${long%n},é} $deep/{x,y}" <<-ROWS
		EPERM | read /data/$long        | read /data/$long
		ok    | read /data/${long%n}m   | read /data/${long%n}m
		ok    | read /data/${long%n}
		EPERM | read $deep/x            | read $deep/x
		ok    | read $deep/y            | read $deep/y
		EPERM | read /data/é
		EPERM | deep-read /data/tree 400
		ok    | deep-read /data/free 400
	ROWS
}

@test "a glance lets nothing through, at any length of name, depth or count of mounts" {
	root 'cat >shapes' <<-'SCRIPT'
		repeat() { printf "$1%.0s" $(seq "$2"); }
		for length in {1..18} 31 32 33 39 40 41; do echo "/data/$1/$(repeat n "$length")"; done
		for length in 17 32 33; do echo "/data/$1/$(repeat l "$length")/$(repeat l "$length")/r"; done
		for depth in {1..8}; do echo "/data/$1$(repeat /d "$depth")/r"; done
		for mounts in {1..8}; do echo "/data/$1$(repeat /m "$mounts")/r"; done
	SCRIPT
	root 'cat >tries' <<-'SCRIPT'
		for dir in $(bash shapes "$1") $(for depth in {15..20}; do echo "/data/$1/n$(printf '/x%.0s' $(seq $depth))"; done); do
			printf '%s\n' "read $dir/f" "write $dir/new" "rename $dir/f $dir/g" "unlink $dir/h"
		done | try - | sort | uniq -c
	SCRIPT
	# A name that was longer leaves its end behind in the dentry.
	root 'for side in closed open; do
			dir=/data/$side; for mounts in {1..8}; do mkdir -p $dir/m; dir+=/m; mount -t tmpfs none $dir; done
			for dir in $(bash shapes $side); do mkdir -p $dir-before; mv $dir-before $dir; touch $dir/{f,h}; done
			dir=/data/$side/n; for depth in {1..20}; do dir+=/x; mkdir $dir; touch $dir/{f,h}; done
		done; chown -R ada /data
		profile p "\"rules\": [{\"deny\": [\"read\", \"write\"], \"path\": $({ bash shapes closed; bash shapes open | sed s/$/o/; } | jq -Rn "[inputs]")}]"'
	assert_equal "$(confined p 'bash tries closed; bash tries open' | xargs)" '196 EPERM 196 ok'
	assert_equal "$(ada 'bash tries closed' | xargs)" '196 ok'
}

@test "variables stand for the job's own values, and a user's symlink can't widen an allow" {
	root 'profile p "$(cat)"' <<-'JSON'
		"rules": [{"allow": "write", "path": ["/dev", "${home}/ok", "/data/${user}", "/data/${account}", "/data/job${job}", "/data/mine"]}],
		"otherwise": {"write": "deny"}
	JSON
	ada 'mkdir -p ~/ok /data/{ada,bob,lab}; ln -s /data/bob /data/mine'
	ada 'for d in /data/{bob,mine} ~; do try write $d/f; rm $d/f; done'
	run root 'krsi run p --user ada --account lab -- bash -c "for d in ~/ok /data/{ada,lab,bob,mine} ~; do try write \$d/f; done | xargs; try mkdir /data/job$(($(last_run) + 1)) 755"'
	assert_output "doesn't follow the user's symlink" $'ok ok ok EPERM EPERM EPERM\nok'
	run -2 root 'krsi run p --user ada --account ../bob -- true'
	assert_output "'../bob' can't stand for"
}

@test "pipes, /dev/stdout and open descriptors still work when nothing may be written" {
	root 'profile p "\"otherwise\": {\"write\": \"deny\"}"; as ada touch open'
	assert_equal "$(root 'krsi run p --user ada -- bash -c "(echo a >/dev/stdout) | cat; echo b >&5; try write open; true" 5>>open; cat open' | xargs)" 'a EPERM b'
	ada 'try write open'
}

@test "the documented limits hold in the kernel" {
	python3 - <<-'PYTHON' | root 'cat >/etc/slurm/krsi/p.json'
		import json
		rules = [{"deny": "read", "path": [f"/data/{i}/{j}" for j in range(64)]} for i in range(256)]
		rules += [{"deny": "connect", "to": [f"127.1.{i}.{j}:{1000 + i}" for j in range(64)]} for i in range(256)]
		print(json.dumps({"version": 1, "rules": rules}))
	PYTHON
	attempts p 'mkdir -p /data/255; touch /data/255/{63,64}' <<-ROWS
		EPERM | read /data/255/63
		ok    | read /data/255/64
		EPERM | tcp 127.1.255.63 1255
		ok    | tcp 127.1.255.63 1254
	ROWS
	assert_equal "$(last_events .rule | xargs)" 'p-256 p-512'
}
