# SPDX-License-Identifier: GPL-2.0-or-later
# The docs' examples, the formats that users have stored, and the build.
load helpers

@test "every profile and plugstack line in the docs passes krsi check" {
	cd "$PROJECT"
	awk -v site="$SITE" '/^ *```$/ { file = "" } file { print >file } /^ *```json$/ { file = site "/example-" ++n ".json" }' README.md docs/*.md
	grep -hE '^[ #]*required spank_krsi.so' README.md docs/*.md docs/man/* etc/plugstack.conf.example | sed 's/^[ #]*//' >"$SITE/lines"
	cd "$SITE"
	run -0 krsi check example-*.json
	assert_output '1? profiles and ? tests checked: 0 errors'
	validate example-*.json

	mkdir krsi/trust && krsi sign --new-key krsi/trust/site
	for name in os apps; do krsi sign --key krsi/trust/site.key -o krsi/trust/$name.manifest /bin/true; done
	(($(wc -l <lines) > 10))
	doc_block profiles "Open each account's data only to its own jobs" json >krsi/own-data.json
	while read -r line; do
		echo "$line" >plugstack.conf
		krsi check
	done <lines
}

@test "each recipe has a test, and the rollout page's files pass the check that it gives" {
	local title
	while read -r title; do
		grep -qF "@test \"$title\"" "$PROJECT/tests/cluster/recipes.bats" || { echo "no test runs '$title'" && false; }
	done < <(sed -n '/^## Recipes/,/^## Blocks/s/^### //p' "$PROJECT/docs/profiles.md")

	mkdir -p slurm/krsi slurm/krsi.d
	doc_block rollout 'Many projects' arguments >slurm/krsi.d/projects.conf
	doc_block rollout 'Check in CI' json >slurm/krsi/lab7.json
	echo 'required spank_krsi.so include=krsi.d/*.conf' >slurm/plugstack.conf
	echo AccountingStorageEnforce=associations,qos >slurm/slurm.conf
	chown -R nobody slurm
	run -0 setpriv --reuid=nobody --regid=nogroup --clear-groups sh -c "$(doc_block rollout 'Check in CI' sh)"
	assert_output '2 tests checked: 0 errors, 0 warnings' 'note: group names were not checked'
}

@test "the man pages name every command and operation" {
	local word
	for word in $(krsi --help | awk '/^  [a-z]/ { print $1 }'); do
		grep -qE "^\.B[IR]? \"?$word\b" "$PROJECT/docs/man/krsi.1"
	done
	for word in $(krsi explain --help | sed -n 's/^Operations: //p' | tr -d ,.); do
		sed 's/\\-/-/g' "$PROJECT/docs/man/krsi-profile.5" | grep -qE "^\.BR .*\b$word \""
	done
}

