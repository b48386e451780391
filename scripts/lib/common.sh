# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What every script needs: where things are, progress lines, root and packages.

PROJECT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${KRSI_CACHE:-/var/cache/spank_krsi-dev}
export PROJECT CACHE

step() { printf '==> %s\n' "$*" >&2; }

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 2
}

# Runs a noisy command with its output in a log, which is shown only on failure.
logged() {
	local log=$1
	shift
	"$@" >"$log" 2>&1 && return
	tail -n 60 "$log" >&2
	die "$1 failed; the whole log is $log"
}

# Polls a command until it succeeds, for at most the given number of seconds.
wait_until() {
	local deadline=$((SECONDS + $1))
	shift
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.3
	done
}

# Building a guest needs chroot and files owned by other users.
become_root() {
	((EUID == 0)) || exec sudo --preserve-env=KRSI_CACHE,KRSI_MIRROR,KRSI_ACCEL "$0" "$@"
	mkdir -p "$CACHE"
}

install_packages() {
	local package missing=()
	for package in "$@"; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	step "Installing ${missing[*]}"
	# One unreachable third-party source must not stop an install from Debian's.
	flock "$CACHE/apt.lock" apt-get update >"$CACHE/apt.log" 2>&1 || true
	logged "$CACHE/apt.log" flock "$CACHE/apt.lock" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends "${missing[@]}"
}

debian_mirror() {
	local mirror=${KRSI_MIRROR:-}
	# shellcheck disable=SC2016 # these are apt's variables
	[[ $mirror ]] || mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ $mirror ]] || die "apt knows no Debian mirror; run apt-get update, or set KRSI_MIRROR to its URL"
	echo "$mirror"
}
