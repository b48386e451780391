# SPDX-License-Identifier: GPL-2.0-or-later
# What a site receives, on a guest that has no compiler. The tests build on one another.
load ../cluster/helpers
# shellcheck source=scripts/lib/image.sh
source "$PROJECT/scripts/lib/image.sh"

RELEASE=$CACHE/$KRSI_GUEST/work/release
DENIED='as ada srun --krsi-policy=restricted su --version'

setup_file() {
	logged "$CACHE/$KRSI_GUEST/release.log" in_tree "$CACHE/$KRSI_GUEST/tree" /src/tests/packages/build
	make_image "$KRSI_GUEST" "$CACHE/$KRSI_GUEST-plain" "${SYSTEM_PACKAGES[@]}" "${ACCOUNTING_PACKAGES[@]}" libjansson4 libbpf1 bpftool jq rpm
	start_without_us "$CACHE/$KRSI_GUEST-plain"
	root 'not command -v cc gcc clang; /opt/cluster/start-accounting'
}

setup() { true; }

start_without_us() {
	stop_node n1
	boot_node "$1" n1 3>&- 4>&-
	await_node n1 4>&-
	tar -C "$CACHE/$KRSI_GUEST/work/stage" -c opt | node_ssh n1 'tar -C / -xm --no-overwrite-dir; install -d -m 1777 /work'
	tar -C "$RELEASE" -c --exclude=source old new tarball.root clone.root rpm/RPMS rpm/names | root 'tar -xm'
	root ': >/opt/cluster/plugstack.conf; /opt/cluster/configure-node n1'
}

# Takes the folder that has the packages.
follow_the_page() {
	root "cd $1; $(doc_block install 'Switch it on' sh)"
	run ! root "$DENIED"
	assert_output 'Operation not permitted' 'policy restricted denied'
	ada 'su --version'
	root 'eventually "sacct -X -n -o SystemComment%70 | tail -n 1 | grep krsi:v=1,policy=restricted,denied=[1-9]"'
}

@test "an upgrade from the first release leaves a running job confined and its summary whole, and keeps the accounts" {
	follow_the_page old
	root 'systemctl start krsid; sacct -X -n -o JobID | tail -n 1 >first'
	ada 'touch f; submit -o out --krsi-policy=restricted --wrap "chmod 666 f; bash -c \"hold a\"; srun chmod 666 f" >id; eventually test -e a.held'
	root 'apt-get install -y ./new/spank-krsi-acctd_*.deb; apt-get install -y ./new/*.deb; systemctl is-active krsid krsi-acctd; krsi check'
	ada 'submit --krsi-policy=restricted --wrap "bash -c \"hold b\"" >new-job; eventually test -e b.held'
	assert_equal "$(root 'krsi status --json | jq -c "[(.builds | map(.current) | sort), (.jobs | map(.build) | unique | length)]"')" '[[false,true],2]'
	assert_equal "$(root 'touch a.go; await $(<id); summary $(<id) "[.denied, .undetailed]"; krsi status --sweep --json | jq -c "[.builds[].current]"' | xargs)" '[2,0] [true]'
	root 'eventually "sacct -X -n -j $(<id) -o SystemComment%70 | grep denied=2,"; rm -r /var/log/krsi/*; krsi why $(<first) | grep "policy restricted denied"'
	ada 'chmod 666 f'
}

@test "removal waits for confined jobs, and then leaves nothing loaded" {
	run ! root 'dpkg -r spank-krsi-node'
	assert_output 'confined jobs are still running'
	root 'touch b.go; await $(<new-job); plugstack; krsi confine restricted --user bob; : >/etc/slurm/plugstack.conf; systemctl restart slurmd
		dpkg -r spank-krsi-node spank-krsi spank-krsi-acctd; eventually is_clean; not pgrep krsi; as ada srun su --version'
}

@test "following the installation page gives a confined job and its line in sacct" {
	root 'dpkg -P spank-krsi-node spank-krsi spank-krsi-acctd; rm -rf /var/{lib,log,spool}/krsi*'
	follow_the_page new
	run root 'dpkg-query -W -f "\${Depends}" spank-krsi; sinfo --version | grep -oE "[0-9]+[.][0-9]+"'
	assert_output "(<< ${output: -5}.999)"
	root ': >/etc/slurm/plugstack.conf; systemctl restart slurmd; eventually is_over; dpkg -P spank-krsi-node spank-krsi spank-krsi-acctd'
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

@test "the RPMs take their own release of Slurm, under either name, and no other" {
	root 'rpm -i rpm/names/system.rpm'
	root 'rpm -i --test rpm/RPMS/*.rpm rpm/names/slurm.rpm; rpm -i --test rpm/RPMS/*.rpm rpm/names/openhpc.rpm'
	run ! root 'rpm -i --test rpm/RPMS/*.rpm rpm/names/later.rpm'
	assert_output 'slurm-ohpc < [2-9][0-9].[01][0-9].999'
}

@test "the RPMs confine a job, and their scriptlets restart the services, wait for jobs, and leave nothing loaded" {
	root 'rpm -i rpm/RPMS/*.rpm rpm/names/openhpc.rpm; systemctl enable --now krsid krsi-acctd
		echo "required $(rpm -ql spank_krsi | grep /spank_krsi.so) keep_loaded=yes" >/etc/slurm/plugstack.conf; krsi doctor; systemctl restart slurmd'
	run ! root "$DENIED"
	assert_output 'policy restricted denied'
	ada 'submit --krsi-policy=restricted --wrap "bash -c \"hold c\"; su --version" >id; eventually test -e c.held'
	root 'pgrep "^krsi(d|-acctd)$" >before; rpm -U --replacepkgs rpm/RPMS/*.rpm; systemctl is-active krsid krsi-acctd; not ps -p $(paste -sd, before)'
	run ! root 'rpm -e spank_krsi-node'
	assert_output 'confined jobs are still running'
	root 'touch c.go; await $(<id); [[ $(summary $(<id)) -gt 0 ]]; : >/etc/slurm/plugstack.conf; systemctl restart slurmd
		rpm -e spank_krsi{,-node,-acctd}; eventually is_clean; not pgrep krsi; as ada srun su --version'
}

@test "bench/run --here times a node that has the packages and a compiler" {
	start_without_us "$CACHE/$KRSI_GUEST"
	tar -C "$PROJECT" -c bench scripts/lib | root 'tar -xm; apt-get install -y ./new/*.deb'
	# The benchmark's MPI may pick any address of lo, and these stand for a host outside the cluster.
	root 'ip address del 192.0.2.1/32 dev lo; ip address del 2001:db8::1/128 dev lo'
	run -0 root 'bench/run --here ada --no-applications --only "^(floor|enclave)$"'
	assert_output 'Measured in nanoseconds' '| none | floor | enclave |' '| create, delete | [1-9]*±*| [+-]*±'
	root 'eventually is_clean'
}
