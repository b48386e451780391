AC_INIT([spank_krsi], [0.1.0], [], [spank_krsi])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability tar-ustar])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_RANLIB
AM_PROG_AR

AC_ARG_VAR([BPF_CLANG], [the clang that compiles the kernel programs])
AC_ARG_VAR([BPF_CFLAGS], [extra flags for the kernel programs])
AC_CHECK_PROGS([BPF_CLANG], [clang])
AC_CHECK_PROGS([LLVM_STRIP], [llvm-strip])
AS_IF([test -z "$BPF_CLANG"], [KRSI_MISSING([clang], [clang], [clang])])
AS_IF([test -z "$LLVM_STRIP"], [KRSI_MISSING([llvm-strip], [llvm], [llvm])])

KRSI_SLURM
KRSI_LIBRARY([BPF], [libbpf 1.0 or newer], [bpf], [bpf/libbpf.h], [bpf_program__autoattach], [libbpf-dev], [libbpf-devel])
KRSI_LIBRARY([JANSSON], [jansson], [jansson], [jansson.h], [json_loadb], [libjansson-dev], [jansson-devel])
KRSI_LIBRARY([CRYPTO], [libcrypto 1.1.1 or newer], [crypto], [openssl/evp.h], [EVP_PKEY_new_raw_public_key], [libssl-dev], [openssl-devel])
KRSI_LIBRARY([MUNGE], [munge], [munge], [munge.h], [munge_encode], [libmunge-dev], [munge-devel])
KRSI_LIBRARY([SQLITE], [SQLite 3.24 or newer], [sqlite3], [sqlite3.h], [sqlite3_str_new], [libsqlite3-dev], [sqlite-devel])
KRSI_REPORT_MISSING
KRSI_SLURM_PLUGINDIR

AC_CHECK_LIB([cmocka], [_cmocka_run_group_tests], [have_cmocka=yes],
	[AC_MSG_NOTICE([make check needs cmocka (Debian: libcmocka-dev; RHEL: libcmocka-devel)])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])
AC_ARG_ENABLE([fuzzing], [AS_HELP_STRING([--enable-fuzzing], [build the libFuzzer targets; needs CC=clang])])
AM_CONDITIONAL([FUZZING], [test "$enable_fuzzing" = yes])

# The BPF target has no asm/ headers of its own, and the host's will do.
AC_SUBST([MULTIARCH], [$($CC -print-multiarch 2>/dev/null)])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
