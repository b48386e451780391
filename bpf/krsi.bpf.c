/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BPF object. Each family of hooks is a file, and they are attached in this order. */
#include "identity.bpf.c"

#include "adjust.bpf.c"
#include "adoption.bpf.c"
#include "changes.bpf.c"
#include "exec.bpf.c"
#include "features.bpf.c"
#include "ioctl.bpf.c"
#include "ipc.bpf.c"
#include "keyring.bpf.c"
#include "listen.bpf.c"
#include "network.bpf.c"
#include "open.bpf.c"
#include "packets.bpf.c"
#include "quarantine.bpf.c"
#include "read.bpf.c"
#include "signals.bpf.c"
#include "sockets.bpf.c"
#include "trace.bpf.c"
#include "unix.bpf.c"
#include "vouch.bpf.c"

#include "digests.bpf.c"

char licence[] SEC("license") = "GPL";
