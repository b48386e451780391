/* The BPF object. Each hook family is a file; enforce/hooks.c says which programs a policy needs. */
#include "changes.bpf.c"
#include "digests.bpf.c"
#include "exec.bpf.c"
#include "features.bpf.c"
#include "identity.bpf.c"
#include "ioctl.bpf.c"
#include "ipc.bpf.c"
#include "listen.bpf.c"
#include "network.bpf.c"
#include "open.bpf.c"
#include "signals.bpf.c"
#include "trace.bpf.c"
#include "unix.bpf.c"

char licence[] SEC("license") = "GPL";
