/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/probe.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/files.h"

bool check_lsm_active(void)
{
	const char *text = read_file("/sys/kernel/security/lsm", 4096, NULL);
	strings active = words(text ? text : "bpf", ",\n");

	return contains(active, "bpf") ||
	       fail("bpf is not an active LSM, so nothing would be enforced; add lsm=%s,bpf to the kernel's command line and reboot",
		    join(active, ","));
}

bool prove_enforcement(const struct pinned *pinned)
{
	bool denied;

	pinned->node->probing = 1;
	denied = syscall(SYS_setresuid, -1, -1, KRSI_PROBE_UID) < 0 && errno == KRSI_PROBE_ERROR;
	pinned->node->probing = 0;
	if (denied)
		return true;
	syscall(SYS_setresuid, -1, -1, 0);
	return check_lsm_active() &&
	       fail("the programs are attached but denied nothing; check that bpf is in /sys/kernel/security/lsm");
}

bool prove_hashing(const struct pinned *pinned)
{
	CLOSED int file = memfd_create("krsi-probe", MFD_CLOEXEC);
	void *mapping;

	if (file < 0 || !write_all(file, "", 1))
		return fail("can't make a file to hash: %m");
	pinned->node->hash_result = -1;
	pinned->node->probing = 1;
	mapping = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
	pinned->node->probing = 0;
	if (mapping != MAP_FAILED)
		munmap(mapping, 1);
	if (pinned->node->hash_result < 0)
		return fail(
			"this kernel can't hash files for signed_by; it needs CONFIG_IMA=y, and ima in any lsm= list");
	return pinned->node->hash_result == KRSI_HASH_SHA256 ||
	       fail("this kernel doesn't hash files with SHA-256, which signed_by needs; add ima_hash=sha256 to its command line and reboot");
}
