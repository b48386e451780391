# SPDX-License-Identifier: GPL-2.0-or-later
# KRSI_MISSING(what, Debian package, RHEL package): notes it, so that one run names them all.
AC_DEFUN([KRSI_MISSING], [krsi_missing="$krsi_missing
  $1 (Debian: $2; RHEL: $3)"])

AC_DEFUN([KRSI_REPORT_MISSING],
	[AS_IF([test -n "$krsi_missing"], [AC_MSG_ERROR([install these, and run configure again:$krsi_missing])])])

# KRSI_LIBRARY(VARIABLE, pkg-config's module, Debian package, RHEL package)
AC_DEFUN([KRSI_LIBRARY], [PKG_CHECK_MODULES([$1], [$2], [], [KRSI_MISSING([$2], [$3], [$4])])])

AC_DEFUN([KRSI_SLURM], [
	AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed @<:@/usr@:>@])],
		[CPPFLAGS="$CPPFLAGS -I$with_slurm/include"], [with_slurm=/usr])
	AC_ARG_WITH([slurm-conf], [AS_HELP_STRING([--with-slurm-conf=FILE], [slurm.conf @<:@/etc/slurm/slurm.conf@:>@])],
		[], [with_slurm_conf=/etc/slurm/slurm.conf])
	AC_ARG_WITH([slurm-plugindir],
		[AS_HELP_STRING([--with-slurm-plugindir=DIR], [where to install the plugin @<:@Slurm's own@:>@])])
	AC_CHECK_HEADER([slurm/spank.h], [], [KRSI_MISSING([Slurm's headers], [libslurm-dev], [slurm-devel])])
	AC_SUBST([SLURM_BINDIR], [$with_slurm/bin])
	AC_SUBST([SLURM_CONF_PATH], [$with_slurm_conf])
])

# Where Slurm looks for plugins: PluginDir, or else the folder that is compiled into its library. The folder
# need not exist, since Slurm's headers can be installed without its plugins.
AC_DEFUN([KRSI_SLURM_PLUGINDIR], [
	krsi_default=
	for krsi_dir in "lib/$($CC -print-multiarch 2>/dev/null)" lib64 lib; do
		AS_IF([test -z "$krsi_default" && test -f "$with_slurm/$krsi_dir/libslurm.so"], [
			krsi_default=$(LC_ALL=C tr '\0' '\n' <"$with_slurm/$krsi_dir/libslurm.so" |
				LC_ALL=C grep -axE '(/@<:@-+._A-Za-z0-9@:>@+)*/lib(64)?(/@<:@-_a-z0-9@:>@+-linux-@<:@a-z@:>@+)?/slurm(-wlm)?' |
				grep -v '^/var/' | sed -n 1p)
		])
	done
	krsi_searched=$(sed -n 's/^@<:@ 	@:>@*plugindir@<:@ 	@:>@*=@<:@ 	"@:>@*\(@<:@^ 	:#"\r@:>@*\).*/\1/Ip' "$with_slurm_conf" 2>/dev/null | tail -n 1)
	krsi_searched=${krsi_searched:-$krsi_default}

	AS_IF([test -z "$with_slurm_plugindir"], [
		AS_CASE([$prefix], [NONE|/usr|/usr/local|"$with_slurm"], [with_slurm_plugindir=$krsi_searched],
			[with_slurm_plugindir='${libdir}/slurm'
			AC_MSG_NOTICE([Slurm won't look under $prefix, so give the plugin's whole path in plugstack.conf])])
	])
	AS_CASE([$with_slurm_plugindir], [/*|'${libdir}'*], [],
		[AC_MSG_ERROR([can't tell where Slurm looks for plugins; give --with-slurm-plugindir=DIR, with the PluginDir that scontrol show config prints])])
	AC_MSG_NOTICE([the plugin will be installed in $with_slurm_plugindir])
	AC_SUBST([slurmexecdir], [$with_slurm_plugindir])
	AC_SUBST([SLURM_DEFAULT_PLUGINDIR], [${krsi_default:-$with_slurm_plugindir}])
])
