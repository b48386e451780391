/* A compiled policy in one of a build's slots, and whom it binds. */
#pragma once

#include "enforce/build.h"
#include "policy/table.h"

/* These return a slot, or 0. The slot is taken first, so that a half-made binding is found by its id. */
uint32_t binding_create(const struct build *build, const struct krsi_binding_head *head, const struct table *table);
uint32_t binding_find(const struct build *build, uint64_t id);

bool binding_add_cgroup(const struct build *build, uint32_t slot, uint64_t cgroup_id);
bool binding_add_user(const struct build *build, uint32_t slot, uint32_t uid);
bool binding_add_everyone(const struct build *build, uint32_t slot, const uint32_t *spared, size_t count);

/* Binds no more processes. Those that it has stay bound. */
void binding_close(const struct build *build, uint32_t slot);
/* Frees the slot, which must have no processes. */
void binding_free(const struct build *build, uint32_t slot);

struct folded_event {
	uint64_t key;
	struct krsi_event event;
};

struct evidence {
	LIST(struct folded_event) events; /* oldest first */
	uint64_t *counts;		  /* by rule; never behind the events */
};

bool binding_read(const struct build *build, uint32_t slot, size_t rule_count, struct evidence *evidence);

/* Puts a manifest's sorted digests in the kernel unless they are there, and returns its slot or -1. */
int manifest_share(const struct build *build, const struct krsi_manifest *manifest, const void *digests);
/* Drops the manifests that no binding uses. */
void manifests_trim(const struct build *build);
