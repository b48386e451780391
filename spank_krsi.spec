# SPDX-License-Identifier: GPL-2.0-or-later
# Build with: rpmbuild -tb spank_krsi-VERSION.tar.gz

# Slurm refuses a plugin that was built for another release, so require this one: 24.11 and not 25.05.
%global slurm_number %(sed -n 's/^#define SLURM_VERSION_NUMBER *//p' /usr/include/slurm/slurm_version.h 2>/dev/null)
%global slurm_release %(n=%{slurm_number}; printf '%%02d.%%02d' $((${n:-0} >> 16)) $((${n:-0} >> 8 & 255)))
%global units %{_prefix}/lib/systemd/system
%global _lto_cflags %{nil}

Name:           spank_krsi
Version:        0.2.0
Release:        1%{?dist}
Summary:        Security policies for Slurm jobs: plugin and command, for login nodes
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc make clang llvm bpftool pkgconf-pkg-config (slurm-devel or slurm-devel-ohpc) libbpf-devel >= 1.0
BuildRequires:  jansson-devel munge-devel openssl-devel sqlite-devel
Requires:       ((slurm >= %{slurm_release} with slurm < %{slurm_release}.999) or (slurm-ohpc >= %{slurm_release} with slurm-ohpc < %{slurm_release}.999))

%description
Puts a BPF LSM policy on each Slurm job. This package has the SPANK plugin,
the krsi command and the shipped profiles. It changes no job until a line in
plugstack.conf loads the plugin.

%package node
Summary:        Security policies for Slurm jobs: compute nodes
Requires:       %{name} = %{version}-%{release}

%description node
Adds the epilog, the sender of accounting records and the optional node logger.

%package acctd
Summary:        Security policies for Slurm jobs: accounting service
Requires:       munge (slurm or slurm-ohpc)

%description acctd
Gathers the nodes' records, and writes each job's totals to sacct. Install it
beside slurmdbd.

%prep
%setup -q

%build
%configure --with-slurm-plugindir=%{_libdir}/slurm --docdir=%{_datadir}/doc/%{name}
%make_build

%install
%make_install

%preun
[ $1 != 0 ] || %{_datadir}/krsi/before-removal

%post node
systemd-tmpfiles --create krsi.conf || :
systemctl daemon-reload && systemctl try-restart krsid.service || :

%preun node
if [ $1 = 0 ]; then
	%{_datadir}/krsi/before-removal || exit
	systemctl disable --now krsid.service krsi-vouch.service || :
fi

%post acctd
systemctl daemon-reload && systemctl try-restart krsi-acctd.service || :

%preun acctd
[ $1 != 0 ] || systemctl disable --now krsi-acctd.service || :

%files
%license LICENSE
%doc %{_datadir}/doc/%{name}
%{_bindir}/krsi
%{_libdir}/slurm/spank_krsi.so
%dir %{_libexecdir}/krsi
%{_libexecdir}/krsi/krsi-prolog
%{_datadir}/krsi
%{_datadir}/bash-completion/completions/krsi
%{_mandir}/man1/krsi.1*
%{_mandir}/man5/krsi-profile.5*
%{_mandir}/man8/spank_krsi.8*

%files node
%{_sbindir}/krsid
%{_libexecdir}/krsi/krsi-epilog
%{_libexecdir}/krsi/krsi-send
%{_libexecdir}/krsi/krsi-try
%{units}/krsid.service
%{units}/krsi-vouch.service
%{_prefix}/lib/tmpfiles.d/krsi.conf
%config(noreplace) %{_sysconfdir}/logrotate.d/krsi
%{_mandir}/man8/krsid.8*

%files acctd
%license LICENSE
%{_sbindir}/krsi-acctd
%{units}/krsi-acctd.service
%{_mandir}/man8/krsi-acctd.8*
