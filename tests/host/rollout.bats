# SPDX-License-Identifier: GPL-2.0-or-later
# include=, exemptions, and what krsi check catches.
load helpers

gets() { krsi show --json --user "$@" | jq -r '.refused // ([.profiles[].name, "-" + .exempted[]?.name] | join(" "))'; }

@test "an included file means the same however it was saved" {
	local text
	mkdir d && plugstack 'include=d/*.conf'
	while read -r text; do
		# shellcheck disable=SC2059
		printf "$text" >d/a.conf
		assert_equal "$(gets daemon -A lab) $(krsi check --json | jq -c .errors)" 'baseline restricted []'
	done <<-'ROWS'
		require.all=baseline\nrequire.account.lab=restricted\n
		\xef\xbb\xbfrequire.all=baseline\r\n\r\nrequire.account.lab=restricted
		# all\rrequire.all=baseline # of them\rrequire.account.lab=restricted\r
		\n\t require.all=baseline\trequire.account.LAB=restricted #x \n\n# caf\xe9
		require.all=baseline INCLUDE=d/a.conf require.account.lab=restricted
	ROWS
	echo 'require.all=baseline require.account.lab=restricted' | iconv -t UTF-16 >d/a.conf
	assert_equal "$(gets daemon -A lab)" 'baseline restricted'
}

@test "a mistake in an included file has its place and its fix" {
	local text wanted
	plugstack include=a.conf
	while IFS='|' read -r text wanted; do
		# shellcheck disable=SC2059
		printf "\r\n$text" >a.conf
		run -1 krsi check
		assert_output "error: *a.conf:$wanted"
	done <<-'ROWS'
		require.qso.x=baseline|2: *did you mean 'qos'
		require.all = baseline|2: *with no spaces
		require.all=baseline\xc2\xa0mode=audit|2: *no-break space
		require.all=baseline \\\nmode=audit|2: *no continuation
		required spank_krsi.so mode=audit|2: *only arguments
		mode=audit\nmode=audit|3: *given twice
		require.all=restrictd|2: *did you mean 'restricted'
		require.all=${user}|2: *is ${account}
		exempt.all=baseline|2: *unknown kind 'all'
		include=none/*|2: *no file matches
		include=krsi|2: *not a regular file
		a\0b|1: *NUL bytes
	ROWS
	echo mode=audit >a.conf && chown nobody a.conf
	run -1 krsi check
	assert_output 'a.conf*root'
	mkdir -m 1777 open && touch open/a && plugstack 'include=op*/a'
	run -1 krsi check
	assert_output 'open*root'
	plugstack include=a.conf
	rm a.conf && truncate -s 5M a.conf
	run -1 krsi check
	assert_output 'limit of 4 MiB'
}

@test "requirements by QOS, reservation and account, and exemptions from them" {
	profile lab '"include": "baseline"'
	plugstack 'require.qos.Ex*=restricted require.reservation.R=isolated require.account.*=${account} require.other=audit' \
		'exempt.user.bin=restricted,${account} exempt.partition.p=isolated exempt.account.free=${account}'
	assert_equal "$(gets daemon -q export -A Lab)|$(gets daemon --reservation R)|$(gets daemon --reservation r)" 'restricted lab|isolated|audit'
	assert_equal "$(gets bin -q export -A lab)|$(gets daemon --reservation R -p p)|$(gets daemon -A free)" '-restricted -lab|-isolated|-free'
	assert_equal "$(gets bin -q export restricted)" 'restricted -restricted'
	plugstack 'require.all=${account},restricted exempt.user.bin=${account}'
	assert_equal "$(gets bin -A restricted)" 'restricted -restricted'
	# Or nothing would judge its output file.
	assert_equal "$(krsi show --json -u daemon -A missing | jq -c '[.profiles[].name]')" '["missing","restricted"]'
	run gets daemon -A baseline
	assert_output "the site has no profile 'baseline'"
	run gets daemon -A shipped:audit
	assert_output "can't name a profile"
}

