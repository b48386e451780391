# SPDX-License-Identifier: GPL-2.0-or-later
# krsi sign and verify.
load helpers

setup() {
	make_site
	mkdir -p krsi/trust apps/lib
	cp /bin/true apps/program && cp /bin/false apps/lib/library.so && chmod -x apps/lib/library.so
	echo '#!/bin/sh' >apps/script && echo notes >apps/README
	krsi sign --new-key site && cp site.pub krsi/trust
}

sign() { krsi sign --key site.key -o krsi/trust/apps.manifest "$@"; }

@test "a new key is private, is never replaced, and is one that openssl reads" {
	assert_equal "$(stat -c %a site.key)" 600
	assert_equal "$(openssl pkey -in site.key -pubout)" "$(<site.pub)"
	run -2 krsi sign --new-key site
	chmod 644 site.key
	run -2 sign apps
	assert_output 'chmod 600 site.key'
}

@test "programs, libraries and scripts are signed, but not data or what anyone can change" {
	cp /bin/cat apps/open && chmod 777 apps/open
	run -0 sign apps
	assert_output 'left out apps/open' 'Signed 3 files'
	krsi verify apps/program apps/script apps/lib/library.so /bin/true
	echo >>apps/program
	run -1 krsi verify apps/program apps/README apps/open apps missing
	assert_equal "$(grep -c 'would not run' <<<"$output")" 5
}

@test "signing again hashes only what changed, and a tampered cache is ignored" {
	hashed() { sign apps --json | jq .hashed; }
	is_cached() { [[ $(hashed) == 0 ]]; }
	wait_until 30 is_cached
	printf x | dd of=.apps.manifest.cache bs=1 seek=50 conv=notrunc
	assert_equal "$(hashed)" 3
	touch -r apps/program times && printf y | dd of=apps/program bs=1 seek=99 conv=notrunc && touch -r times apps/program
	assert_equal "$(hashed)" 1
	krsi verify apps/program
}

@test "where FIPS mode has switched Ed25519 off, each command says so, and blames no key or manifest" {
	sign apps
	printf '%s\n' 'openssl_conf = init' '[init]' 'alg_section = algorithms' '[algorithms]' 'default_properties = fips=yes' >fips.cnf
	local command
	for command in 'krsi sign --new-key other' 'sign apps' 'krsi verify apps/program'; do
		# shellcheck disable=SC2086
		OPENSSL_CONF=$PWD/fips.cnf run ! $command
		assert_output 'Ed25519 switched off, as FIPS mode does'
	done
	krsi verify apps/program
}

@test "a manifest that is altered, cut short, of a newer version or by an unknown key is refused" {
	local damage reason
	while IFS='|' read -r damage reason; do
		sign apps
		(cd krsi/trust && eval "$damage")
		run -1 krsi verify apps/program
		assert_output "$reason"
	done <<-ROWS
		printf xx >x; dd if=x of=apps.manifest bs=1 seek=50 conv=notrunc|altered
		truncate -s -1 apps.manifest|cut short
		printf '\2' >x; dd if=x of=apps.manifest bs=1 seek=8 conv=notrunc|has version 2
		echo text >apps.manifest|not a manifest
		rm site.pub|not trusted
	ROWS
}
