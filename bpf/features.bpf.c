/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's own attack surface: kernel. */
#include "verdict.h"

#define PERF_SECURITY_OPEN 0
#define CLONE_NEWUSER 0x10000000
#define CAP_SYS_ADMIN 21
#define SYS_OPEN_TREE 428
#define SYS_FSPICK 433
#define SYS_MOUNT_SETATTR 442
#define SYS_OPEN_TREE_ATTR 467

#define FEATURE(name) KRSI_NEEDS_FEATURE(KRSI_FEATURE_##name)
#define MODULE_NAME_LENGTH 64

/* This has a frame of its own, to leave the stack to the check. */
__noinline long size_of_module_name(__u64 name)
{
	char copy[MODULE_NAME_LENGTH];

	return bpf_probe_read_kernel_str(copy, sizeof(copy), (void *)name);
}

/* `module` is the address of a name for the record, or 0. */
static __always_inline int on_feature(__u32 feature, __u64 module)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = watching(slot, KRSI_OP_KERNEL, KRSI_BIT(feature));
	struct check check;
	long size;

	if (!binding)
		return 0;
	begin_check(&check, binding, slot, KRSI_OP_KERNEL, KRSI_BIT(feature));
	if (module && (size = size_of_module_name(module)) > 1)
		set_text(&check, module, size - 1);
	return refuse_with(judge_nameless(&check, binding));
}

HOOK(krsi_bpf, bpf, (BPF_SHAPES, FEATURE(BPF)))
{
	return on_feature(KRSI_FEATURE_BPF, 0);
}

static __always_inline int on_perf(int type)
{
	return type == PERF_SECURITY_OPEN ? on_feature(KRSI_FEATURE_PERF, 0) : 0;
}

PERF_EVENT_OPEN_HOOKS(FEATURE(PERF), on_perf)

/* No hook reports a new ring, but each gets an anonymous inode of this name. */
HOOK(krsi_io_uring, inode_init_security_anon, ("int(inode*, qstr*, inode*)", FEATURE(IO_URING)), struct inode *inode,
     const struct qstr *name)
{
	char text[sizeof("[io_uring]")] = {};

	bpf_probe_read_kernel_str(text, sizeof(text), name->name);
	return IS_TEXT(text, "[io_uring]") ? on_feature(KRSI_FEATURE_IO_URING, 0) : 0;
}

HOOK(krsi_userns, userns_create, ("int(cred*)", FEATURE(USERNS), .only_with = "userns_create"))
{
	return on_feature(KRSI_FEATURE_USERNS, 0);
}

/* Without that hook, as on RHEL 9, these two see both ways to make a user namespace. */
HOOK(krsi_clone, task_alloc, ("int(task_struct*, int)", FEATURE(USERNS), .only_without = "userns_create"),
     struct task_struct *child, __u64 flags)
{
	return flags & CLONE_NEWUSER ? on_feature(KRSI_FEATURE_USERNS, 0) : 0;
}

/* Whatever the rule's errno, the caller gets ENOMEM. */
HOOK(krsi_unshare, cred_prepare,
     ("int(cred*, cred*, int)", FEATURE(USERNS), .only_without = "userns_create", .reads_registers = true))
{
	return current_slot() && (unshare_flags() & CLONE_NEWUSER) ? on_feature(KRSI_FEATURE_USERNS, 0) : 0;
}

HOOK(krsi_mount, sb_mount, ("int(int*, path*, int*, int, void*)", FEATURE(MOUNT)))
{
	return on_feature(KRSI_FEATURE_MOUNT, 0);
}

HOOK(krsi_move_mount, move_mount, ("int(path*, path*)", FEATURE(MOUNT)))
{
	return on_feature(KRSI_FEATURE_MOUNT, 0);
}

/* fsmount() gives a usable file system without attaching it anywhere. */
HOOK(krsi_fsmount, sb_kern_mount, ("int(super_block*)", FEATURE(MOUNT)))
{
	return on_feature(KRSI_FEATURE_MOUNT, 0);
}

/* Copying a mount, or changing its flags, passes no hook but the test of the right to mount. */
HOOK(krsi_may_mount, capable, ("int(cred*, user_namespace*, int, int)", FEATURE(MOUNT)), struct cred *cred,
     struct user_namespace *namespace, int capability)
{
	int call;

	if (capability != CAP_SYS_ADMIN || !current_slot())
		return 0;
	call = current_syscall();
	return call == SYS_OPEN_TREE || call == SYS_OPEN_TREE_ATTR || call == SYS_MOUNT_SETATTR || call == SYS_FSPICK
		       ? on_feature(KRSI_FEATURE_MOUNT, 0)
		       : 0;
}

HOOK(krsi_module, kernel_module_request, ("int(int*)", FEATURE(MODULE)), const char *name)
{
	return on_feature(KRSI_FEATURE_MODULE, address_of(name));
}
