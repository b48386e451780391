# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The host suite runs the sanitizer build that scripts/test put on the PATH. Nothing here touches the kernel.

load ../assertions
# shellcheck source=scripts/lib/common.sh
source "$BATS_TEST_DIRNAME/../../scripts/lib/common.sh"

# A site of the test's own, in a place that only root can change and others can read.
make_site() {
	SITE=$(mktemp -d "$CACHE/site.XXXXXX")
	chmod 755 "$SITE"
	cd "$SITE" || return
	mkdir krsi log
	export SLURM_CONF=$SITE/slurm.conf
	echo ClusterName=test >slurm.conf
	plugstack
}

setup() { make_site; }
teardown() { rm -rf "$SITE"; }

plugstack() { echo "required spank_krsi.so log_dir=$SITE/log $*" >plugstack.conf; }
profile() { echo "{\"version\": 1, $2}" >"krsi/$1.json"; }
validate() { /usr/bin/python3 -m jsonschema "${@/#/--instance=}" "$PROJECT/policies/profile.schema.json"; }
