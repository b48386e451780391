# SPDX-License-Identifier: GPL-2.0-or-later
# What a site receives, on a guest that has no compiler. The tests build on one another.
load ../cluster/helpers
# shellcheck source=scripts/lib/image.sh
source "$PROJECT/scripts/lib/image.sh"

RELEASE=$CACHE/$KRSI_GUEST/work/release
DENIED='as ada srun --krsi-policy=restricted su --version'

setup_file() {
	logged "$CACHE/$KRSI_GUEST/release.log" in_tree "$CACHE/$KRSI_GUEST/tree" /src/tests/packages/build
	make_image "$KRSI_GUEST" "$CACHE/$KRSI_GUEST-plain" "${SYSTEM_PACKAGES[@]}" "${ACCOUNTING_PACKAGES[@]}" libjansson4 libbpf1 bpftool jq
	boot_node "$CACHE/$KRSI_GUEST-plain" n1 3>&-
	await_node n1
	tar -C "$CACHE/$KRSI_GUEST/work/stage" -c opt | node_ssh n1 'tar -C / -xm --no-overwrite-dir; install -d -m 1777 /work'
	tar -C "$RELEASE" -c --exclude=source old new tarball.root clone.root | root 'tar -xm'
	root 'not command -v cc gcc clang; : >/opt/cluster/plugstack.conf; /opt/cluster/configure-node n1; /opt/cluster/start-accounting'
}

setup() { true; }

@test "following the installation page gives a confined job and its line in sacct" {
	root "cd old; $(sed -n '/^## Switch it on/,/^```$/p' "$PROJECT/docs/install.md" | sed '1,/^```sh/d;$d')"
	run ! root "$DENIED"
	assert_output 'Operation not permitted' 'policy restricted denied'
	ada 'su --version'
	root 'eventually "sacct -X -o JobID,SystemComment%70 | grep krsi:v=1,policy=restricted,denied=[1-9]"'
	run root 'dpkg-query -W -f "\${Depends}" spank-krsi; sinfo --version | grep -oE "[0-9]+[.][0-9]+"'
	assert_output "(<< ${output: -5}.999)"
}

@test "an upgrade leaves a running job confined and its summary whole, and new jobs use the new build" {
	root 'systemctl start krsid'
	ada 'touch f; submit -o out --krsi-policy=restricted --wrap "chmod 666 f; bash -c \"hold a\"; srun chmod 666 f" >id; eventually test -e a.held'
	root 'dpkg -i new/*.deb; systemctl is-active krsid krsi-acctd'
	ada 'submit --krsi-policy=restricted --wrap "bash -c \"hold b\"" >new-job; eventually test -e b.held'
	assert_equal "$(root 'krsi status --json | jq -c "[(.builds | map(.current) | sort), (.jobs | map(.build) | unique | length)]"')" '[[false,true],2]'
	assert_equal "$(root 'touch a.go; await $(<id); summary $(<id) "[.denied, .undetailed]"; krsi status --json | jq -c "[.builds[].current]"' | xargs)" '[2,0] [true]'
	ada 'chmod 666 f'
}

@test "removal waits for confined jobs, and then leaves nothing loaded" {
	run ! root 'dpkg -r spank-krsi-node'
	assert_output 'confined jobs are still running'
	root 'touch b.go; await $(<new-job); plugstack; krsi confine restricted --user bob; : >/etc/slurm/plugstack.conf; systemctl restart slurmd
		dpkg -r spank-krsi-node spank-krsi spank-krsi-acctd; eventually is_clean; not pgrep krsi; as ada srun su --version'
}

@test "installs from the release tarball and from a clone each run a confined job" {
	local source
	for source in tarball clone; do
		root "tar -C $source.root -c . | tar -C / -xm --no-overwrite-dir --keep-directory-symlink; plugstack; systemctl restart slurmd"
		run ! root "$DENIED"
		assert_output 'policy restricted denied'
		ada 'su --version'
		root "eventually is_over; /usr/share/krsi/before-removal; cd $source.root; find . -type f -exec rm /{} ';'"
	done
}

@test "the RPMs build, and require their Slurm release" {
	rpmbuild -tb --nodeps --define "_topdir $BATS_TEST_TMPDIR" "$RELEASE"/spank_krsi-*.tar.gz >"$BATS_TEST_TMPDIR/log" 2>&1 || {
		tail -n 20 "$BATS_TEST_TMPDIR/log" && false
	}
	assert_equal "$(rpm -qp --qf '%{NAME}\n' "$BATS_TEST_TMPDIR"/RPMS/*/*.rpm | grep -v debug | xargs)" 'spank_krsi spank_krsi-acctd spank_krsi-node'
	run rpm -qp --requires "$BATS_TEST_TMPDIR"/RPMS/*/spank_krsi-[0-9]*.rpm
	assert_output 'slurm < [2-9][0-9].[01][0-9].999'
}
