/* The kernel's own attack surface: kernel. */
#include "judge.h"

#define PERF_SECURITY_OPEN 0

/* `name` is a string for the record, or NULL. */
static __always_inline int on_feature(__u32 feature, const char *name)
{
	__u32 slot = current_slot();
	struct krsi_policy *policy = watching(slot, KRSI_OP_KERNEL, KRSI_BIT(feature));
	long size;

	if (!policy)
		return 0;
	CHECK(check);
	/* The walk is not in use yet, and serves to measure the name. */
	size = name ? bpf_probe_read_kernel_str(&check.walk, sizeof(check.walk), name) : 0;
	begin_check(&check, slot, KRSI_OP_KERNEL, KRSI_BIT(feature));
	if (size > 1) {
		check.target = TARGET_TEXT;
		check.object = address_of(name);
		check.mount = size - 1;
	}
	return refuse_with(judge_placeless(&check, policy));
}

SEC("lsm/bpf")
int BPF_PROG(krsi_bpf)
{
	return on_feature(KRSI_FEATURE_BPF, 0);
}

SEC("lsm/perf_event_open")
int BPF_PROG(krsi_perf, void *attributes, int type)
{
	return type == PERF_SECURITY_OPEN ? on_feature(KRSI_FEATURE_PERF, 0) : 0;
}

/* No hook reports a new ring, but each gets an anonymous inode of this name. */
SEC("lsm/inode_init_security_anon")
int BPF_PROG(krsi_io_uring, struct inode *inode, const struct qstr *name)
{
	char text[sizeof("[io_uring]")] = {};

	bpf_probe_read_kernel_str(text, sizeof(text), name->name);
	return IS_TEXT(text, "[io_uring]") ? on_feature(KRSI_FEATURE_IO_URING, 0) : 0;
}

SEC("lsm/userns_create")
int BPF_PROG(krsi_userns)
{
	return on_feature(KRSI_FEATURE_USERNS, 0);
}

SEC("lsm/sb_mount")
int BPF_PROG(krsi_mount)
{
	return on_feature(KRSI_FEATURE_MOUNT, 0);
}

SEC("lsm/move_mount")
int BPF_PROG(krsi_move_mount)
{
	return on_feature(KRSI_FEATURE_MOUNT, 0);
}

/* fsmount() gives a usable file system without attaching it anywhere. */
SEC("lsm/sb_kern_mount")
int BPF_PROG(krsi_fsmount)
{
	return on_feature(KRSI_FEATURE_MOUNT, 0);
}

SEC("lsm/kernel_module_request")
int BPF_PROG(krsi_module, const char *name)
{
	return on_feature(KRSI_FEATURE_MODULE, name);
}
