# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The kernels of Debian 13's backports, each unpacked in $CACHE/kernels/RELEASE to boot Debian 13's image.

KERNELS=$CACHE/kernels

download() { /usr/lib/apt/apt-helper download-file "$(debian_mirror | sed 's,/$,,')/$1" "$2" >"$CACHE/download.log" 2>&1; }

# Prints the release of each cloud kernel, oldest first, and then its packages' files.
list_kernels() {
	local index=$KERNELS/Packages.xz
	mkdir -p "$KERNELS"
	rm -f "$index"
	download dists/trixie-backports/main/binary-amd64/Packages.xz "$index" ||
		die "the mirror has no trixie-backports; see $CACHE/download.log"
	# From 6.19 the modules are a package of their own, which the index drops before it drops the kernel.
	xz -dc "$index" | awk '
		$1 == "Package:" { name = $2 }
		$1 == "Version:" { version = $2 }
		$1 == "Filename:" && name ~ /^linux-(image|binary|binary-unsigned)-[0-9].*-cloud-amd64$/ {
			release = name
			sub(/^linux-[a-z-]*/, "", release)
			if (name ~ /binary/)
				files[release] = $2 " pool/main/l/linux/linux-modules-" release "_" version "_amd64.deb"
			else if (!(release in files))
				files[release] = $2
		}
		END { for (release in files) print release, files[release] }' | sort -V
}

# Takes a line of list_kernels. Makes a folder that boot_node takes as an image, with the modules on a second disk.
make_kernel() {
	local release=$1 dir=$KERNELS/$1 file modules module
	shift
	modules=usr/lib/modules/$release
	if [[ ! -f $dir/modules.img ]]; then
		rm -rf "$dir"
		mkdir -p "$dir/tree/usr/lib" "$dir/early/conf"
		ln -s usr/lib "$dir/tree/lib"
		for file in "$@"; do
			download "$file" "$dir/${file##*/}" || die "can't download $file; see $CACHE/download.log"
			dpkg-deb --fsys-tarfile "$dir/${file##*/}" | tar -C "$dir/tree" -x --keep-directory-symlink
		done
		find "$dir/tree" -type f -name 'vmlinuz*' -exec mv {} "$dir/vmlinuz" ';'
		# Newer kernels list what is built in elsewhere, so modprobe finds only what is not.
		touch "$dir/tree/$modules"/modules.{order,builtin,builtin.modinfo}
		depmod -b "$dir/tree" "$release"

		# A second archive after the image's initrd adds what this kernel needs to reach its disks and network.
		printf '%s\n' virtio_pci virtio_blk virtio_net virtio-rng ext4 >"$dir/early/conf/modules"
		{ xargs modprobe -q -d "$dir/tree" -S "$release" -a --show-depends <"$dir/early/conf/modules" || true; } |
			sed -n "s,^insmod .*/$release/\([^ ]*\).*,\1,p" | while read -r module; do
			install -D "$dir/tree/$modules/$module" "$dir/early/$modules/$module"
		done
		cp "$dir/tree/$modules"/modules.* "$dir/early/$modules"
		(cd "$dir/early" && find . | cpio --quiet -o -H newc | gzip -1) >"$dir/early.gz"
		mke2fs -q -t ext4 -O ^has_journal -d "$dir/tree/usr/lib/modules" "$dir/draft.img" 512M >/dev/null
		rm -r "$dir"/{tree,early,*.deb}
		mv "$dir/draft.img" "$dir/modules.img"
	fi
	cat "$CACHE/debian13/initrd" "$dir/early.gz" >"$dir/initrd"
	ln -sf "$CACHE"/debian13/{disk.img,architecture} "$dir"
}
