# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A guest's root tree, which is also the chroot that builds for it, and its disk image.

declare -gA SUITES=([debian12]=bookworm [debian13]=trixie [debian14]=forky [arm64]=trixie [software]=trixie)

# shellcheck disable=SC2034 # for the scripts that make guests
GUEST_TOOLS=(mmdebstrap debian-archive-keyring qemu-system-x86 e2fsprogs openssh-client kmod cpio xz-utils)

BOOT_PACKAGES=(
	systemd systemd-sysv dbus dbus-user-session libpam-systemd udev kmod procps iproute2
	initramfs-tools openssh-server openssh-client
)
SYSTEM_PACKAGES=("${BOOT_PACKAGES[@]}" munge slurmd slurmctld slurm-client)
ACCOUNTING_PACKAGES=(slurmdbd mariadb-server)
BUILD_PACKAGES=(
	gcc make autoconf automake libtool pkgconf clang llvm bpftool libbpf-dev libjansson-dev
	libslurm-dev libmunge-dev libsqlite3-dev libssl-dev libcmocka-dev debhelper
)
WORKLOAD_PACKAGES=(
	libpam-slurm-adopt nfs-kernel-server btrfs-progs e2fsprogs acl attr libcap2-bin jq sqlite3 git rsync gdb
	bubblewrap python3 python3-venv openmpi-bin libopenmpi-dev libpmix-dev apparmor tmux screen keyutils
)

check_guest() {
	[[ ${SUITES[$1]:-} ]] || die "no guest is called '$1'; choose from: ${!SUITES[*]}"
}

architecture_of() { if [[ $1 == arm64 ]]; then echo arm64; else echo amd64; fi; }

# Installing an arm64 tree, and compiling in it, run its programs on this machine.
emulate_arm64() {
	install_packages qemu-system-arm qemu-user-static binfmt-support arch-test
	arch-test arm64 &>/dev/null || update-binfmts --enable qemu-aarch64
}

make_ssh_key() {
	[[ -f $CACHE/ssh-key ]] || ssh-keygen -q -t ed25519 -N '' -C test-cluster -f "$CACHE/ssh-key"
}

# Makes DIR/tree, DIR/disk.img, DIR/vmlinuz and DIR/initrd, unless they are there for these packages.
make_image() {
	local guest=$1 dir=$2 prepare=${PREPARE:-scripts/guest/prepare-image} packages stamp
	shift 2
	[[ $guest != arm64 ]] || emulate_arm64
	packages=linux-image-cloud-$(architecture_of "$guest"),$(IFS=, && echo "$*")
	stamp=$({ echo "$packages" && cat "$PROJECT/$prepare"; } | sha256sum)
	[[ -f $dir/stamp && $(<"$dir/stamp") == "$stamp" ]] && return

	mkdir -p "$dir"
	rm -f "$dir/stamp"
	if [[ ! -f $dir/packages || $(<"$dir/packages") != "$packages" ]]; then
		step "$guest: installing Debian into $dir (a few minutes, once)"
		rm -rf --one-file-system "$dir/tree" "$dir/packages"
		# mmdebstrap reads none of apt's configuration, and a caching mirror's index can be past its date.
		logged "$dir/bootstrap.log" mmdebstrap --variant=minbase --include="$packages" \
			--architectures="$(architecture_of "$guest")" --aptopt="$(apt-config dump Acquire::Check-Valid-Until)" \
			--dpkgopt=force-unsafe-io "${SUITES[$guest]}" "$dir/tree" "$(debian_mirror)"
		echo "$packages" >"$dir/packages"
	fi

	step "$guest: making the disk image"
	make_ssh_key
	install -D -m 600 "$CACHE/ssh-key.pub" "$dir/tree/root/.ssh/authorized_keys"
	logged "$dir/prepare.log" in_tree "$dir/tree" "/src/$prepare"
	cp "$dir"/tree/boot/vmlinuz-* "$dir/vmlinuz"
	cp "$dir"/tree/boot/initrd.img-* "$dir/initrd"
	rm -f "$dir/disk.img"
	logged "$dir/mke2fs.log" mke2fs -t ext4 -d "$dir/tree" "$dir/disk.img" 8G
	architecture_of "$guest" >"$dir/architecture"
	echo "$stamp" >"$dir/stamp"
}

make_cluster_image() {
	local more=("${ACCOUNTING_PACKAGES[@]}" "${WORKLOAD_PACKAGES[@]}")
	case $1 in
	arm64) more=(rsync jq python3) ;; # it runs only selftest and two jobs
	debian14) ;;                      # it has no autofs package
	software) more+=(podman crun uidmap fuse3 busybox-static) ;;
	*) more+=(autofs rpm) ;;
	esac
	make_image "$1" "$CACHE/$1" "${SYSTEM_PACKAGES[@]}" "${BUILD_PACKAGES[@]}" "${more[@]}"
}

# Runs a command in a tree, with the checkout read-only on /src and TREE/../work on /build.
in_tree() {
	local tree=$1
	shift
	mkdir -p "$tree/src" "$tree/build" "$tree/../work"
	# shellcheck disable=SC2016 # expanded by the inner shell
	unshare --mount sh -ec '
		tree=$1 project=$2 && shift 2
		mount --bind -o ro "$project" "$tree/src"
		mount --bind "$tree/../work" "$tree/build"
		mount --rbind /dev "$tree/dev"
		mount -t proc proc "$tree/proc"
		exec chroot "$tree" env -i PATH=/usr/sbin:/usr/bin HOME=/root LC_ALL=C.UTF-8 "$@"
	' - "$tree" "$PROJECT" "$@"
}
