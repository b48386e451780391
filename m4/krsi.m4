# KRSI_MISSING(what, Debian package, RHEL package): notes it, so that one run names them all.
AC_DEFUN([KRSI_MISSING], [krsi_missing="$krsi_missing
  $1 (Debian: $2; RHEL: $3)"])

AC_DEFUN([KRSI_REPORT_MISSING],
	[AS_IF([test -n "$krsi_missing"], [AC_MSG_ERROR([install these, and run configure again:$krsi_missing])])])

# KRSI_LIBRARY(VARIABLE, description, library, header, function, Debian package, RHEL package)
AC_DEFUN([KRSI_LIBRARY], [
	AC_CHECK_HEADER([$4], [AC_CHECK_LIB([$3], [$5], [AC_SUBST([$1_LIBS], [-l$3])])])
	AS_IF([test -z "$$1_LIBS"], [KRSI_MISSING([$2], [$6], [$7])])
])

AC_DEFUN([KRSI_SLURM], [
	AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed @<:@/usr@:>@])],
		[CPPFLAGS="$CPPFLAGS -I$with_slurm/include"], [with_slurm=/usr])
	AC_ARG_WITH([slurm-conf], [AS_HELP_STRING([--with-slurm-conf=FILE], [slurm.conf @<:@/etc/slurm/slurm.conf@:>@])],
		[], [with_slurm_conf=/etc/slurm/slurm.conf])
	AC_ARG_WITH([slurm-plugindir],
		[AS_HELP_STRING([--with-slurm-plugindir=DIR], [where to install the plugin @<:@Slurm's own@:>@])])
	AC_CHECK_HEADER([slurm/spank.h], [], [KRSI_MISSING([Slurm's headers], [libslurm-dev], [slurm-devel])])

	# An installation under a prefix of its own stays there.
	AS_CASE(["$with_slurm_plugindir:$prefix"], [:NONE|:/usr|:/usr/local], [
		krsi_multiarch=$($CC -print-multiarch 2>/dev/null)
		for krsi_dir in "lib/$krsi_multiarch/slurm-wlm" "lib/$krsi_multiarch/slurm" lib64/slurm lib/slurm; do
			AS_IF([test -z "$with_slurm_plugindir" && test -d "$with_slurm/$krsi_dir"],
				[with_slurm_plugindir=$with_slurm/$krsi_dir])
		done
	])
	AS_IF([test -z "$with_slurm_plugindir"], [with_slurm_plugindir='${libdir}/slurm'])
	AC_MSG_NOTICE([the plugin will be installed in $with_slurm_plugindir])
	AC_SUBST([slurmexecdir], [$with_slurm_plugindir])
	AC_SUBST([SLURM_BINDIR], [$with_slurm/bin])
	AC_SUBST([SLURM_CONF_PATH], [$with_slurm_conf])
])
