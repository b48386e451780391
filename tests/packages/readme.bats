# SPDX-License-Identifier: GPL-2.0-or-later
# The README's source install, on a Debian that has neither a compiler nor Slurm.
load ../cluster/helpers
# shellcheck source=scripts/lib/image.sh
source "$PROJECT/scripts/lib/image.sh"

setup() { true; }
teardown() { stop_node n1; }

@test "following the README to the letter ends with a confined job" {
	local image=$CACHE/$KRSI_GUEST-bare
	stop_node n1
	rm -f "$image"/{stamp,packages}
	mkdir -p "$image/work"
	doc_block ../README Install sh >"$image/work/install"
	PREPARE=tests/packages/follow-readme make_image "$KRSI_GUEST" "$image" "${BOOT_PACKAGES[@]}" sudo
	# make sees only the status of the last command on a recipe's line.
	run cat "$image/prepare.log"
	refute_output 'command not found'
	boot_node "$image" n1 3>&-
	await_node n1
	tar -C "$CACHE/$KRSI_GUEST/work/stage" -c opt | node_ssh n1 'tar -C / -xm --no-overwrite-dir; install -d -m 1777 /work'
	root ': >/opt/cluster/plugstack.conf; /opt/cluster/configure-node n1; echo "ada ALL=NOPASSWD: ALL" >/etc/sudoers.d/ada'
	wait_until 120 node_is_idle n1
	run ! ada "$(doc_block ../README Install sh 2)"
	assert_output 'This node can confine jobs' 'su: Operation not permitted' 'policy restricted denied'
	ada 'srun su --version'
}
