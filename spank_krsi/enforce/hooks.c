#include "enforce/hooks.h"

#include "tables.h"
#include "util/text.h"

#define OP KRSI_OP_BIT
#define FEATURE(name) KRSI_NEEDS_FEATURE(KRSI_FEATURE_##name)
#define CHANGES (OP(WRITE) | OP(SET_MODE))
#define SIGNALS (OP(SIGNAL) | OP(SIGNALLED) | KRSI_NEEDS_PROTECTION)
#define TRACING (OP(TRACE) | OP(TRACED))

const struct hook hooks[] = {
	{"krsi_task_free", "task_free", .needed_by = 0},
	{"krsi_fork", "task_alloc", .needed_by = 0},
	{"krsi_setuid", "task_fix_setuid", .needed_by = 0},
	{"krsi_arrival", "cgroup_attach_task", .needed_by = 0},

	{"krsi_open", "file_open", .needed_by = CHANGES | OP(READ)},
	{"krsi_create", "inode_create", .needed_by = CHANGES},
	{"krsi_mkdir", "inode_mkdir", .needed_by = CHANGES},
	{"krsi_mknod", "inode_mknod", .needed_by = CHANGES},
	{"krsi_setattr", "inode_setattr", .needed_by = CHANGES, .arguments = 3},
	{"krsi_old_attr", "inode_setattr", .needed_by = CHANGES, .arguments = 2},
	{"krsi_setxattr", "inode_setxattr", .needed_by = CHANGES},
	{"krsi_set_acl", "inode_set_acl", .needed_by = CHANGES, .only_with = "inode_set_acl"},
	{"krsi_link", "inode_link", .needed_by = CHANGES | KRSI_NEEDS_FIXED_NAMES},
	{"krsi_rename", "inode_rename", .needed_by = OP(WRITE) | KRSI_NEEDS_FIXED_NAMES},
	{"krsi_symlink", "inode_symlink", .needed_by = OP(WRITE)},
	{"krsi_unlink", "inode_unlink", .needed_by = OP(WRITE)},
	{"krsi_rmdir", "inode_rmdir", .needed_by = OP(WRITE)},
	{"krsi_rm_xattr", "inode_removexattr", .needed_by = OP(WRITE)},
	{"krsi_rm_acl", "inode_remove_acl", .needed_by = OP(WRITE), .only_with = "inode_remove_acl"},
	{"krsi_set_flags", "inode_file_setattr", .needed_by = OP(WRITE), .only_with = "inode_file_setattr"},
	{"krsi_ioctl", "file_ioctl", .needed_by = CHANGES | OP(READ)},
	{"krsi_ioctl_32", "file_ioctl_compat", .needed_by = CHANGES | OP(READ), .only_with = "file_ioctl_compat"},

	{"krsi_privileged", "bprm_creds_from_file", .needed_by = OP(EXEC_PRIVILEGED)},
	{"krsi_exec", "bprm_check_security", .needed_by = OP(EXEC)},
	{"krsi_exec_check", "bprm_creds_for_exec", .needed_by = OP(EXEC), .only_with = "linux_binprm.is_check"},
	{"krsi_mmap", "mmap_file", .needed_by = OP(EXEC)},
	{"krsi_mprotect", "file_mprotect", .needed_by = OP(EXEC)},
	{"krsi_hash_void", "file_open", .needed_by = KRSI_NEEDS_DIGESTS, .voids_digests = true},
	{"krsi_hash_exec", "bprm_check_security", .needed_by = KRSI_NEEDS_DIGESTS, .runs_first = true},
	{"krsi_hash_check", "bprm_creds_for_exec", .needed_by = KRSI_NEEDS_DIGESTS, .runs_first = true,
	 .only_with = "linux_binprm.is_check"},
	{"krsi_hash_map", "mmap_file", .needed_by = KRSI_NEEDS_DIGESTS, .runs_first = true},

	{"krsi_connect", "socket_connect", .needed_by = OP(CONNECT)},
	{"krsi_send", "socket_sendmsg", .needed_by = OP(CONNECT)},
	{"krsi_splice", "file_permission", .needed_by = OP(CONNECT), .only_with = "proto_ops.sendpage"},
	{"krsi_route", "socket_setsockopt", .needed_by = OP(CONNECT)},
	{"krsi_socket", "socket_create", .needed_by = OP(CONNECT) | OP(SOCKET)},
	{"krsi_listen", "socket_listen", .needed_by = OP(LISTEN)},
	{"krsi_bind", "socket_bind", .needed_by = OP(LISTEN)},
	{"krsi_unix", "unix_stream_connect", .needed_by = OP(UNIX_CONNECT)},
	{"krsi_unix_send", "unix_may_send", .needed_by = OP(UNIX_CONNECT)},
	{"krsi_unix_bind", "socket_bind", .needed_by = OP(UNIX_CONNECT)},

	{"krsi_signal", "task_kill", .needed_by = SIGNALS},
	{"krsi_set_owner", "file_set_fowner", .needed_by = SIGNALS},
	{"krsi_sigio", "file_send_sigiotask", .needed_by = SIGNALS},
	{"krsi_trace", "ptrace_access_check", .needed_by = TRACING},
	{"krsi_trace_me", "ptrace_traceme", .needed_by = TRACING},

	{"krsi_ipc", "ipc_permission", .needed_by = OP(IPC)},
	{"krsi_shm_free", "shm_free_security", .needed_by = OP(IPC)},
	{"krsi_shm_make", "shm_alloc_security", .needed_by = OP(IPC)},
	{"krsi_shm_ctl", "shm_shmctl", .needed_by = OP(IPC)},
	{"krsi_sem_free", "sem_free_security", .needed_by = OP(IPC)},
	{"krsi_sem_make", "sem_alloc_security", .needed_by = OP(IPC)},
	{"krsi_sem_ctl", "sem_semctl", .needed_by = OP(IPC)},
	{"krsi_msg_free", "msg_queue_free_security", .needed_by = OP(IPC)},
	{"krsi_msg_make", "msg_queue_alloc_security", .needed_by = OP(IPC)},
	{"krsi_msg_ctl", "msg_queue_msgctl", .needed_by = OP(IPC)},

	{"krsi_bpf", "bpf", .needed_by = FEATURE(BPF)},
	{"krsi_perf", "perf_event_open", .needed_by = FEATURE(PERF), .arguments = 1},
	{"krsi_old_perf", "perf_event_open", .needed_by = FEATURE(PERF), .arguments = 2},
	{"krsi_io_uring", "inode_init_security_anon", .needed_by = FEATURE(IO_URING)},
	{"krsi_userns", "userns_create", .needed_by = FEATURE(USERNS), .only_with = "userns_create"},
	{"krsi_clone", "task_alloc", .needed_by = FEATURE(USERNS), .only_without = "userns_create"},
	{"krsi_unshare", "cred_prepare", .needed_by = FEATURE(USERNS), .only_without = "userns_create"},
	{"krsi_mount", "sb_mount", .needed_by = FEATURE(MOUNT)},
	{"krsi_move_mount", "move_mount", .needed_by = FEATURE(MOUNT)},
	{"krsi_fsmount", "sb_kern_mount", .needed_by = FEATURE(MOUNT)},
	{"krsi_may_mount", "capable", .needed_by = FEATURE(MOUNT)},
	{"krsi_module", "kernel_module_request", .needed_by = FEATURE(MODULE)},
};

const size_t hook_count = COUNT_OF(hooks);

bool hook_is_needed(const struct hook *hook, uint32_t needs)
{
	return !hook->needed_by || (hook->needed_by & needs);
}

enum hook_use hook_use(const struct hook *hook, const struct btf *kernel)
{
	if ((hook->only_with && !kernel_has(kernel, hook->only_with)) ||
	    (hook->only_without && kernel_has(kernel, hook->only_without)))
		return HOOK_UNUSED;
	if (!check_hook_shape(kernel, hook->name))
		return HOOK_UNUSABLE;
	/* See unshare_flags(). */
	if (same(hook->program, "krsi_unshare") && !kernel_has(kernel, "pt_regs.orig_ax") &&
	    !kernel_has(kernel, "pt_regs.syscallno")) {
		set_error("this kernel has no %s hook", hook->only_without);
		return HOOK_UNUSABLE;
	}
	return !hook->arguments || hook->arguments == hook_argument_count(kernel, hook->name) ? HOOK_USED : HOOK_UNUSED;
}
