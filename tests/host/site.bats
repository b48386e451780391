# SPDX-License-Identifier: GPL-2.0-or-later
# plugstack.conf and slurm.conf, as people type and save them.
load helpers

@test "check reads plugstack.conf as Slurm does, and names what would leave protection off" {
	local text message
	echo 'required spank_krsi.so require.all=restricted' >ours.conf
	while IFS='|' read -r text message; do
		printf %b "$text" >plugstack.conf
		run -1 krsi check
		assert_output "error: $SITE/plugstack.conf:$message"
	done <<-'ROWS'
		include ours.conf\r\n|1: Slurm would include nothing here; it has a carriage return
		include *s.conf\xc2\xa0\n|1: Slurm would include nothing here; it has a no-break space
		include "ours.conf"\n|1: *without quotes
		include\xc2\xa0ours.conf\n|1: Slurm would ignore this line; it has a no-break space
		\xef\xbb\xbfinclude ours.conf\n|1: *byte order mark
		Include ours.conf\n|1: *in lower case
		include none.conf ours.conf\n|1: *only the first name
		include plugstack.conf\ninclude ours.conf\n|1: *would include itself
		required spank_krsi.so\r\n|1: Slurm would look for a plugin called*carriage return
		# ours\rrequired spank_krsi.so\r|1: a carriage return ends no line
		required "spank_krsi.so"\n|1: *without quotes
		required spank_krsi.so\n  require.all=restricted\n|2: *put every argument on one line
		required spank_krsi.so require.all=baseline\n# more\nrequire.user.a=sandbox\n|3: *on one line
		required spank_krsi.so profile.p.deny.read=/data/co\nhort\n|2: *on one line
		required spank_krsi.so \\\r\nrequire.all=restricted\r\n|1: Slurm has no continuation lines
		required\xc2\xa0spank_krsi.so\n|1: *no-break space
		required spank_krsi.so\xc2\xa0require.all=restricted\n|1: *no-break space
		required spank_krsi.so log_dir=/x\xc2\xa0require.all=restricted\n|1: argument *no-break space
		required spank_krsi.so log_dir=/x\xa0require.all=restricted\n|1: argument *no-break space
		required spank_krsi.so require.user.ada\xe2\x80\x8b=restricted\n|1: argument *zero-width space
		required spank_krsi.so require.all=baseline;restricted\n|1: argument *';' separates nothing
		required spank_krsi.so profile.a.deny.read=/a;profile.b.deny.read=/b\n|1: argument *';' separates nothing
		required spank_krsi.so require.user.ada;bob=restricted\n|1: argument *';' separates nothing
		required spank_krsi.so log_dir=/x,require.all=restricted\n|1: argument *a comma doesn't end an argument
		required spank_krsi.so profile.a.deny.read=/a:/b\n|1: argument *a comma between paths
		required spank_krsi.so require.group.\xe2\x80\x9cstaff\xe2\x80\x9d=restricted\n|1: argument *quotation mark
	ROWS
}

@test "CRLF that Slurm can live with reads as a clean file does" {
	echo 'required spank_krsi.so require.all=restricted' >plugstack.conf
	local wanted text
	wanted=$(krsi show --user daemon)
	printf 'required spank_krsi.so require.all=restricted \r\n\r\n' >ours.conf
	for text in '# ours\r\nrequired spank_krsi.so require.all=restricted\r\n' 'include ours.conf # ours\r\n'; do
		printf %b "$text" >plugstack.conf
		run -0 krsi check
		assert_output '0 errors, 0 warnings'
		assert_equal "$(krsi show --user daemon)" "$wanted"
	done
}

@test "an IPv6 network on the line is no mistake" {
	plugstack 'profile.p.allow.connect=fd00::/8,::/0,[2001:db8::/32]:1-1023'
	run -0 krsi check
	assert_output '0 errors'
}

@test "a group that the node can't name might be a required one" {
	echo 'nameless:x:3901:3902::/:/bin/sh' | cat /etc/passwd - >passwd
	show() { unshare -m sh -c 'mount --bind passwd /etc/passwd && krsi show --user nameless'; }
	for pattern in 'genom*' genomics; do
		plugstack "require.group.$pattern=restricted"
		run -1 show
		assert_output "can't tell whether require.group.$pattern=restricted applies" "can't name (3902)"
	done
	plugstack require.group.daemon=restricted require.group.3902=baseline
	run -0 show
	refute_output restricted
}

@test "a plugin that comes before ours is a warning, through includes too" {
	echo 'optional other.so' >other.conf
	printf '%s\n' 'include other.conf' 'required spank_krsi.so' >plugstack.conf
	run -0 krsi check
	assert_output "warning: $SITE/other.conf:1: other.so comes before spank_krsi.so"
	printf '%s\n' 'required spank_krsi.so' 'include other.conf' >plugstack.conf
	run -0 krsi check
	assert_output '0 warnings'
}

