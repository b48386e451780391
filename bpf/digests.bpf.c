/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Takes the SHA-256 of code before exec.bpf.c judges it. Reading a file sleeps, so these are programs
 * of their own. They are attached after the judges and so run before them; were that order ever
 * reversed, nothing would count as signed.
 */
#include "content.h"

static __always_inline void take_digest(struct file *file)
{
	struct inode *inode = file->f_inode;
	struct krsi_digest digest = {};
	struct content *content;
	__u64 stamp;

	if (!inode || is_fileless(inode))
		return;
	/* The loser of a race to create the entry gets nothing back. */
	content = bpf_inode_storage_get(&contents, inode, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!content)
		content = bpf_inode_storage_get(&contents, inode, 0, 0);
	if (!content)
		return;

	/* What lies under the job's own overlay or FUSE mount can change with no sign on this inode. */
	stamp = stamp_of(inode, content);
	if ((content->stamp == stamp && !inode->i_sb->s_user_ns->level) || is_open_for_writing(inode))
		return;
	if (bpf_ima_file_hash(file, &digest, sizeof(digest)) != KRSI_HASH_SHA256) {
		content->stamp = 0;
	} else if (stamp == stamp_of(inode, content)) {
		content->digest = digest;
		__sync_lock_test_and_set(&content->stamp, stamp);
	}
}

/* Anyone's opening for writing voids a digest: a quick change need not move the file's times. */
HOOK(krsi_hash_void, file_open, ("int(file*)", KRSI_NEEDS_DIGESTS, .voids_digests = true), struct file *file)
{
	struct content *content;
	struct inode *inode;

	if (!(file->f_mode & FMODE_WRITE) || !(inode = file->f_inode))
		return 0;
	content = bpf_inode_storage_get(&contents, inode, 0, 0);
	if (content)
		__sync_fetch_and_add(&content->writes, 1);
	return 0;
}

static __always_inline int hash_program(struct linux_binprm *program)
{
	struct file *file = program->file;

	if (binding_needing(current_slot(), KRSI_NEEDS_DIGESTS) && file)
		take_digest(file);
	return 0;
}

SLEEPING_HOOK(krsi_hash_exec, bprm_check_security, ("int(linux_binprm*)", KRSI_NEEDS_DIGESTS, .runs_first = true),
	      struct linux_binprm *program)
{
	return hash_program(program);
}

SLEEPING_HOOK(krsi_hash_check, bprm_creds_for_exec,
	      ("int(linux_binprm*)", KRSI_NEEDS_DIGESTS, .runs_first = true, .only_with = "linux_binprm.is_check"),
	      struct linux_binprm *program)
{
	return is_only_a_check(program) ? hash_program(program) : 0;
}

SLEEPING_HOOK(krsi_hash_map, mmap_file, ("int(file*, int, int, int)", KRSI_NEEDS_DIGESTS, .runs_first = true),
	      struct file *file, __u64 requested, __u64 protection)
{
	struct krsi_digest digest;
	struct krsi_node *state;

	if (!maps_new_code(file, protection))
		return 0;
	if (binding_needing(current_slot(), KRSI_NEEDS_DIGESTS))
		take_digest(file);
	else if ((state = entry_at(&node, 0)) && state->probing && UNTRUSTED(file, file)->f_inode->i_size == 1)
		state->hash_result = bpf_ima_file_hash(file, &digest, sizeof(digest));
	return 0;
}
