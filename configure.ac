# SPDX-License-Identifier: GPL-2.0-or-later
AC_INIT([spank_krsi], [0.2.0], [], [spank_krsi])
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
AC_PATH_PROG([BPFTOOL], [bpftool], [], [$PATH:/usr/sbin])
AS_IF([test -z "$BPF_CLANG"], [KRSI_MISSING([clang], [clang], [clang])])
AS_IF([test -z "$LLVM_STRIP"], [KRSI_MISSING([llvm-strip], [llvm], [llvm])])
AS_IF([test -z "$BPFTOOL"], [KRSI_MISSING([bpftool], [bpftool], [bpftool])])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([install pkg-config (Debian and RHEL: pkgconf), and run autoreconf again])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [KRSI_MISSING([pkg-config], [pkgconf], [pkgconf-pkg-config])])

KRSI_SLURM
KRSI_LIBRARY([LIBBPF], [libbpf >= 1.0], [libbpf-dev], [libbpf-devel])
KRSI_LIBRARY([JANSSON], [jansson], [libjansson-dev], [jansson-devel])
KRSI_LIBRARY([CRYPTO], [libcrypto >= 1.1.1], [libssl-dev], [openssl-devel])
KRSI_LIBRARY([MUNGE], [munge], [libmunge-dev], [munge-devel])
KRSI_LIBRARY([SQLITE], [sqlite3 >= 3.24], [libsqlite3-dev], [sqlite-devel])
KRSI_REPORT_MISSING
KRSI_SLURM_PLUGINDIR

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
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
