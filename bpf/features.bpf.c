/* The kernel's own attack surface: kernel. */
#include "judge.h"

#define PERF_SECURITY_OPEN 0
#define CLONE_NEWUSER 0x10000000
#define CAP_SYS_ADMIN 21
#define SYS_OPEN_TREE 428
#define SYS_FSPICK 433
#define SYS_MOUNT_SETATTR 442
#define SYS_OPEN_TREE_ATTR 467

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

static __always_inline int on_perf(int type)
{
	return type == PERF_SECURITY_OPEN ? on_feature(KRSI_FEATURE_PERF, 0) : 0;
}

PERF_EVENT_OPEN_PROGRAMS(on_perf)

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

/* Without that hook, as on RHEL 9, these two see both ways to make a user namespace. */
SEC("lsm/task_alloc")
int BPF_PROG(krsi_clone, struct task_struct *child, __u64 flags)
{
	return flags & CLONE_NEWUSER ? on_feature(KRSI_FEATURE_USERNS, 0) : 0;
}

/* Whatever the rule's errno, the caller gets ENOMEM. */
SEC("lsm/cred_prepare")
int BPF_PROG(krsi_unshare)
{
	return current_slot() && (unshare_flags() & CLONE_NEWUSER) ? on_feature(KRSI_FEATURE_USERNS, 0) : 0;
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

/* Copying a mount, or changing its flags, passes no hook but the test of the right to mount. */
SEC("lsm/capable")
int BPF_PROG(krsi_may_mount, struct cred *cred, struct user_namespace *namespace, int capability)
{
	int call;

	if (capability != CAP_SYS_ADMIN || !current_slot())
		return 0;
	call = current_syscall();
	return call == SYS_OPEN_TREE || call == SYS_OPEN_TREE_ATTR || call == SYS_MOUNT_SETATTR || call == SYS_FSPICK
		       ? on_feature(KRSI_FEATURE_MOUNT, 0)
		       : 0;
}

SEC("lsm/kernel_module_request")
int BPF_PROG(krsi_module, const char *name)
{
	return on_feature(KRSI_FEATURE_MODULE, name);
}
