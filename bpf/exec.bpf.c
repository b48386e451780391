/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running code: exec and exec-privileged. */
#include "content.h"

#define VM_EXEC 0x4

struct bisection {
	struct krsi_digest *wanted;
	void *digests;
	__u32 low, high;
	__u64 found;
};

static long bisect(__u32 index, struct bisection *range)
{
	__u32 middle = range->low + (range->high - range->low) / 2;
	struct krsi_digest *digest = entry_at(range->digests, middle);

	if (!digest || range->low >= range->high)
		return 1;
#pragma unroll
	for (int i = 0; i < 4; i++) {
		if (digest->words[i] == range->wanted->words[i])
			continue;
		if (bpf_be64_to_cpu(digest->words[i]) < bpf_be64_to_cpu(range->wanted->words[i]))
			range->low = middle + 1;
		else
			range->high = middle;
		return 0;
	}
	return range->found = 1;
}

__noinline int is_in_manifest(struct krsi_digest *digest, __u32 slot)
{
	__u64 zero = unknown_zero(digest);
	struct bisection range = {digest, entry_at(&digests, slot), .low = zero, .found = zero};
	struct krsi_manifest *manifest = entry_at(&manifests, slot);

	if (!digest || !range.digests || !manifest)
		return 0;
	range.high = manifest->count;
	bpf_loop(33, bisect, &range, 0);
	return range.found;
}

/* The job's manifests that list a digest, as bits of the second mask. */
__noinline __u64 signers_of(struct krsi_digest *digest, struct check *check)
{
	const struct krsi_policy *policy;
	__u64 signers = 0;
	krsi_table table;

	if (!check || !(policy = policy_of(check, &table)))
		return 0;
#pragma unroll
	for (__u32 i = 0; i < KRSI_MAX_JOB_MANIFESTS; i++)
		if (i < policy->manifest_count)
			signers |= (__u64)(is_in_manifest(digest, policy->manifests[i]) & 1) << i;
	return signers;
}

/* Root's overlay gives a file its name, as it did for mmap(). The job's own gives none. */
static __always_inline void set_mapped_file(struct check *check, const struct file *file)
{
	__u64 path = overlay_path_of(file), dentry = path ? PEEK(path, path, dentry) : 0,
	      super = PEEK(dentry, dentry, d_sb);

	if (PEEK(super_block, super, s_magic) == OVERLAYFS_SUPER_MAGIC && !PEEK(super_block, super, s_user_ns, level)) {
		check->file.dentry = dentry;
		check->file.mount = mount_of(PEEK(path, path, mnt));
	}
}

static __always_inline int on_code(struct file *file, __u64 kinds, bool is_mapped)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = binding_needing(slot, OP(EXEC));
	struct content *content;
	struct inode *inode;
	struct check check;

	if (!binding || !(inode = file->f_inode))
		return 0;
	kinds |= KRSI_BIT(is_fileless(inode) ? KRSI_CODE_FILELESS : KRSI_CODE_ON_DISK);
	if (!(binding->filter.watched[KRSI_OP_EXEC] & kinds))
		return 0;

	begin_check(&check, binding, slot, KRSI_OP_EXEC, kinds);
	set_file(&check, UNTRUSTED(file, file));
	if (is_mapped)
		set_mapped_file(&check, UNTRUSTED(file, file));
	match_file(&check, binding, 0, OP(EXEC));
	if (!check.match.set || (UNTRUSTED(inode, inode)->i_sb->s_flags & SB_NOUSER))
		match_root(&check, KRSI_ROOT_NAMELESS);
	if ((binding->filter.needs & KRSI_NEEDS_DIGESTS) && !(kinds & KRSI_BIT(KRSI_CODE_FILELESS)) &&
	    !is_open_for_writing(inode)) {
		content = bpf_inode_storage_get(&contents, inode, 0, 0);
		if (content && content->stamp == stamp_of(inode, content))
			check.query.masks[1] |= signers_of(&content->digest, &check);
	}
	return refuse_with(judge_file(&check, binding));
}

HOOK(krsi_exec, bprm_check_security, ("int(linux_binprm*)", OP(EXEC)), struct linux_binprm *program)
{
	struct file *file = program->file;
	bool script = program->buf[0] == '#' && program->buf[1] == '!';

	return file ? on_code(file, script ? KRSI_BIT(KRSI_CODE_SCRIPT) : 0, false) : 0;
}

/* A check stops before the file is read, and so before the hook above. It is for scripts. */
HOOK(krsi_exec_check, bprm_creds_for_exec, ("int(linux_binprm*)", OP(EXEC), .only_with = "linux_binprm.is_check"),
     struct linux_binprm *program)
{
	struct file *file = program->file;

	return file && is_only_a_check(program) ? on_code(file, KRSI_BIT(KRSI_CODE_SCRIPT), false) : 0;
}

HOOK(krsi_mmap, mmap_file, ("int(file*, int, int, int)", OP(EXEC)), struct file *file, __u64 requested,
     __u64 protection)
{
	return maps_new_code(file, protection) ? on_code(file, 0, false) : 0;
}

HOOK(krsi_mprotect, file_mprotect, ("int(vm_area_struct*, int, int)", OP(EXEC)), struct vm_area_struct *area,
     __u64 requested, __u64 protection)
{
	struct file *file = area->vm_file;

	return maps_new_code(file, protection) && !(area->vm_flags & VM_EXEC) ? on_code(file, 0, true) : 0;
}

/* Root in a container gains capabilities at every exec, but they count for nothing outside it. */
static __always_inline bool gains_privilege(const struct cred *old, const struct cred *new)
{
	if (new->euid.val != old->euid.val || new->egid.val != old->egid.val)
		return true;
	return !new->user_ns->level && (permitted_capabilities(new) & ~permitted_capabilities(old));
}

/* tmux and terminals run it to list themselves in utmp, and go on if they can't. */
__noinline int is_utempter(__u64 dentry)
{
	char name[sizeof("utempter")] = {};

	bpf_probe_read_kernel(name, sizeof(name), (void *)PEEK(dentry, dentry, d_name.name));
	return IS_TEXT(name, "utempter");
}

/* By now the kernel has applied the file's mode and capabilities, and nosuid and no_new_privs. */
HOOK(krsi_privileged, bprm_creds_from_file, ("int(linux_binprm*, file*)", OP(EXEC_PRIVILEGED)),
     struct linux_binprm *program, struct file *file)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = watching(slot, KRSI_OP_EXEC_PRIVILEGED, KRSI_NO_VALUE);
	struct check check;

	if (!binding || !gains_privilege(current_task()->cred, UNTRUSTED(linux_binprm, program)->cred))
		return 0;
	file = UNTRUSTED(file, file);
	begin_check(&check, binding, slot, KRSI_OP_EXEC_PRIVILEGED, KRSI_NO_VALUE);
	set_file(&check, file);
	if (is_utempter(check.file.dentry))
		check.query.masks[1] = KRSI_BIT(KRSI_RUNS_UTEMPTER);
	describe_inode(&check, file->f_inode);
	match_file(&check, binding, 0, OP(EXEC_PRIVILEGED));
	return refuse_with(judge_file(&check, binding));
}
