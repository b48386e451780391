# Programs that the bats suites run. `make test-programs` builds them.
test_programs = tests/programs/try tests/programs/kill-at tests/programs/fail-bpf
EXTRA_PROGRAMS = $(test_programs)
CLEANFILES += $(EXTRA_PROGRAMS)
tests_programs_try_SOURCES = tests/programs/try.c tests/programs/try.h tests/programs/try_files.c \
	tests/programs/try_network.c tests/programs/try_process.c
tests_programs_try_LDADD =
tests_programs_kill_at_SOURCES = tests/programs/kill_at.c
tests_programs_fail_bpf_SOURCES = tests/programs/fail_bpf.c

test-programs: $(test_programs)
.PHONY: test-programs
