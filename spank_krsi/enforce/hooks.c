#include "enforce/hooks.h"

#include "tables.h"
#include "util/text.h"

#define OP KRSI_OP_BIT
#define FEATURE(name) KRSI_NEEDS_FEATURE(KRSI_FEATURE_##name)
#define CHANGES (OP(WRITE) | OP(SET_MODE))
#define SIGNALS (OP(SIGNAL) | OP(SIGNALLED) | KRSI_NEEDS_PROTECTION)
#define TRACING (OP(TRACE) | OP(TRACED))

const struct hook hooks[] = {
	{"krsi_task_free", 0, EVERY_KERNEL},
	{"krsi_fork", 0, EVERY_KERNEL},
	{"krsi_setuid", 0, EVERY_KERNEL},
	{"krsi_arrival", 0, EVERY_KERNEL},

	{"krsi_open", CHANGES | OP(READ), EVERY_KERNEL},
	{"krsi_create", CHANGES, EVERY_KERNEL},
	{"krsi_mkdir", CHANGES, EVERY_KERNEL},
	{"krsi_mknod", CHANGES, EVERY_KERNEL},
	{"krsi_setattr", CHANGES, IF_SETATTR_HAS_IDMAP},
	{"krsi_old_attr", CHANGES, UNLESS_SETATTR_HAS_IDMAP},
	{"krsi_setxattr", CHANGES, EVERY_KERNEL},
	{"krsi_set_acl", CHANGES, IF_HOOK_EXISTS},
	{"krsi_link", CHANGES | KRSI_NEEDS_FIXED_NAMES, EVERY_KERNEL},
	{"krsi_rename", OP(WRITE) | KRSI_NEEDS_FIXED_NAMES, EVERY_KERNEL},
	{"krsi_symlink", OP(WRITE), EVERY_KERNEL},
	{"krsi_unlink", OP(WRITE), EVERY_KERNEL},
	{"krsi_rmdir", OP(WRITE), EVERY_KERNEL},
	{"krsi_rm_xattr", OP(WRITE), EVERY_KERNEL},
	{"krsi_rm_acl", OP(WRITE), IF_HOOK_EXISTS},

	{"krsi_privileged", OP(EXEC_PRIVILEGED), EVERY_KERNEL},
	{"krsi_exec", OP(EXEC), EVERY_KERNEL},
	{"krsi_mmap", OP(EXEC), EVERY_KERNEL},
	{"krsi_mprotect", OP(EXEC), EVERY_KERNEL},
	{"krsi_hash_void", KRSI_NEEDS_DIGESTS, ONCE_ATTACHED_STAYS},
	{"krsi_hash_exec", KRSI_NEEDS_DIGESTS, EVERY_KERNEL},
	{"krsi_hash_map", KRSI_NEEDS_DIGESTS, EVERY_KERNEL},

	{"krsi_connect", OP(CONNECT), EVERY_KERNEL},
	{"krsi_send", OP(CONNECT), EVERY_KERNEL},
	{"krsi_splice", OP(CONNECT), IF_SENDPAGE_EXISTS},
	{"krsi_route", OP(CONNECT), EVERY_KERNEL},
	{"krsi_socket", OP(CONNECT) | OP(SOCKET), EVERY_KERNEL},
	{"krsi_listen", OP(LISTEN), EVERY_KERNEL},
	{"krsi_bind", OP(LISTEN), EVERY_KERNEL},
	{"krsi_unix", OP(UNIX_CONNECT), EVERY_KERNEL},
	{"krsi_unix_send", OP(UNIX_CONNECT), EVERY_KERNEL},
	{"krsi_unix_bind", OP(UNIX_CONNECT), EVERY_KERNEL},

	{"krsi_signal", SIGNALS, EVERY_KERNEL},
	{"krsi_set_owner", SIGNALS, EVERY_KERNEL},
	{"krsi_sigio", SIGNALS, EVERY_KERNEL},
	{"krsi_trace", TRACING, EVERY_KERNEL},
	{"krsi_trace_me", TRACING, EVERY_KERNEL},

	{"krsi_ipc", OP(IPC), EVERY_KERNEL},
	{"krsi_shm_free", OP(IPC), EVERY_KERNEL},
	{"krsi_shm_make", OP(IPC), EVERY_KERNEL},
	{"krsi_shm_ctl", OP(IPC), EVERY_KERNEL},
	{"krsi_sem_free", OP(IPC), EVERY_KERNEL},
	{"krsi_sem_make", OP(IPC), EVERY_KERNEL},
	{"krsi_sem_ctl", OP(IPC), EVERY_KERNEL},
	{"krsi_msg_free", OP(IPC), EVERY_KERNEL},
	{"krsi_msg_make", OP(IPC), EVERY_KERNEL},
	{"krsi_msg_ctl", OP(IPC), EVERY_KERNEL},

	{"krsi_bpf", FEATURE(BPF), EVERY_KERNEL},
	{"krsi_perf", FEATURE(PERF), EVERY_KERNEL},
	{"krsi_io_uring", FEATURE(IO_URING), EVERY_KERNEL},
	{"krsi_userns", FEATURE(USERNS), EVERY_KERNEL},
	{"krsi_mount", FEATURE(MOUNT), EVERY_KERNEL},
	{"krsi_move_mount", FEATURE(MOUNT), EVERY_KERNEL},
	{"krsi_fsmount", FEATURE(MOUNT), EVERY_KERNEL},
	{"krsi_module", FEATURE(MODULE), EVERY_KERNEL},
};

const size_t hook_count = COUNT_OF(hooks);

bool hook_is_needed(const struct hook *hook, uint32_t needs)
{
	return !hook->needed_by || (hook->needed_by & needs);
}

static const struct btf_type *find_type(const struct btf *kernel, const char *name, __u32 kind)
{
	int id = btf__find_by_name_kind(kernel, name, kind);

	return id > 0 ? btf__type_by_id(kernel, (__u32)id) : NULL;
}

bool kernel_has_hook(const struct btf *kernel, const char *name)
{
	return find_type(kernel, format("bpf_lsm_%s", name), BTF_KIND_FUNC);
}

static bool setattr_has_idmap(const struct btf *kernel)
{
	const struct btf_type *function = find_type(kernel, "bpf_lsm_inode_setattr", BTF_KIND_FUNC);

	return function && btf_vlen(btf__type_by_id(kernel, function->type)) == 3;
}

static bool has_sendpage(const struct btf *kernel)
{
	const struct btf_type *type = find_type(kernel, "proto_ops", BTF_KIND_STRUCT);

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (same(btf__name_by_offset(kernel, btf_members(type)[i].name_off), "sendpage"))
			return true;
	return false;
}

bool hook_suits_kernel(const struct hook *hook, const char *name, const struct btf *kernel)
{
	switch (hook->condition) {
	case IF_HOOK_EXISTS:
		return kernel_has_hook(kernel, name);
	case IF_SETATTR_HAS_IDMAP:
		return setattr_has_idmap(kernel);
	case UNLESS_SETATTR_HAS_IDMAP:
		return !setattr_has_idmap(kernel);
	case IF_SENDPAGE_EXISTS:
		return has_sendpage(kernel);
	default:
		return true;
	}
}
