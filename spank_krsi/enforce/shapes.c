/*
 * The verifier lets a program read a word past a hook's last argument, and any word as a number. So a program
 * can load on a hook that has changed, and be wrong. Before a shape is added here, read the hook's callers.
 */
#include "enforce/shapes.h"

#include "util/text.h"

#define TRACEPOINT "cgroup_attach_task"

/* Every kind of integer is "int", and qualifiers are left out. */
static const struct shape {
	const char *hook, *prototype;
} shapes[] = {
	{"bpf", "int(int, bpf_attr*, int)"},
	{"bpf", "int(int, bpf_attr*, int, int)"},
	{"bprm_check_security", "int(linux_binprm*)"},
	{"bprm_creds_for_exec", "int(linux_binprm*)"},
	{"bprm_creds_from_file", "int(linux_binprm*, file*)"},
	{"capable", "int(cred*, user_namespace*, int, int)"},
	{TRACEPOINT, "void(void*, cgroup*, int*, task_struct*, int)"},
	{"cred_prepare", "int(cred*, cred*, int)"},
	{"file_ioctl", "int(file*, int, int)"},
	{"file_ioctl_compat", "int(file*, int, int)"},
	{"file_mprotect", "int(vm_area_struct*, int, int)"},
	{"file_open", "int(file*)"},
	{"file_permission", "int(file*, int)"},
	{"file_send_sigiotask", "int(task_struct*, fown_struct*, int)"},
	{"file_set_fowner", "void(file*)"},
	{"inode_create", "int(inode*, dentry*, int)"},
	{"inode_file_setattr", "int(dentry*, file_kattr*)"},
	{"inode_init_security_anon", "int(inode*, qstr*, inode*)"},
	{"inode_link", "int(dentry*, inode*, dentry*)"},
	{"inode_mkdir", "int(inode*, dentry*, int)"},
	{"inode_mknod", "int(inode*, dentry*, int, int)"},
	{"inode_remove_acl", "int(user_namespace*, dentry*, int*)"},
	{"inode_remove_acl", "int(mnt_idmap*, dentry*, int*)"},
	{"inode_removexattr", "int(user_namespace*, dentry*, int*)"},
	{"inode_removexattr", "int(mnt_idmap*, dentry*, int*)"},
	{"inode_rename", "int(inode*, dentry*, inode*, dentry*)"},
	{"inode_rmdir", "int(inode*, dentry*)"},
	{"inode_set_acl", "int(user_namespace*, dentry*, int*, posix_acl*)"},
	{"inode_set_acl", "int(mnt_idmap*, dentry*, int*, posix_acl*)"},
	{"inode_setattr", "int(dentry*, iattr*)"},
	{"inode_setattr", "int(mnt_idmap*, dentry*, iattr*)"},
	{"inode_setxattr", "int(user_namespace*, dentry*, int*, void*, int, int)"},
	{"inode_setxattr", "int(mnt_idmap*, dentry*, int*, void*, int, int)"},
	{"inode_symlink", "int(inode*, dentry*, int*)"},
	{"inode_unlink", "int(inode*, dentry*)"},
	{"ipc_permission", "int(kern_ipc_perm*, int)"},
	{"kernel_module_request", "int(int*)"},
	{"mmap_file", "int(file*, int, int, int)"},
	{"move_mount", "int(path*, path*)"},
	{"msg_queue_alloc_security", "int(kern_ipc_perm*)"},
	{"msg_queue_free_security", "void(kern_ipc_perm*)"},
	{"msg_queue_msgctl", "int(kern_ipc_perm*, int)"},
	{"perf_event_open", "int(perf_event_attr*, int)"},
	{"perf_event_open", "int(int)"},
	{"ptrace_access_check", "int(task_struct*, int)"},
	{"ptrace_traceme", "int(task_struct*)"},
	{"sb_kern_mount", "int(super_block*)"},
	{"sb_mount", "int(int*, path*, int*, int, void*)"},
	{"sem_alloc_security", "int(kern_ipc_perm*)"},
	{"sem_free_security", "void(kern_ipc_perm*)"},
	{"sem_semctl", "int(kern_ipc_perm*, int)"},
	{"shm_alloc_security", "int(kern_ipc_perm*)"},
	{"shm_free_security", "void(kern_ipc_perm*)"},
	{"shm_shmctl", "int(kern_ipc_perm*, int)"},
	{"socket_bind", "int(socket*, sockaddr*, int)"},
	{"socket_connect", "int(socket*, sockaddr*, int)"},
	{"socket_create", "int(int, int, int, int)"},
	{"socket_listen", "int(socket*, int)"},
	{"socket_sendmsg", "int(socket*, msghdr*, int)"},
	{"socket_setsockopt", "int(socket*, int, int)"},
	{"task_alloc", "int(task_struct*, int)"},
	{"task_fix_setuid", "int(cred*, cred*, int)"},
	{"task_free", "void(task_struct*)"},
	{"task_kill", "int(task_struct*, kernel_siginfo*, int, cred*)"},
	{"unix_may_send", "int(socket*, socket*)"},
	{"unix_stream_connect", "int(sock*, sock*, sock*)"},
	{"userns_create", "int(cred*)"},
};

