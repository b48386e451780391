# Programs that the bats suites run. `make test-programs` builds them.
test_programs = tests/programs/try
EXTRA_PROGRAMS = $(test_programs)
CLEANFILES += $(EXTRA_PROGRAMS)
tests_programs_try_SOURCES = tests/programs/try.c tests/programs/try.h tests/programs/try_files.c \
	tests/programs/try_network.c tests/programs/try_process.c
tests_programs_try_LDADD =

test-programs: $(test_programs)
.PHONY: test-programs