@test "a policy_dir that is missing is an error, and never gives the shipped profile" {
	local place
	touch file && ln -s nowhere dangling
	for place in missing file dangling; do
		plugstack "policy_dir=$SITE/$place require.all=restricted"
		run -1 krsi check
		assert_output "error: policy_dir $SITE/$place"
		run -1 krsi show --user daemon
		assert_output "would be refused: policy_dir $SITE/$place"
		run -2 krsi explain restricted connect 10.0.0.1:80
	done
	krsi show shipped:restricted
	plugstack && echo "server:/krsi $SITE/krsi nfs" >fstab
	run -1 unshare -m sh -c 'mount --bind fstab /etc/fstab && krsi check'
	assert_output "$SITE/krsi is not mounted"
	rmdir krsi && krsi check
	ln -s nowhere krsi
	run -1 krsi check
}

@test "an allow rule follows only root's symlinks" {
	profile p "\"rules\": [{\"allow\": \"write\", \"path\": \"$SITE/link\"}], \"otherwise\": {\"write\": \"deny\"}"
	ln -s log link
	krsi explain p write "$SITE/log/f"
	for owner in 33 65534 3001; do
		chown -h "$owner" link
		run -1 krsi explain p write "$SITE/log/f"
	done
}

@test "check names a port that Slurm has, and accounting without munged" {
	printf '%s\n' 'SlurmctldHost=ctl(10.0.0.1)' SlurmctldPort=6820-6829 AccountingStorageHost=dbd >>slurm.conf
	for address in ctl CTL.example.org:6829 10.0.0.1; do
		plugstack "accounting=$address"
		run -1 krsi check
		assert_output "accounting=$address': SlurmctldPort has port"
	done
	plugstack accounting=dbd:6819
	run -1 krsi check
	assert_output AccountingStoragePort
	plugstack accounting=dbd
	run -0 krsi check
	assert_output 'warning: *SlurmctldPort covers port 6821'
	plugstack accounting=ctl:6830
	run -0 krsi check
	assert_output '0 warnings'
	printf '%s\n' AuthType=auth/slurm "AuthInfo=socket=$SITE/none" >>slurm.conf
	run -0 krsi check
	assert_output 'this needs munged'
}

@test "@job-nodes has each node's address as Slurm reads it, and what its names resolve to" {
	printf 'ClusterName=Mixed\ninclude %%c-%%c.conf\n' >slurm.conf
	printf '%b\n' 'NodeName=r[1-2]c[1-2]n[1-2] \\ \t' '  NodeAddr=10.1.0.[1-8] \\ # more\r' 'CPUs=1' \
		'NodeName=big[4294967296-4294967297] NodeAddr=10.2.0.[1-2]' 'NodeName=localhost NodeAddr=10.3.0.1' >mixed-mixed.conf
	profile p '"rules": [{"allow": "connect", "to": "@job-nodes"}], "otherwise": {"connect": "deny"}'
	krsi explain -w r2c1n1 p connect 10.1.0.3:80
	run -1 krsi explain -w r2c1n1 p connect 10.1.0.5:80
	krsi explain -w 'big[4294967297]' p connect 10.2.0.2:80
	krsi explain -w localhost p connect 10.3.0.1:80
	krsi explain -w localhost p connect 127.0.0.1:80
	run -1 krsi explain -w r2c1n1 p connect 127.0.0.1:80
}

@test "a slurm.conf that never ends is refused, with the place" {
	refused() {
		run -1 timeout 60 krsi check
		assert_output "error: $1"
		run -2 krsi why 1
	}
	printf 'include slurm.conf\n%.0s' {1..30} >slurm.conf
	refused "$SITE/slurm.conf:1: $SITE/slurm.conf includes itself"
	printf 'include ./slurm.conf\n%.0s' {1..30} >slurm.conf
	refused '*includes itself'
	{ echo ClusterName=test && yes "Comment=x \\" | head -n 1000000; } >slurm.conf
	refused "$SITE/slurm.conf:2: backslashes join more than the limit"
	echo 'include missing.conf' >slurm.conf
	refused "$SITE/slurm.conf:1: $SITE/missing.conf: No such file"
}

@test "check compiles, and refuses a profile whose table would be too large" {
	jq -n '{version: 1, rules: [{deny: "connect", to: [range(16384) | "10.0.0.1:\(. + 1)"], program: [range(16384) | "/\(.)"]}]}' >krsi/p.json
	run -1 timeout 200 krsi check
	assert_output "$SITE/krsi/p.json: the policy has more than the limit of 4194304 pairs"
	jq -n '{version: 1, rules: [{deny: "read", path: [range(4000) | "/\(.)" + "/a" * 2000]}]}' >krsi/p.json
	run -1 timeout 200 krsi check
	assert_output 'more than the limit of 256 MiB'
}

@test "check wants an alert_command that runs, and that only root can change" {
	plugstack "alert_command=$SITE/act"
	run -1 krsi check
	assert_output "alert_command=$SITE/act*No such file"
	touch act && run -1 krsi check && assert_output 'not executable'
	chmod 777 act && run -1 krsi check && assert_output 'alert_command'
	chmod 755 act && krsi check
	plugstack alert_command=act && run -1 krsi check && assert_output absolute
}
