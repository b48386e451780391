# SPDX-License-Identifier: GPL-2.0-or-later
# Programs that the bats suites run. `make test-programs` builds them.
test_programs = tests/programs/as-root tests/programs/kill-at tests/programs/fail-bpf tests/programs/flood \
	tests/programs/replace-policy tests/programs/hoard tests/programs/crowd
EXTRA_PROGRAMS = $(test_programs) write-schema
CLEANFILES += $(EXTRA_PROGRAMS)
tests_programs_as_root_SOURCES = tests/programs/as_root.c
tests_programs_kill_at_SOURCES = tests/programs/kill_at.c
tests_programs_fail_bpf_SOURCES = tests/programs/fail_bpf.c
tests_programs_replace_policy_SOURCES = tests/programs/replace_policy.c

test-programs: $(test_programs)
.PHONY: test-programs

if HAVE_CMOCKA
check_PROGRAMS = tests/unit/parsers tests/unit/decisions tests/unit/totals
TESTS = $(check_PROGRAMS)
tests_unit_parsers_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_decisions_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_totals_LDADD = $(LDADD) $(CMOCKA_LIBS)
endif

if FUZZING
noinst_PROGRAMS = tests/fuzz/profile tests/fuzz/plugstack tests/fuzz/message tests/fuzz/choice
tests_fuzz_choice_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_profile_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_plugstack_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_message_LDFLAGS = -fsanitize=fuzzer
endif