@test "each claim of a shipped profile has a test" {
	unclaimed() {
		local name text claim
		while IFS='|' read -r name text; do
			text=${text,,}
			while read -r claim; do text=${text//"${claim,,}"/}; done < <(awk -F' [|] ' -v name="$name" '$1 == name { print $2 }' "$PROJECT/tests/claims.txt")
			tr -cs '[:lower:]' '\n' <<<"$text" | grep -vxE '|and|or|but' | sed "s/^/$name: /"
		done
	}
	{
		sed -n '/^## Profiles/,/^## Limits/s/^| `\([a-z-]*\)` |\(.*\)|$/\1|\2/p' "$PROJECT/README.md" | tr -d '`'
		jq -r '(input_filename | sub(".*/"; "") | rtrimstr(".json")) + "|" + .description' "$PROJECT"/policies/*/*.json
	} >said
	assert_equal "$(grep -c '^agent|' said) $(unclaimed <said)" '2 '
	assert_equal "$(unclaimed <<<'audit|Denies nothing, and flies')" 'audit: flies'
	while IFS='|' read -r file title; do
		grep -qF "@test \"$title" "$PROJECT/tests/$file.bats" || { echo "$file has no test '$title'" && false; }
	done < <(awk -F' [|] ' '/^[a-z]/ { print $3 "|" $4 }' "$PROJECT/tests/claims.txt")
}

@test "bash completes commands, options, profiles and operations" {
	completions() { bash -c 'source "$0"; COMP_WORDS=(krsi "$@") COMP_CWORD=$#; _krsi; echo "${COMPREPLY[*]}"' "$PROJECT/etc/krsi.bash" "$@"; }
	assert_equal "$(completions re)|$(completions log --fo)|$(completions show re)|$(completions explain audit un)" 'report replay resend refresh release|--follow|restricted|unix-connect'
}

@test "version 1 of each stored format opens whole" {
	local stored=$BATS_TEST_DIRNAME/formats/1
	cp "$stored/lab.json" krsi && cp -r "$stored/trust" krsi && cp "$stored"/*.jsonl log
	chmod -R go-w krsi
	assert_equal "$(krsi show lab --json | jq -r .sha256)" "$(<"$stored/lab.sha256")"
	krsi verify "$stored/signed-script"
	assert_equal "$(krsi log --json)" "$(cat log/*)"
	assert_equal "$(krsi report --json | jq .totals.denied)" 3
	python3 - "$stored/database.sql" <<-'PYTHON' >served
		import pathlib, sqlite3, subprocess, sys
		from harness.service import Service
		sqlite3.connect("records.db").executescript(pathlib.Path(sys.argv[1]).read_text())
		service = Service(pathlib.Path.cwd(), "--retention-days=0")
		subprocess.run(["krsi", "log", "--json"], check=False)
		service.close()
	PYTHON
	assert_equal "$(<served)" "$(cat log/*)"
}

@test "the BPF object builds with arm64's headers, and the plugin needs only libc" {
	mkdir include && ln -s /usr/include/bpf include
	clang -target bpf -mcpu=v3 -O2 -g -D__TARGET_ARCH_arm64 -nostdlibinc -Iinclude -I/usr/aarch64-linux-gnu/include -c "$PROJECT/bpf/krsi.bpf.c" -o arm64.o
	run readelf --dynamic --dyn-syms --wide "$CACHE/sanitized/objects/spank_krsi.so"
	assert_equal "$(grep NEEDED <<<"$output" | grep -vc 'libc.so\|san.so\|ld-linux')" 0
	assert_equal "$(grep ' GLOBAL ' <<<"$output" | grep -vc ' UND \| slurm_spank_\| plugin_\| spank_plugin_version')" 0
}

@test "going past the width of any table fails the build" {
	local macro count message
	compile() { gcc -fsyntax-only -D_GNU_SOURCE -Ibpf -I"$PROJECT/spank_krsi" "$PROJECT/spank_krsi/enforce/abi.c" && clang -fsyntax-only -target bpf -idirafter "/usr/include/$(gcc -print-multiarch)" bpf/check.h -Wno-everything; }
	grow() { sed "s/^#define $1(X) /&$(printf 'X(MORE_%d, \"\") ' $(seq "$2"))/" "$PROJECT/bpf/operations.h" >bpf/operations.h; }
	cp -r "$PROJECT/bpf" .
	while read -r macro count message; do
		grow "$macro" 1 && compile
		grow "$macro" "$count"
		run ! compile
		assert_output "$message"
	done <<-ROWS
		KRSI_OPERATIONS 32 too many operations
		KRSI_FEATURES 24 too many kernel features
		KRSI_MODES 8 too many mode bits
		KRSI_PEERS 63 too many values for a mask
		KRSI_PROTOCOLS 63 too many values for a mask
	ROWS
	grow KRSI_PEERS 1
	sed -i 's/__u32 pid, uid, gid;/& __u64 more;/' bpf/state.h
	run ! compile
	assert_output 'raise KRSI_ABI'
}

@test "every source file has an SPDX line" {
	cd "$PROJECT"
	assert_equal "$(find bench bpf epilog prolog scripts spank_krsi tests -type f \( -executable -o -regex '.*[.]\([ch]\|py\|sh\|bash\|bats\|am\)' \) \
		-not -path 'tests/host/formats/*' -exec grep -L SPDX-License-Identifier: {} +)" ''
}

@test "configure names every missing dependency, with its packages" {
	run ! "$CACHE/sanitized/source/configure" PKG_CONFIG_LIBDIR=/nowhere ac_cv_header_slurm_spank_h=no
	assert_output '(Debian: libslurm-dev; RHEL: slurm-devel)' 'jansson (Debian: libjansson-dev; RHEL: jansson-devel)'
}

@test "configure puts the plugin where Slurm will look, or stops and asks" {
	configure() { "$CACHE/sanitized/source/configure" --no-create --with-slurm-conf="$SITE/slurm.conf" "$@"; }
	run -0 configure
	assert_output 'will be installed in /usr/lib/*-linux-gnu/slurm-wlm'$'\n'
	run ! configure --with-slurm="$SITE"
	assert_output 'give --with-slurm-plugindir=DIR'
	printf ' plugindir = /site/first:/site/second # ours\r\n' >>slurm.conf
	run -0 configure
	assert_output $'will be installed in /site/first\n'
}

@test "Prometheus fires each shipped rule for its fault, and none for a quiet node" {
	[[ ${KRSI_ALL:-} ]] || skip 'it downloads Prometheus: run scripts/test --all'
	apt-get download promtool 2>/dev/null || apt-get download prometheus
	dpkg -x ./*.deb .
	cp "$PROJECT/etc/prometheus-rules.yml" "$BATS_TEST_DIRNAME/prometheus-test.yml" .
	usr/bin/promtool test rules prometheus-test.yml
}
