# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
load ../cluster/helpers

mount_software() {
	on "$1" "mkdir -p $KRSI_SOFTWARE /opt/software; mountpoint -q $KRSI_SOFTWARE || mount -o ro /dev/vdb $KRSI_SOFTWARE"
	tar -C "$BATS_TEST_DIRNAME" -c . | on "$1" 'tar -C /opt/software -x'
}
