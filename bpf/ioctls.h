/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ioctls that change files without passing an inode hook, and that need no descriptor open for writing.
 * What they name lies in the caller's memory, where another thread could change it after we looked.
 */
#pragma once

#include <linux/ioctl.h>
#include <linux/magic.h>
#include <linux/types.h>

#define LUSTRE_MAGIC 0x0bd00bd0
#define BEEGFS_MAGIC 0x19830326
#define CEPHFS_MAGIC 0x00c36400

enum krsi_ioctl_effect {
	KRSI_IOCTL_HARMLESS,
	KRSI_IOCTL_SETS_FLAGS, /* chattr */
	KRSI_IOCTL_CHANGES_FILE,
	KRSI_IOCTL_CHANGES_ENTRY,   /* some entry of the directory */
	KRSI_IOCTL_MAKES_SUBVOLUME, /* the same, and it is a new directory */
	KRSI_IOCTL_MAKES_SNAPSHOT,  /* the same, and it shows a tree that could be anywhere */
	KRSI_IOCTL_CHANGES_ANY_FILE,
};

/* An argument's size varies with the caller's width and the file system's release, so it is left out. */
#define KRSI_IOCTL_SIZE_BITS (_IOC_SIZEMASK << _IOC_SIZESHIFT)
#define KRSI_IOCTL(direction, type, number) _IOC(direction, type, number, 0)
#define KRSI_IN(type, number) KRSI_IOCTL(_IOC_WRITE, type, number)
#define KRSI_OUT(type, number) KRSI_IOCTL(_IOC_READ, type, number)
#define KRSI_IN_OUT(type, number) KRSI_IOCTL(_IOC_WRITE | _IOC_READ, type, number)

/* X(file system or 0 for all, command, effect) */
#define KRSI_IOCTLS(X) \
	X(0, KRSI_IN('f', 2), SETS_FLAGS)			  /* FS_IOC_SETFLAGS */ \
	X(0, KRSI_IN('X', 32), SETS_FLAGS)			  /* FS_IOC_FSSETXATTR */ \
	X(0, KRSI_IN('v', 2), CHANGES_FILE)			  /* FS_IOC_SETVERSION */ \
	X(0, KRSI_IN('f', 133), CHANGES_FILE)			  /* FS_IOC_ENABLE_VERITY */ \
	X(0, KRSI_OUT('f', 19), CHANGES_FILE)			  /* FS_IOC_SET_ENCRYPTION_POLICY */ \
	X(EXT4_SUPER_MAGIC, KRSI_IN('f', 4), CHANGES_FILE)	  /* EXT4_IOC_SETVERSION */ \
	X(EXT4_SUPER_MAGIC, _IO('f', 9), CHANGES_FILE)		  /* EXT4_IOC_MIGRATE */ \
	X(BTRFS_SUPER_MAGIC, KRSI_IN(0x94, 1), MAKES_SNAPSHOT)	  /* SNAP_CREATE */ \
	X(BTRFS_SUPER_MAGIC, KRSI_IN(0x94, 23), MAKES_SNAPSHOT)	  /* SNAP_CREATE_V2 */ \
	X(BTRFS_SUPER_MAGIC, KRSI_IN(0x94, 14), MAKES_SUBVOLUME)  /* SUBVOL_CREATE */ \
	X(BTRFS_SUPER_MAGIC, KRSI_IN(0x94, 24), MAKES_SUBVOLUME)  /* SUBVOL_CREATE_V2 */ \
	X(BTRFS_SUPER_MAGIC, KRSI_IN(0x94, 15), CHANGES_ENTRY)	  /* SNAP_DESTROY */ \
	X(BTRFS_SUPER_MAGIC, KRSI_IN(0x94, 63), CHANGES_ANY_FILE) /* SNAP_DESTROY_V2, which takes an id */ \
	X(BTRFS_SUPER_MAGIC, KRSI_IN(0x94, 26), CHANGES_FILE)	  /* SUBVOL_SETFLAGS */ \
	X(BTRFS_SUPER_MAGIC, KRSI_IN_OUT(0x94, 37), CHANGES_FILE) /* SET_RECEIVED_SUBVOL */ \
	X(CEPHFS_MAGIC, KRSI_IN(0x97, 2), CHANGES_FILE)		  /* SET_LAYOUT */ \
	X(CEPHFS_MAGIC, KRSI_IN(0x97, 5), CHANGES_FILE)		  /* SET_LAYOUT_POLICY */ \
	X(LUSTRE_MAGIC, KRSI_IN('f', 154), CHANGES_FILE)	  /* LOV_SETSTRIPE */ \
	X(LUSTRE_MAGIC, KRSI_IN_OUT('f', 154), CHANGES_FILE)	  /* LOV_SETSTRIPE_NEW */ \
	X(LUSTRE_MAGIC, KRSI_IN('f', 212), CHANGES_FILE)	  /* HSM_STATE_SET */ \
	X(LUSTRE_MAGIC, KRSI_IN_OUT('f', 246), CHANGES_FILE)	  /* LMV_SET_DEFAULT_STRIPE */ \
	X(LUSTRE_MAGIC, KRSI_IN_OUT('f', 240), CHANGES_ENTRY)	  /* LMV_SETSTRIPE, which is lfs mkdir */ \
	X(LUSTRE_MAGIC, KRSI_IN_OUT('f', 242), CHANGES_ENTRY)	  /* REMOVE_ENTRY */ \
	X(LUSTRE_MAGIC, KRSI_OUT('f', 247), CHANGES_ENTRY)	  /* MIGRATE */ \
	X(LUSTRE_MAGIC, KRSI_OUT('f', 242), CHANGES_ANY_FILE)	  /* RMFID */ \
	X(BEEGFS_MAGIC, KRSI_IN('f', 27), CHANGES_ENTRY)	  /* MKFILE_STRIPEHINTS */ \
	X(BEEGFS_MAGIC, KRSI_IN('f', 33), CHANGES_ENTRY)	  /* SET_FILE_STATE */ \
	X(BEEGFS_MAGIC, KRSI_IN('f', 21), CHANGES_ANY_FILE)	  /* CREATE_FILE, which takes its parent's id */ \
	X(BEEGFS_MAGIC, KRSI_IN('f', 28), CHANGES_ANY_FILE)	  /* CREATE_FILE_V2 */ \
	X(BEEGFS_MAGIC, KRSI_IN('f', 29), CHANGES_ANY_FILE)	  /* CREATE_FILE_V3 */

static inline __attribute__((always_inline)) enum krsi_ioctl_effect krsi_ioctl_effect(__u32 magic, __u32 command)
{
#define KRSI_IOCTL_CASE(file_system, number, effect) \
	case number: \
		return !(file_system) || magic == (file_system) ? KRSI_IOCTL_##effect : KRSI_IOCTL_HARMLESS;

	switch (command & ~KRSI_IOCTL_SIZE_BITS) {
		KRSI_IOCTLS(KRSI_IOCTL_CASE)
	default:
		return KRSI_IOCTL_HARMLESS;
	}
}
