# SPDX-License-Identifier: GPL-2.0-or-later
krsidatadir = $(datadir)/krsi
krsilibexecdir = $(libexecdir)/krsi

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/spank_krsi -I$(srcdir)/bpf \
	-DPKGDATADIR='"$(krsidatadir)"' -DPKGLIBEXECDIR='"$(krsilibexecdir)"' \
	-DRUN_DIR='"/run/krsi"' -DSTATE_DIR='"$(localstatedir)/lib/krsi"' -DLOG_DIR='"$(localstatedir)/log/krsi"' \
	-DSPOOL_DIR='"$(localstatedir)/spool/krsi"' \
	-DSLURM_BINDIR='"$(SLURM_BINDIR)"' -DSLURM_CONF_PATH='"$(SLURM_CONF_PATH)"' -DSLURM_PLUGINDIR='"$(slurmexecdir)"' \
	-DSLURM_DEFAULT_PLUGINDIR='"$(SLURM_DEFAULT_PLUGINDIR)"' \
	$(LIBBPF_CFLAGS) $(JANSSON_CFLAGS) $(CRYPTO_CFLAGS) $(MUNGE_CFLAGS) $(SQLITE_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra $(WERROR) -pthread -fstack-protector-strong
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,relro
LDADD = libkrsi.a $(LIBBPF_LIBS) $(JANSSON_LIBS) $(CRYPTO_LIBS) $(MUNGE_LIBS) $(SQLITE_LIBS)

# The kernel programs. A build is known by their hash, so an upgrade that leaves them alone shares the pins.

bpf_sources = \
	bpf/accept.h bpf/adjust.bpf.c bpf/adjust.h bpf/adoption.bpf.c bpf/changes.bpf.c bpf/check.h bpf/claim.h \
	bpf/compat.h bpf/connect.h bpf/content.h bpf/decide.h bpf/digests.bpf.c bpf/endpoints.h bpf/exec.bpf.c \
	bpf/features.bpf.c bpf/files.h bpf/glance.h bpf/hook.h bpf/identity.bpf.c bpf/identity.h bpf/ioctl.bpf.c \
	bpf/ioctls.h bpf/ipc.bpf.c bpf/kernel.h bpf/keyring.bpf.c bpf/krsi.bpf.c bpf/listen.bpf.c bpf/maps.h \
	bpf/marks.h bpf/match.h bpf/modes.h bpf/mounts.h bpf/network.bpf.c bpf/open.bpf.c bpf/operations.h \
	bpf/owners.h bpf/packets.bpf.c bpf/packets.h bpf/peers.h bpf/quarantine.bpf.c bpf/read.bpf.c bpf/record.h \
	bpf/shares.h bpf/signals.bpf.c bpf/sockets.bpf.c bpf/state.h bpf/tables.h bpf/terminal.h bpf/trace.bpf.c \
	bpf/unix.bpf.c bpf/verdict.h bpf/vouch.bpf.c bpf/walk.h
bpf_objects = krsi.bpf.o krsi-casts.bpf.o

bpf_compile = $(BPF_CLANG) -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter \
	-Wno-missing-field-initializers $(WERROR) $(LIBBPF_CFLAGS) -idirafter /usr/include/$(MULTIARCH) \
	-fdebug-prefix-map=$(srcdir)=. -fdebug-compilation-dir=. $(BPF_CFLAGS) $(srcdir)/bpf/krsi.bpf.c

$(bpf_objects): $(bpf_sources)
	$(AM_V_GEN)$(bpf_compile) $(if $(findstring casts,$@),-DUSE_CASTS) -c -o $@.tmp
	$(AM_V_at)$(LLVM_STRIP) -g $@.tmp && mv $@.tmp $@

%.skel.h: %.bpf.o
	$(AM_V_GEN){ echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $< name $(subst -,_,$*) && echo '// NOLINTEND'; } >$@.tmp
	$(AM_V_at)mv $@.tmp $@

# See bpf/hook.h.
hooks.rows: $(bpf_sources)
	$(AM_V_GEN)$(bpf_compile) -DLIST_HOOKS -E -P | tr @ '\n' | grep '^HOOK_ROW' >$@.tmp && mv $@.tmp $@

build_id.h: $(bpf_objects)
	$(AM_V_GEN){ echo "#define BUILD_ID \"$$(cat $(bpf_objects) | sha256sum | cut -c1-16)\""; \
		echo "#define TABLES_ID \"$$(cd $(srcdir)/bpf && cat operations.h tables.h decide.h | sha256sum | cut -c1-16)\""; } >$@

BUILT_SOURCES = build_id.h hooks.rows $(bpf_objects:.bpf.o=.skel.h)
CLEANFILES = $(bpf_objects) $(BUILT_SOURCES) $(templates)

# The programs.

noinst_LIBRARIES = libkrsi.a
libkrsi_a_SOURCES = \
	spank_krsi/util/clock.c spank_krsi/util/clock.h spank_krsi/util/digest.c spank_krsi/util/digest.h \
	spank_krsi/util/error.c spank_krsi/util/error.h spank_krsi/util/files.c spank_krsi/util/files.h \
	spank_krsi/util/json.c spank_krsi/util/json.h spank_krsi/util/options.c spank_krsi/util/options.h \
	spank_krsi/util/saved.c spank_krsi/util/saved.h \
	spank_krsi/util/pool.c spank_krsi/util/pool.h spank_krsi/util/subprocess.c spank_krsi/util/subprocess.h \
	spank_krsi/util/text.c spank_krsi/util/text.h spank_krsi/policy/endpoint.c spank_krsi/policy/endpoint.h \
	spank_krsi/policy/json_file.c spank_krsi/policy/json_file.h spank_krsi/policy/library.c \
	spank_krsi/policy/library.h spank_krsi/policy/lint.c spank_krsi/policy/lint.h spank_krsi/policy/operations.c \
	spank_krsi/policy/operations.h spank_krsi/policy/parse.c spank_krsi/policy/profile.c \
	spank_krsi/policy/profile.h spank_krsi/policy/variables.c spank_krsi/policy/variables.h \
	spank_krsi/policy/environment.c spank_krsi/policy/environment.h spank_krsi/policy/users_profile.c \
	spank_krsi/policy/users_profile.h spank_krsi/site/choice.c spank_krsi/site/choice.h spank_krsi/plugin/edits.c \
	spank_krsi/job/belongings.c spank_krsi/job/belongings.h spank_krsi/job/submission.c spank_krsi/job/submission.h \
	spank_krsi/compile/links.c spank_krsi/compile/links.h \
	spank_krsi/site/controller.c spank_krsi/site/controller.h spank_krsi/site/hostlist.c \
	spank_krsi/site/hostlist.h spank_krsi/site/mistakes.c spank_krsi/site/mistakes.h spank_krsi/site/nodes.c \
	spank_krsi/site/arguments.c spank_krsi/site/arguments.h spank_krsi/site/requirements.c spank_krsi/site/requirements.h \
	spank_krsi/site/nodes.h spank_krsi/site/plugstack.c spank_krsi/site/plugstack.h spank_krsi/site/selection.c \
	spank_krsi/site/selection.h spank_krsi/site/site.c spank_krsi/site/site.h spank_krsi/site/slurm_conf.c \
	spank_krsi/site/slurm_conf.h spank_krsi/site/users.c spank_krsi/site/users.h spank_krsi/compile/compile.c \
	spank_krsi/compile/dictionary.c spank_krsi/compile/dictionary.h spank_krsi/compile/explain.c \
	spank_krsi/compile/explain.h spank_krsi/compile/hosts.c spank_krsi/compile/hosts.h spank_krsi/compile/mounts.c \
	spank_krsi/compile/neighbours.c spank_krsi/compile/neighbours.h \
	spank_krsi/compile/mounts.h spank_krsi/compile/paths.c spank_krsi/compile/paths.h spank_krsi/compile/resolve.c \
	spank_krsi/compile/resolve.h spank_krsi/compile/table.h spank_krsi/trust/keys.c spank_krsi/trust/keys.h \
	spank_krsi/trust/manifest.c spank_krsi/trust/manifest.h spank_krsi/trust/scan.c spank_krsi/trust/scan.h \
	spank_krsi/enforce/abi.c spank_krsi/enforce/abi.h spank_krsi/enforce/binding.c spank_krsi/enforce/binding.h \
	spank_krsi/enforce/cgroup.c spank_krsi/enforce/cgroup.h spank_krsi/enforce/evidence.c \
	spank_krsi/enforce/evidence.h spank_krsi/enforce/generation.c spank_krsi/enforce/generation.h \
	spank_krsi/enforce/hooks.c spank_krsi/enforce/hooks.h spank_krsi/enforce/kernel_btf.c \
	spank_krsi/enforce/kernel_btf.h spank_krsi/enforce/load.c spank_krsi/enforce/load.h spank_krsi/enforce/locks.c \
	spank_krsi/enforce/locks.h spank_krsi/enforce/manifests.c spank_krsi/enforce/manifests.h \
	spank_krsi/enforce/pinned.c spank_krsi/enforce/pinned.h spank_krsi/enforce/probe.c spank_krsi/enforce/probe.h \
	spank_krsi/enforce/skeleton.c spank_krsi/enforce/skeleton.h spank_krsi/enforce/unload.c \
	spank_krsi/enforce/unload.h spank_krsi/records/backlog.c spank_krsi/records/backlog.h \
	spank_krsi/records/collect.c spank_krsi/records/collect.h spank_krsi/records/event.c \
	spank_krsi/records/event.h spank_krsi/records/job.c spank_krsi/records/job.h spank_krsi/records/journal.c \
	spank_krsi/records/journal.h spank_krsi/records/limits.c spank_krsi/records/limits.h \
	spank_krsi/records/log_file.c spank_krsi/records/log_file.h spank_krsi/records/logger.c \
	spank_krsi/records/logger.h spank_krsi/records/query.c spank_krsi/records/query.h spank_krsi/records/reading.c \
	spank_krsi/records/reading.h spank_krsi/records/record_file.c spank_krsi/records/record_file.h \
	spank_krsi/records/rules.c spank_krsi/records/rules.h spank_krsi/records/syslog.c spank_krsi/records/syslog.h \
	spank_krsi/records/tally.c spank_krsi/records/tally.h spank_krsi/records/totals.c spank_krsi/records/totals.h \
	spank_krsi/job/deliver.c spank_krsi/job/deliver.h spank_krsi/job/land.c spank_krsi/job/land.h \
	spank_krsi/job/leave.c spank_krsi/job/leave.h spank_krsi/job/node.c spank_krsi/job/node.h \
	spank_krsi/job/plan.c spank_krsi/job/plan.h spank_krsi/job/policy.c spank_krsi/job/policy.h \
	spank_krsi/job/reconsider.c spank_krsi/job/reconsider.h spank_krsi/job/runner.c spank_krsi/job/runner.h \
	spank_krsi/job/stage.c spank_krsi/job/stage.h spank_krsi/job/step.c spank_krsi/job/step.h \
	spank_krsi/job/good_copy.c spank_krsi/job/good_copy.h spank_krsi/job/health.c spank_krsi/job/health.h \
	spank_krsi/job/obey.c spank_krsi/job/obey.h spank_krsi/job/order.c spank_krsi/job/order.h \
	spank_krsi/job/plan_file.c spank_krsi/job/plan_file.h spank_krsi/job/quarantine.c spank_krsi/job/quarantine.h \
	spank_krsi/job/refresh.c spank_krsi/job/refresh.h spank_krsi/job/running.c spank_krsi/job/running.h \
	spank_krsi/records/alerts.c spank_krsi/records/alerts.h \
	spank_krsi/job/summary.c spank_krsi/job/sweep.c spank_krsi/job/sweep.h spank_krsi/accounting/answer.c \
	spank_krsi/accounting/client.c spank_krsi/accounting/client.h spank_krsi/accounting/comment.c \
	spank_krsi/accounting/comment.h spank_krsi/accounting/message.c spank_krsi/accounting/message.h \
	spank_krsi/accounting/serve.c spank_krsi/accounting/service.h spank_krsi/accounting/spool.c \
	spank_krsi/accounting/spool.h spank_krsi/accounting/store.c spank_krsi/accounting/store.h \
	spank_krsi/accounting/batch.c spank_krsi/accounting/batch.h spank_krsi/accounting/database.c spank_krsi/accounting/database.h \
	spank_krsi/accounting/keys.c spank_krsi/accounting/keys.h spank_krsi/accounting/ledger.c spank_krsi/accounting/ledger.h \
	spank_krsi/accounting/schema.c spank_krsi/accounting/schema.h spank_krsi/accounting/search.c spank_krsi/accounting/search.h \
	spank_krsi/accounting/sums.c spank_krsi/accounting/sums.h spank_krsi/accounting/verify.c spank_krsi/accounting/verify.h \
	spank_krsi/records/chain.c spank_krsi/records/chain.h spank_krsi/records/details.c spank_krsi/records/details.h \
	spank_krsi/records/kept.c spank_krsi/records/kept.h spank_krsi/records/outline.c spank_krsi/records/outline.h \
	spank_krsi/site/private_dirs.c spank_krsi/site/private_dirs.h

bin_PROGRAMS = krsi
krsi_SOURCES = \
	spank_krsi/cli/archive.c spank_krsi/cli/archive.h spank_krsi/cli/bypasses.c spank_krsi/cli/bypasses.h \
	spank_krsi/cli/check.c spank_krsi/cli/cli.h spank_krsi/cli/confine.c spank_krsi/cli/vouch.c spank_krsi/cli/doctor.c \
	spank_krsi/cli/explain.c spank_krsi/cli/findings.h \
	spank_krsi/cli/list.c spank_krsi/cli/local.c spank_krsi/cli/local.h spank_krsi/cli/log.c spank_krsi/cli/main.c \
	spank_krsi/cli/metrics.c spank_krsi/cli/release.c spank_krsi/cli/report.c spank_krsi/cli/report.h \
	spank_krsi/cli/report_html.c spank_krsi/cli/rows.c spank_krsi/cli/rows.h spank_krsi/cli/run.c \
	spank_krsi/cli/selftest.c spank_krsi/cli/show.c spank_krsi/cli/sign.c spank_krsi/cli/snapshot.c \
	spank_krsi/cli/snapshot.h spank_krsi/cli/status.c spank_krsi/cli/suggest.c spank_krsi/cli/verify.c \
	spank_krsi/cli/check_names.c spank_krsi/cli/check_typos.c spank_krsi/cli/inquiry.c spank_krsi/cli/inquiry.h spank_krsi/cli/profile_tests.c \
	spank_krsi/suggest/base.c spank_krsi/suggest/base.h spank_krsi/suggest/generalise.c spank_krsi/suggest/generalise.h \
	spank_krsi/suggest/need.h spank_krsi/suggest/overlap.c spank_krsi/suggest/overlap.h spank_krsi/suggest/paths.c spank_krsi/suggest/paths.h \
	spank_krsi/cli/evidence.c spank_krsi/cli/replay.c spank_krsi/cli/resend.c \
	spank_krsi/cli/accesses.c spank_krsi/cli/accesses.h spank_krsi/cli/history.c spank_krsi/cli/history.h \
	spank_krsi/cli/page.c spank_krsi/cli/page.h spank_krsi/cli/profile_text.c spank_krsi/cli/profile_text.h \
	spank_krsi/cli/expectation.c spank_krsi/cli/expectation.h spank_krsi/cli/reconcile.c spank_krsi/cli/reconcile.h \
	spank_krsi/evidence/folder.c spank_krsi/evidence/folder.h spank_krsi/evidence/index.c spank_krsi/evidence/index.h \
	spank_krsi/replay/blind_spots.c spank_krsi/replay/blind_spots.h spank_krsi/replay/judge.c spank_krsi/replay/judge.h \
	spank_krsi/replay/retrial.c spank_krsi/replay/retrial.h \
	spank_krsi/site/sacct.c spank_krsi/site/sacct.h \
	spank_krsi/cli/courier.c spank_krsi/cli/courier.h spank_krsi/cli/orders.c \
	spank_krsi/cli/why.c spank_krsi/selftest/probes.c spank_krsi/selftest/probes.h spank_krsi/selftest/scratch.c \
	spank_krsi/selftest/scratch.h spank_krsi/selftest/trial.c spank_krsi/selftest/trial.h \
	spank_krsi/selftest/worker.c spank_krsi/selftest/worker.h

sbin_PROGRAMS = krsid krsi-acctd
krsid_SOURCES = \
	spank_krsi/krsid/alerting.c spank_krsi/krsid/alerting.h spank_krsi/krsid/main.c spank_krsi/krsid/progress.c \
	spank_krsi/krsid/progress.h spank_krsi/krsid/watcher.c spank_krsi/krsid/watcher.h
krsi_acctd_SOURCES = spank_krsi/accounting/acctd.c

krsilibexec_PROGRAMS = krsi-prolog krsi-epilog krsi-send krsi-try
krsi_prolog_SOURCES = prolog/main.c
krsi_epilog_SOURCES = epilog/main.c
krsi_send_SOURCES = spank_krsi/accounting/send.c
krsi_try_SOURCES = \
	spank_krsi/try/code.c spank_krsi/try/files.c spank_krsi/try/fixtures.c spank_krsi/try/helpers.c \
	spank_krsi/try/ioctls.c spank_krsi/try/ipc.c spank_krsi/try/kernel.c spank_krsi/try/main.c \
	spank_krsi/try/mounts.c spank_krsi/try/network.c spank_krsi/try/process.c spank_krsi/try/try.h \
	spank_krsi/try/keys.c spank_krsi/try/calls.c spank_krsi/try/terminals.c
krsi_try_LDADD =

# Every sbatch, srun and slurmd loads the plugin, so it links only the C library.
slurmexec_PROGRAMS = spank_krsi.so
spank_krsi_so_SOURCES = \
	spank_krsi/plugin/helper.c spank_krsi/plugin/helper.h spank_krsi/plugin/protocol.h \
	spank_krsi/plugin/edits.c spank_krsi/plugin/edits.h spank_krsi/plugin/spank_krsi.c spank_krsi/plugin/submit.c \
	spank_krsi/plugin/submit.h spank_krsi/plugin/choice_file.h
spank_krsi_so_CFLAGS = $(AM_CFLAGS) -fPIC
spank_krsi_so_LINK = $(CC) $(spank_krsi_so_CFLAGS) $(CFLAGS) $(AM_LDFLAGS) $(filter-out -pie -fPIE,$(LDFLAGS)) \
	-shared -Wl,--version-script=$(srcdir)/spank_krsi/plugin/spank_krsi.map -o $@
spank_krsi_so_LDADD =

# Everything else that is installed.

profilesdir = $(krsidatadir)/profiles
dist_profiles_DATA = \
	policies/profiles/agent.json policies/profiles/audit.json policies/profiles/baseline.json policies/profiles/enclave.json \
	policies/profiles/controlled.json policies/profiles/isolated.json policies/profiles/learn.json policies/profiles/restricted.json policies/profiles/sandbox.json policies/profiles/signed.json
blocksdir = $(krsidatadir)/blocks
dist_blocks_DATA = \
	policies/blocks/containers.json policies/blocks/cuda.json policies/blocks/debug.json \
	policies/blocks/jupyter.json policies/blocks/mpi.json policies/blocks/no-intruders.json \
	policies/blocks/caches.json policies/blocks/private-ports.json policies/blocks/workdir-only.json
dist_krsidata_DATA = etc/job_submit.lua etc/plugstack.conf.example etc/prometheus-rules.yml policies/profile.schema.json

dist_krsidata_SCRIPTS = etc/before-removal etc/quarantine-on-alert
dist_man_MANS = docs/man/krsi.1 docs/man/krsi-profile.5 docs/man/spank_krsi.8 docs/man/krsid.8 docs/man/krsi-acctd.8
dist_doc_DATA = docs/accounting.md docs/architecture.md docs/evidence.md docs/heat-map.svg docs/incidents.md docs/rollout.md docs/troubleshooting.md docs/install.md docs/network.md docs/performance.md \
	docs/profiles.md docs/signing.md docs/threat-model.md docs/users.md

unitdir = $(prefix)/lib/systemd/system
unit_DATA = etc/krsid.service etc/krsi-vouch.service etc/krsi-acctd.service
templates = $(unit_DATA) etc/tmpfiles.conf etc/logrotate.conf
noinst_DATA = $(templates)

$(templates): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && sed -e 's|@bindir[@]|$(bindir)|g' -e 's|@sbindir[@]|$(sbindir)|g' -e 's|@localstatedir[@]|$(localstatedir)|g' $< >$@

renamed = etc/tmpfiles.conf:$(prefix)/lib/tmpfiles.d/krsi.conf etc/logrotate.conf:$(sysconfdir)/logrotate.d/krsi \
	$(srcdir)/etc/krsi.bash:$(datadir)/bash-completion/completions/krsi

install-data-local: $(templates)
	for pair in $(renamed); do $(INSTALL_DATA) -D "$${pair%%:*}" "$(DESTDIR)$${pair#*:}" || exit; done

uninstall-local:
	for pair in $(renamed); do rm -f "$(DESTDIR)$${pair#*:}"; done

EXTRA_DIST = $(bpf_sources) $(templates:=.in) etc/krsi.bash spank_krsi/plugin/spank_krsi.map \
	LICENSE README.md SECURITY.md CONTRIBUTING.md spank_krsi.spec debian tests/unit/unit.h
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-werror

write_schema_SOURCES = spank_krsi/policy/write_schema.c
schema: write-schema
	./write-schema $(srcdir)/policies/profile.schema.json >schema.tmp && mv schema.tmp $(srcdir)/policies/profile.schema.json
.PHONY: schema

tidy_targets = $(patsubst %.c,tidy/%.c,$(filter %.c,$(libkrsi_a_SOURCES) $(krsi_SOURCES) $(krsid_SOURCES) \
	$(krsi_acctd_SOURCES) $(krsi_prolog_SOURCES) $(krsi_epilog_SOURCES) $(krsi_send_SOURCES) $(krsi_try_SOURCES) \
	$(spank_krsi_so_SOURCES) $(write_schema_SOURCES)))
tidy: $(tidy_targets)
tidy/%.c: %.c $(BUILT_SOURCES)
	@clang-tidy --quiet $< -- -std=gnu11 -I. $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) -fno-caret-diagnostics
.PHONY: tidy

include tests/Makefile.am
include bench/Makefile.am
