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

static __always_inline int hash_program(struct linux_binprm *program)
{
	struct file *file = program->file;

	if (slot_needs(current_slot(), KRSI_NEEDS_DIGESTS) && file)
		take_digest(file);
	return 0;
}

SEC("lsm.s/bprm_check_security")
int BPF_PROG(krsi_hash_exec, struct linux_binprm *program)
{
	return hash_program(program);
}

SEC("lsm.s/bprm_creds_for_exec")
int BPF_PROG(krsi_hash_check, struct linux_binprm *program)
{
	return is_only_a_check(program) ? hash_program(program) : 0;
}

SEC("lsm.s/mmap_file")
int BPF_PROG(krsi_hash_map, struct file *file, __u64 requested, __u64 protection)
{
	struct krsi_digest digest;
	struct krsi_node *state;

	if (!maps_new_code(file, protection))
		return 0;
	if (slot_needs(current_slot(), KRSI_NEEDS_DIGESTS))
		take_digest(file);
	else if ((state = entry_at(&node, 0)) && state->probing && file->f_inode->i_size == 1)
		state->hash_result = bpf_ima_file_hash(file, &digest, sizeof(digest));
	return 0;
}

/* Anyone's opening for writing voids a digest: a quick change need not move the file's times. */
SEC("lsm/file_open")
int BPF_PROG(krsi_hash_void, struct file *file)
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
