/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What we know of a file's content. digests.bpf.c takes the digests, and exec.bpf.c judges by them. */
#pragma once

#include "files.h"

#define PROT_EXEC 0x4

/* A memfd or a deleted file. It can be written without any hook seeing, so it is never signed. */
static __always_inline bool is_fileless(const struct inode *inode)
{
	return (UNTRUSTED(inode, inode)->i_sb->s_flags & (SB_NOUSER | SB_KERNMOUNT)) || !inode->i_nlink;
}

/* Changes whenever the content may have. A file server's changes show in the times and version. */
static __always_inline __u64 stamp_of(const struct inode *inode, const struct content *content)
{
	struct change_time changed = change_time_of(inode);
	struct krsi_node *state = entry_at(&node, 0);
	__u64 stamp =
		krsi_mix(krsi_mix(*(volatile __u64 *)&content->writes, inode->i_size), inode->i_version.counter >> 1);

	return krsi_mix(krsi_mix(stamp, changed.seconds),
			changed.nanoseconds << 32 | (state ? state->digest_epoch : 0)) |
	       1;
}

static __always_inline bool is_open_for_writing(const struct inode *inode)
{
	return inode->i_writecount.counter > 0;
}

/* Whether mapping a file is a new execution. The kernel maps a program that it has just had judged. */
static __always_inline bool maps_new_code(const struct file *file, __u64 protection)
{
	if (!(protection & PROT_EXEC) || IS_NULL(file))
		return false;
	if ((file->f_flags & FMODE_EXEC) && address_of(file) == address_of(current_task()->mm->exe_file))
		return false;
	file = UNTRUSTED(file, file);
	/* Shared anonymous memory has a private file behind it. */
	return (file->f_inode->i_mode & S_IFMT) == S_IFREG && !(file->f_inode->i_flags & S_PRIVATE);
}
