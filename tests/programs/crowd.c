/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * crowd FREE COMMAND...: while the command runs, only FREE entries of the table of tasks are left. No guest has the
 * memory for that many real tasks.
 */
#include <bpf/bpf.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "enforce/pinned.h"

#define FIRST_KEY (1ULL << 32) /* no task's address, and no process id */

int main(int count, char **words)
{
	uint64_t *keys = allocate(KRSI_MAX_TASKS * sizeof(*keys));
	strings builds = pinned_build_ids();
	uint32_t added, removed;
	struct pinned pinned;
	__u64 uncounted = 0;
	int map, status;
	__u64 *tasks;

	if (count < 3 || builds.count != 1 || !pinned_open(&pinned, builds.items[0]) ||
	    (map = bpf_obj_get(pin_path(pinned.build_id, "marks"))) < 0)
		return 2;
	tasks = pinned.abi == FIRST_ABI ? &uncounted : &pinned.node->tasks;
	added = (uint32_t)(KRSI_MAX_TASKS - pinned_usage(&pinned).tasks - strtoul(words[1], NULL, 10));
	for (uint32_t i = 0; i < added; i++)
		keys[i] = FIRST_KEY + i;
	if (bpf_map_update_batch(map, keys, allocate((size_t)added * KRSI_MARK_SIZE), &added, NULL) < 0)
		complain("added only %u: %m", added);
	__atomic_add_fetch(tasks, added, __ATOMIC_RELAXED);
	if (fork() == 0)
		return execvp(words[2], words + 2);
	wait(&status);
	removed = added;
	bpf_map_delete_batch(map, keys, &removed, NULL);
	__atomic_sub_fetch(tasks, added, __ATOMIC_RELAXED);
	return status != 0;
}