static const struct btf_type *find_type(const struct btf *kernel, const char *name, __u32 kind)
{
	int id = btf__find_by_name_kind(kernel, name, kind);

	return id > 0 ? btf__type_by_id(kernel, (__u32)id) : NULL;
}

/* A hook is a function, and a tracepoint is a name for a pointer to one. */
static const struct btf_type *find_prototype(const struct btf *kernel, const char *hook)
{
	const struct btf_type *type = same(hook, TRACEPOINT)
					      ? find_type(kernel, "btf_trace_" TRACEPOINT, BTF_KIND_TYPEDEF)
					      : find_type(kernel, format("bpf_lsm_%s", hook), BTF_KIND_FUNC);

	while (type && !btf_is_func_proto(type))
		type = btf__type_by_id(kernel, type->type);
	return type;
}

static const char *type_text(const struct btf *kernel, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(kernel, id);
	const char *stars = "";

	for (; btf_is_mod(type) || btf_is_typedef(type) || btf_is_ptr(type); type = btf__type_by_id(kernel, type->type))
		if (btf_is_ptr(type))
			stars = format("%s*", stars);
	if (btf_is_int(type) || btf_is_any_enum(type))
		return format("int%s", stars);
	return format("%s%s", btf_is_void(type) ? "void" : btf__name_by_offset(kernel, type->name_off), stars);
}

bool kernel_has(const struct btf *kernel, const char *name)
{
	strings parts = split(name, '.');
	const struct btf_type *type;

	if (parts.count == 1)
		return find_prototype(kernel, name);
	type = find_type(kernel, parts.items[0], BTF_KIND_STRUCT);
	for (int i = 0; type && i < btf_vlen(type); i++)
		if (same(btf__name_by_offset(kernel, btf_members(type)[i].name_off), parts.items[1]))
			return true;
	return false;
}

int hook_argument_count(const struct btf *kernel, const char *hook)
{
	const struct btf_type *prototype = find_prototype(kernel, hook);

	return prototype ? btf_vlen(prototype) : -1;
}

bool check_hook_shape(const struct btf *kernel, const char *hook)
{
	const struct btf_type *prototype = find_prototype(kernel, hook);
	strings arguments = {0};
	const char *found;

	if (!prototype)
		return fail("this kernel has no %s hook", hook);
	for (int i = 0; i < btf_vlen(prototype); i++)
		APPEND(arguments, type_text(kernel, btf_params(prototype)[i].type));
	found = format("%s(%s)", type_text(kernel, prototype->type), join(arguments, ", "));
	for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++)
		if (same(shape->hook, hook) && same(shape->prototype, found))
			return true;
	return fail("this kernel's %s hook has a shape that this release doesn't know, %s", hook, found);
}
