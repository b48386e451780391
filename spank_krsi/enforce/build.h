/*
 * One build's programs and maps in the kernel, pinned under a directory of their own. Links can't swap
 * programs, so after an upgrade the old build stays until its last job ends.
 *
 * Whatever changes a build runs under the node's lock.
 */
#pragma once

#include "state.h"
#include "util/text.h"

#define PIN_ROOT "/sys/fs/bpf/krsi"

struct build {
	const char *id;
	struct krsi_node *node; /* NULL if it is not open */
	char *bindings;
	size_t binding_size; /* another build's policies may be larger than ours */
};

extern const char this_build[];

strings loaded_builds(void);
bool build_open(struct build *build, const char *id);
void build_close(struct build *build);
#define OPEN_BUILD __attribute__((cleanup(build_close)))

const char *build_pin(const char *id, const char *name);
/* Returns a descriptor, or -1. */
int build_map(const struct build *build, const char *name);
/* The map that an array of maps holds at an index. */
int build_inner_map(const struct build *build, const char *name, uint32_t index);
bool build_set_inner_map(const struct build *build, const char *name, uint32_t index, int map);
/* Makes an inner array that holds these elements. */
bool build_set_inner_array(const struct build *build, const char *name, uint32_t index, const void *elements,
			   size_t size, size_t count);
struct krsi_binding *build_slot(const struct build *build, uint32_t slot);

#define FOR_EACH_SLOT(slot, build) \
	for (uint32_t slot = 1; slot <= KRSI_MAX_BINDINGS; slot++) \
		if (build_slot(build, slot)->head.id)

enum load_result {
	LOADED,
	HOOK_REFUSED, /* one hook can't be used, and the error names it */
	LOAD_FAILED,
};

/* Opens this build, first attaching whatever programs these needs lack. */
enum load_result build_load(struct build *build, uint32_t needs);
/* The same, but what was detached by hand stays so. */
enum load_result build_extend(struct build *build, uint32_t needs);
/* What this build's programs are known to serve now. */
struct krsi_attachment build_attachment(void);
/* Fails if the kernel refused a hook that every policy needs, when that was last tried. */
bool check_last_load(void);
/* This build's hooks that were attached, and that something other than we detached. */
strings detached_hooks(void);

/* Detaches the programs that no binding needs, and removes the builds that have none. */
void builds_trim(bool keep_this_one);
/* The same, but of this build it keeps what serves `kept`. */
void builds_trim_to(struct krsi_attachment kept);

struct build_usage {
	unsigned bindings, programs;
	uint64_t tasks, missed_runs;
};

struct build_usage build_usage(const struct build *build);
