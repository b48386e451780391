/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's identity in the kernel: one of a build's slots, and whom it binds. Changes need the node's lock. */
#pragma once

#include "enforce/pinned.h"

/* These return a slot, or 0. A new binding has no policy, and so allows everything. */
uint32_t binding_create(const struct pinned *pinned, const struct krsi_binding_head *head);
uint32_t binding_find(const struct pinned *pinned, uint64_t id);
/* Opens the build too, which the caller closes either way. Fails with ERROR_NOT_LOADED if the binding is gone. */
uint32_t binding_open(struct pinned *pinned, const char *build_id, uint64_t id);

/* How many tasks it binds, or 0 for slot 0. Needs no lock. */
uint64_t binding_tasks(const struct pinned *pinned, uint32_t slot);

/* These need no lock. slurmstepd aborts if it can't be marked, so ask before binding its cgroup. */
bool check_marks_have_room(const struct pinned *pinned);
/* Whether a job, or with slot 0 a new one, may start a task. */
bool check_share_of_tasks(const struct pinned *pinned, uint32_t slot);

/* A binding has one cgroup at a time. These fail if another binding has the cgroup or the user. */
bool binding_add_cgroup(const struct pinned *pinned, uint32_t slot, uint64_t cgroup_id);
bool binding_add_user(const struct pinned *pinned, uint32_t slot, uint32_t uid);
bool binding_add_everyone(const struct pinned *pinned, uint32_t slot, const uint32_t *spared, size_t count);
/* Marks the tasks that were in its cgroup before that was added. It needs KRSI_NEEDS_ADOPTION, and can be repeated. */
bool binding_adopt_tasks(const struct pinned *pinned, uint32_t slot);

/* Binds no more processes. Those that it has stay bound. */
void binding_close(const struct pinned *pinned, uint32_t slot);
/* Frees the slot, with its policy, counts and events. It must have no processes. */
void binding_free(const struct pinned *pinned, uint32_t slot);

/* A shorter key is at its start. */
union map_key {
	uint64_t number;
	struct krsi_object_key object;
};

typedef LIST(union map_key) map_keys;

map_keys keys_of(int map);
