# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Booting, reaching and stopping guests. A node's run-time files live in $KRSI_RUN/NODE.

# /dev/kvm can open and still not run a stock kernel, so try one.
choose_accelerator() {
	local kernel=$1 console
	if [[ ! ${KRSI_ACCEL:-} ]]; then
		KRSI_ACCEL=tcg
		if grep -qwE 'vmx|svm' /proc/cpuinfo; then
			console=$(timeout 10 qemu-system-x86_64 -accel kvm -cpu host -m 256 -nographic -no-reboot \
				-nic none -kernel "$kernel" -append 'console=ttyS0 panic=-1' </dev/null 2>&1) || true
			[[ $console != *'Kernel panic'* ]] || KRSI_ACCEL=kvm
		fi
	fi
	export KRSI_ACCEL
}

free_port() {
	local port
	while port=$((20000 + SRANDOM % 12000)); do
		grep -qi ":$(printf %04x "$port") " /proc/net/{tcp,udp} || break
	done
	echo "$port"
}

# Starts NODE from the image in DIR, with extra kernel arguments. Nothing is written to the image.
boot_node() {
	local dir=$1 node=$2 kernel_arguments=${3:-} run=$KRSI_RUN/$2 machine console=ttyS0 disks=() disk own peer
	local cpu=qemu64 memory=2048 cpus=${KRSI_CPUS:-2}
	# An oops ends the guest, or it might kill only a task that no test waits for.
	# So does a soft lockup of two minutes; the default of 20 seconds could be a busy host.
	# Each report of an RCU stall resets the watchdog, so the first must come later.
	local panics='panic=-1 oops=panic softlockup_panic=1 watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=300'
	[[ ! ${KRSI_SOFTWARE:-} ]] || cpu=max memory=4096
	if [[ $(<"$dir/architecture") == arm64 ]]; then
		machine=(qemu-system-aarch64 -machine virt -accel 'tcg,thread=multi' -cpu cortex-a72 -smp "$cpus") console=ttyAMA0
	else
		choose_accelerator "$dir/vmlinuz"
		case $KRSI_ACCEL in
		kvm) machine=(qemu-system-x86_64 -accel kvm -cpu host -smp "$cpus") ;;
		count) machine=(qemu-system-x86_64 -accel tcg -icount shift=0 -cpu qemu64 -smp 1) ;;
		*) machine=(qemu-system-x86_64 -accel 'tcg,thread=multi,tb-size=1024' -cpu "$cpu" -smp "$cpus") ;;
		esac
	fi
	for disk in "$dir"/{disk,modules}.img ${KRSI_SOFTWARE:+"$CACHE/software/software.img"}; do
		[[ ! -f $disk ]] || disks+=(-drive "file=$disk,format=raw,if=virtio,snapshot=on")
	done

	mkdir -p "$run"
	printf '%s\n' "$@" >"$run/arguments"
	free_port >"$run/port"
	[[ -f $KRSI_RUN/link ]] || echo "$(free_port) $(free_port)" >"$KRSI_RUN/link"
	read -r own peer <"$KRSI_RUN/link"
	[[ $node == n1 ]] || read -r peer own <"$KRSI_RUN/link"

	TMPDIR=$run "${machine[@]}" -m "$memory" -display none -no-reboot -nodefaults \
		-kernel "$dir/vmlinuz" -initrd "$dir/initrd" \
		-append "root=/dev/vda rw console=$console quiet $panics net.ifnames=0 fsck.mode=skip mitigations=off norandmaps nokaslr $kernel_arguments" \
		"${disks[@]}" -device virtio-rng-pci \
		-netdev "user,id=management,restrict=on,hostfwd=tcp:127.0.0.1:$(<"$run/port")-:2222" \
		-device virtio-net-pci,netdev=management,romfile= \
		-netdev "socket,id=cluster,udp=127.0.0.1:$peer,localaddr=127.0.0.1:$own" \
		-device "virtio-net-pci,netdev=cluster,romfile=,mac=52:54:00:09:00:0${node#n}" \
		-serial "file:$run/console" -pidfile "$run/pid" -daemonize
}

# Runs a command as root on NODE, over one shared connection. Options for ssh go before the node.
node_ssh() {
	local options=()
	while [[ $1 == -* ]]; do options+=("$1") && shift; done
	local run=$KRSI_RUN/$1
	shift
	ssh "${options[@]}" -F /dev/null -i "$CACHE/ssh-key" -p "$(<"$run/port")" -o LogLevel=ERROR \
		-o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
		-o KexAlgorithms=curve25519-sha256 -o ControlPath="$run/ssh" root@127.0.0.1 "$@"
}