@test "check warns of names that don't exist, with the nearest, and --strict fails" {
	local arguments wanted
	printf '%s\n' 'PartitionName=DEFAULT AllowGroups=adm' PartitionName=secure 'PartitionName=open AllowGroups=ALL' >>slurm.conf
	mkdir data
	echo 'profile.p.deny.read=/etc/#x' >cut.conf
	while IFS='|' read -r arguments wanted; do
		plugstack "$arguments"
		run -0 krsi check
		assert_output "warning: *$wanted"
		run -1 krsi check --strict
	done <<-ROWS
		require.partition.secrue=restricted|no partition matches 'secrue'; did you mean 'secure'?
		require.partition.gpu*=restricted|no partition matches
		require.user.deamon=restricted|did you mean 'daemon'?
		require.all=baseline exempt.group.nogruop=baseline|did you mean 'nogroup'?
		require.all=baseline exempt.user.bin=basline|exempts no job; did you mean 'baseline'?
		require.all=baseline exempt.partition.open=baseline|anyone can submit to open
		require.account.a=baseline|users can claim any account
		require.all=enclave|users can claim any account
		require.qos.a=baseline|users can claim any QOS
		profile.p.deny.read=$SITE/dtaa/\${account}/x|there is no $SITE/dtaa on this host; did you mean '$SITE/data'?
		profile.lab=restricted profile.lba.allow.connect=10.0.0.1 require.all=lab|nothing requires or includes 'lba'; did you mean 'lab'?
		profile.enclav.deny.read=/etc|did you mean 'enclave'?
		profile.p.deny.connect=nowhere.invalid|'nowhere.invalid' doesn't resolve
		include=cut.conf|cut.conf:1: *begins a comment even inside
		profile.extra.allow.read=/etc|it denies nothing
	ROWS
	plugstack 'require.partition.sec*=lab1 require.user.daemon=lab1 require.group.4=lab1 require.user.x*=lab1 exempt.partition.secure=lab1'
	profile lab1 '"include": "restricted"' && profile lab2 '"include": "restricted"'
	krsi check --strict
	profile restriced '"include": "shipped:restricted"'
	run -1 krsi check --strict
	assert_output "restriced.json: *did you mean 'restricted'?"
}

@test "check runs a profile's tests, with every option of explain" {
	profile p '"mode": "audit", "include": "restricted", "rules": [{"audit": "read", "path": "/watched"},
		{"deny": "read", "path": ["${home}/.ssh", "/data/${account}"]}, {"allow": "connect", "to": "a.invalid:80"}], "tests": [
		{"expect": "deny", "op": "read", "target": "/home/nosuchuser/.ssh/key", "user": "nosuchuser"},
		{"expect": "deny", "op": "read", "target": "${home}/.ssh"}, {"expect": "audit", "op": "read", "target": "/watched/x"},
		{"expect": "allow", "op": "connect", "target": "a.invalid:80"}, {"expect": "deny", "op": "connect", "target": "b.invalid:80"},
		{"expect": "deny", "op": "signal", "target": "outside", "signal": 9},
		{"expect": "allow", "op": "read", "target": "/data/a/x", "account": "a"},
		{"expect": "audit", "op": "read", "target": "/x"},
		{"expect": "deny", "op": "connect", "target": "10.0.0.1"}]'
	validate krsi/p.json
	run -1 krsi check
	assert_output 'p.json:7: test failed: read /data/a/x should be allowed, and is denied by rule p-2' 'p.json:8: test failed' \
		"p.json:9: this test can't be run: give one address and port" '9 tests checked: 3 errors'
	assert_equal "$(krsi explain --help | grep -oE -- '--[a-z-]+ ' | tr -d ' ' | cut -c3- | grep -vx 'json\|help' | sort | xargs)" \
		"$(jq -r '."$defs".test.properties | keys - ["expect", "op", "target", "comment"] | .[]' "$PROJECT/policies/profile.schema.json" | sort | xargs)"
	profile p '"tests": [{"expect": "denied", "op": "read", "target": "/x"}]'
	run -1 krsi check
	assert_output "can't expect 'denied'"
}

@test "--root reads the copy, wherever its files say that they are" {
	mkdir -p copy/etc/slurm/{policies,d} copy/opt
	echo 'Include /etc/slurm/parts.conf' >copy/etc/slurm/slurm.conf
	echo PartitionName=gpu >copy/etc/slurm/parts.conf
	echo 'include /etc/slurm/d/*' >copy/etc/slurm/plugstack.conf
	echo 'required spank_krsi.so policy_dir=/etc/slurm/policies include=/opt/more' >copy/etc/slurm/d/krsi
	echo 'require.partition.gpu=p require.user.nosuchuser=p' >copy/opt/more
	echo '{"version": 1, "rules": [{"deny": "read", "path": "/no/such"}]}' >copy/etc/slurm/policies/p.json
	chmod -R a+w copy
	krsi check --strict --root copy
	sed -i s/gpu/gup/ copy/opt/more
	run -1 krsi check --strict --root copy/
	assert_output "did you mean 'gpu'?"
	run -2 krsi check --root log
	assert_output 'give a copy of /etc/slurm'
}
