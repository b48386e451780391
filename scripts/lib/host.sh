# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Builds for this machine, each under a prefix of its own in the cache.

# shellcheck disable=SC2034 # for the scripts that build
HOST_PACKAGES=(
	gcc make autoconf automake clang llvm libbpf-dev libjansson-dev libslurm-dev libmunge-dev libsqlite3-dev
	libssl-dev libcmocka-dev bpftool pkgconf rsync jq munge openssl python3
)

# shellcheck disable=SC2034
SANITIZED='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'

# Builds from a copy, so that the checkout stays as it is. The rest of the arguments are for configure.
build_on_host() {
	local dir=$CACHE/$1
	shift
	step "Building ${dir##*/}"
	mkdir -p "$dir/objects"
	rsync -a --no-owner --no-group --delete --exclude-from="$PROJECT/.gitignore" --exclude=.git "$PROJECT/" "$dir/source"
	logged "$dir/build.log" autoreconf --install "$dir/source"
	[[ -f $dir/objects/Makefile ]] ||
		logged "$dir/build.log" env -C "$dir/objects" ../source/configure --prefix="$dir/prefix" --enable-werror "$@"
	logged "$dir/build.log" make -C "$dir/objects" -j"$(nproc)" install
}

use_host_build() {
	export PATH=$CACHE/$1/prefix/bin:$CACHE/$1/prefix/sbin:$PATH:/usr/sbin
	export PYTHONPATH=$PROJECT/bench PYTHONDONTWRITEBYTECODE=1
}