# Without KVM, QEMU can go on running a breakpoint that another CPU has since patched out, as attaching any hook does.
# Linux 6.12 then oopses. 6.1 tries the instruction again for ever; with `quiet`, that lockup's first dump is the panic's.
# A breakpoint that the dump still shows, among others, is real: the kernel fills a freed BPF program with them.
# QEMU 7.2's cmpxchg16b can also leak an operand into EFLAGS, which shows in bits 22 and up: no processor sets those.
# Hiding that instruction is no cure, since the newest kernels need it to allocate for BPF.
# Only a console's first dump counts, and only of a sound frame: a real fault can leave anything in the others.
shows_emulator_fault() {
	grep -saE -m3 'int3: |RIP: |Code: ' "$1" | paste -s | grep -av 'cc <cc>' | grep -aP '^[^\t]*int3: 0000 \[#1\]' && return
	grep -saE -m3 'not syncing: |Comm: |RIP: ' "$1" | paste -s |
		grep -aE 'not syncing: softlockup.* 6\.1\..*RIP: 0010:bpf_lsm_\w+\+0x0/' && return
	grep -sa -m1 'EFLAGS: ' "$1" | grep -aE 'RSP: 00(00|18):ffff\w{12} EFLAGS: ([1-9a-f].{7}|0[1-9a-f].{6}|00[4-9a-f].{5})\b'
}

# Asks of NODE, or of both. QEMU's fault on one excuses no other dump on the other.
emulator_crashed() {
	local console blamed=''
	[[ ${KRSI_ACCEL:-} == tcg ]] || return
	for console in "$KRSI_RUN"/${1:-n?}/console; do
		shows_emulator_fault "$console" >&2 && blamed=1 && continue
		! grep -qsaE 'RIP: |not syncing: |\bBUG: ' "$console" || return 1
	done
	[[ $blamed ]]
}

# Reads the last file's results in TAP. No test passes on a dead guest, so a crash explains only the last failures.
failed_before_crash() {
	awk '/^1\.\./ { failed = before = 0 } /^not ok/ { failed = 1 } /^ok/ && !/# skip/ { before = failed } END { exit !before }'
}

is_up_or_gone() { [[ ! -f $KRSI_RUN/$1/pid ]] || node_ssh -MNf -oConnectTimeout=10 "$1"; }

await_node() {
	local node=$1 run=$KRSI_RUN/$1 arguments
	for _ in 1 2 3; do
		wait_until 400 is_up_or_gone "$node" </dev/null &>/dev/null 3>&- && [[ -f $run/pid ]] && return
		emulator_crashed "$node" || break
		mapfile -t arguments <"$run/arguments"
		boot_node "${arguments[@]}"
	done
	tail -n 30 "$run/console" >&2
	die "guest node $node did not boot; the end of its console is above"
}

stop_node() {
	local run=$KRSI_RUN/$1 pid
	rm -f "$run/ready"
	if pid=$(cat "$run/pid" 2>/dev/null); then
		kill "$pid" && wait_until 20 test ! -e "$run/pid"
	fi
	rm -rf "$run"
}

# Compiles the checkout in GUEST's tree, at native speed, and stages it with the test programs.
build_for_guest() {
	step "$1: building"
	logged "$CACHE/$1/build.log" in_tree "$CACHE/$1/tree" /src/scripts/guest/build
}

install_on_node() {
	local guest=$1 node=$2
	tar -C "$CACHE/$guest/work/stage" -c . | node_ssh "$node" \
		'tar -C / -xm --no-overwrite-dir --keep-directory-symlink && systemctl daemon-reload'
}

start_slurm() {
	step "$1: starting Slurm on $2"
	install_on_node "$1" "$2" && node_ssh "$2" /opt/cluster/configure-node "$2" && wait_until 120 node_is_idle "$2"
}

# Boots NODE from GUEST's image, or from $KRSI_KERNEL's, installs the build and starts Slurm.
start_node() {
	local guest=$1 node=$2
	for _ in 1 2; do
		boot_node "${KRSI_KERNEL:-$CACHE/$guest}" "$node" "${3:-}"
		step "$guest: booting $node (${KRSI_ACCEL:-tcg})"
		await_node "$node"
		start_slurm "$guest" "$node" && touch "$KRSI_RUN/$node/ready" && return
		tail -n 40 "$KRSI_RUN/$node/console" >&2
		emulator_crashed "$node" || break
		stop_node "$node"
	done
	die "Slurm did not bring $node up; the end of its console is above"
}

node_is_idle() {
	[[ $(node_ssh n1 sinfo -h -n "$1" -p pair -o %t) == idle ]]
}

# A QEMU that is killed outright leaves its pid file. `ready` is read last, since stop_node removes it first.
has_died() { ! kill -0 "$(cat "$KRSI_RUN/$1/pid")" && [[ -f $KRSI_RUN/$1/ready ]]; } 2>/dev/null
has_lost_node() { has_died n1 || has_died n2; }

# A node would wait for ever for the other's NFS or Slurm, and each test with it. The consoles stay, to say why.
end_survivor() {
	local node
	has_lost_node || return 0
	for node in n1 n2; do
		! has_died "$node" || rm -f "$KRSI_RUN/$node/pid"
		[[ ! -f $KRSI_RUN/$node/pid ]] || kill "$(cat "$KRSI_RUN/$node/pid")"
	done
}

# Makes a private directory for this run's nodes, and stops them when the script ends.
begin_run() {
	local owner=$BASHPID
	KRSI_RUN=$(mktemp -d "$CACHE/run.XXXXXX")
	export KRSI_RUN
	trap 'stop_node n2; stop_node n1; rm -rf "$KRSI_RUN"' EXIT
	trap 'exit 130' INT TERM
	while sleep 1 && kill -0 "$owner"; do end_survivor || true; done &>/dev/null &
}
