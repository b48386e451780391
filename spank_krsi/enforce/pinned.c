/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/pinned.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "build_id.h"
#include "util/files.h"

#define FDINFO_SIZE 4096
#define MEMORY_LINE "\nmemlock:"

const char this_build_id[] = BUILD_ID;

strings pinned_build_ids(void)
{
	return list_directory(PIN_ROOT);
}

const char *pin_path(const char *build_id, const char *name)
{
	return format(PIN_ROOT "/%s/%s", build_id, name);
}

static int open_pin(const char *build_id, const char *name)
{
	const char *path = pin_path(build_id, name);
	int map = bpf_obj_get(path);

	if (map < 0)
		set_error_code(errno == ENOENT ? ERROR_NOT_LOADED : ERROR_OTHER, "can't open %s: %m", path);
	return map < 0 ? -1 : map;
}

static int checked(const struct pinned *pinned, const char *name, int map)
{
	if (map < 0 || abi_check_map(pinned->abi, name, map))
		return map;
	close(map);
	return -1;
}

int pinned_map(const struct pinned *pinned, const char *name)
{
	return checked(pinned, name, open_pin(pinned->build_id, name));
}

int pinned_inner_map(const struct pinned *pinned, const char *name, uint32_t index)
{
	CLOSED int outer = pinned_map(pinned, name);
	uint32_t id;
	int map;

	if (outer < 0)
		return -1;
	if (bpf_map_lookup_elem(outer, &index, &id) == 0 && (map = bpf_map_get_fd_by_id(id)) >= 0)
		return checked(pinned, format("%s[]", name), map);
	set_error("the job's %s are gone", name);
	return -1;
}

bool pinned_put_map(const struct pinned *pinned, const char *name, uint32_t index, int map)
{
	CLOSED int outer = map < 0 ? -1 : pinned_map(pinned, name);

	return (outer >= 0 && bpf_map_update_elem(outer, &index, &map, BPF_ANY) == 0) ||
	       fail("the kernel refused a map of %s: %m", name);
}

bool pinned_put_array(const struct pinned *pinned, const char *name, uint32_t index, const void *elements, size_t size,
		      size_t count)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	CLOSED int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, format("krsi_%s", name), sizeof(uint32_t), (__u32)size,
					(__u32)count, &options);
	void *memory = map < 0 ? MAP_FAILED : mmap(NULL, size * count, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	if (memory == MAP_FAILED)
		return fail("the kernel refused a map of %s (%zu bytes): %m", name, size * count);
	memcpy(memory, elements, size * count);
	munmap(memory, size * count);
	return (bpf_map_freeze(map) == 0 || fail("can't freeze a map of %s: %m", name)) &&
	       pinned_put_map(pinned, name, index, map);
}

bool pinned_delete_map(const struct pinned *pinned, const char *name, uint32_t index)
{
	CLOSED int outer = pinned_map(pinned, name);

	return bpf_map_delete_elem(outer, &index) == 0 || errno == ENOENT;
}

static bool read_abi(struct pinned *pinned)
{
	CLOSED int map = open_pin(pinned->build_id, "node");
	struct bpf_map_info info = {0};
	__u32 size = sizeof(info);
	struct krsi_node *node;

	if (map < 0)
		return false;
	if (bpf_obj_get_info_by_fd(map, &info, &size) < 0)
		return fail("can't ask about the map node: %m");
	node = allocate(info.value_size + sizeof(*node));
	if (info.value_size <= FIRST_ABI_NODE_SIZE)
		node->abi = FIRST_ABI;
	else if (bpf_map_lookup_elem(map, &(__u32){0}, node) < 0)
		return fail("can't read the map node: %m");
	pinned->abi = node->abi;
	/* A loader writes it before it attaches anything. */
	return pinned->abi || fail_as(ERROR_NOT_LOADED, "the loading of build %s was cut short", pinned->build_id);
}

static void *map_array(const struct pinned *pinned, const char *name, size_t count)
{
	CLOSED int map = pinned_map(pinned, name);
	void *memory;

	if (map < 0)
		return NULL;
	memory = mmap(NULL, abi_value_size(pinned->abi, name) * count, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
	return memory == MAP_FAILED ? fail_null("can't map %s: %m", name) : memory;
}

bool pinned_open(struct pinned *pinned, const char *build_id)
{
	*pinned = (struct pinned){.build_id = build_id};
	if (!build_id)
		return fail_as(ERROR_NOT_LOADED, "the job has no binding");
	if (!read_abi(pinned) || !(pinned->bindings = map_array(pinned, "bindings", KRSI_SLOTS)))
		return false;
	pinned->binding_size = abi_value_size(pinned->abi, "bindings");
	pinned->node = map_array(pinned, "node", 1);
	return pinned->node;
}

void pinned_close(struct pinned *pinned)
{
	if (pinned->bindings)
		munmap(pinned->bindings, pinned->binding_size * KRSI_SLOTS);
	if (pinned->node)
		munmap(pinned->node, abi_value_size(pinned->abi, "node"));
	*pinned = (struct pinned){0};
}

struct krsi_binding_head *pinned_head(const struct pinned *pinned, uint32_t slot)
{
	return (struct krsi_binding_head *)(pinned->bindings + slot * pinned->binding_size);
}

struct krsi_binding *pinned_binding(const struct pinned *pinned, uint32_t slot)
{
	return pinned->abi == FIRST_ABI ? NULL : (struct krsi_binding *)pinned_head(pinned, slot);
}

struct krsi_attachment pinned_attachment(const struct pinned *pinned)
{
	return pinned->node && pinned->abi != FIRST_ABI ? pinned->node->attachment : (struct krsi_attachment){0};
}

uint32_t program_of_link(const char *pin)
{
	CLOSED int link = bpf_obj_get(pin);
	struct bpf_link_info info = {0};
	__u32 size = sizeof(info);

	return link >= 0 && bpf_obj_get_info_by_fd(link, &info, &size) == 0 ? info.prog_id : 0;
}

/* Early 6.1 kernels skip a program that is already running on the CPU, and so allow the operation. */
static uint64_t missed_runs(uint32_t program_id)
{
	CLOSED int program = bpf_prog_get_fd_by_id(program_id);
	struct bpf_prog_info info = {0};
	__u32 size = sizeof(info);

	return program >= 0 && bpf_obj_get_info_by_fd(program, &info, &size) == 0 ? info.recursion_misses : 0;
}

/* Before Linux 6.4, this is what the map would take when full. */
static uint64_t memory_of_map(const char *pin)
{
	CLOSED int map = bpf_obj_get(pin);
	const char *text = map < 0 ? NULL : read_file(format("/proc/self/fdinfo/%d", map), FDINFO_SIZE, NULL),
		   *line = text ? strstr(text, MEMORY_LINE) : NULL;

	return line ? strtoull(line + strlen(MEMORY_LINE), NULL, 10) : 0;
}

struct pinned_usage pinned_usage(const struct pinned *pinned)
{
	strings pins = list_directory(pin_path(pinned->build_id, ""));
	struct pinned_usage usage = {0};
	uint64_t manifests = 0;

	FOR_EACH_SLOT(slot, pinned) {
		const struct krsi_binding *binding = pinned_binding(pinned, slot);

		usage.bindings++;
		usage.tasks += pinned_head(pinned, slot)->tasks;
		manifests |= binding ? binding->manifests : 0;
		for (int table = 0; binding && table < KRSI_SHARED_TABLES; table++)
			usage.entries[table] += binding->shares[table].added - binding->shares[table].removed;
		for (size_t whose = 0; binding && whose < COUNT_OF(binding->caller_events); whose++)
			usage.caller_events += MIN(binding->caller_events[whose], KRSI_MAX_CALLER_EVENTS);
	}
	usage.entries[KRSI_TASKS] = usage.tasks;
	usage.manifests = (unsigned)__builtin_popcountll(manifests);
	for (int table = 0; pinned->abi != FIRST_ABI && table < KRSI_SHARED_TABLES; table++)
		usage.limit_hits[table] = pinned->node->limit_hits[table];
	usage.lost_senders = pinned->abi == FIRST_ABI ? 0 : pinned->node->lost_senders;
	FOR_EACH(pin, pins) {
		const char *path = pin_path(pinned->build_id, *pin);
		uint32_t id;

		if (!after_prefix(*pin, LINK_PREFIX)) {
			usage.map_bytes += memory_of_map(path);
		} else if ((id = program_of_link(path))) {
			usage.programs++;
			usage.missed_runs += missed_runs(id);
		}
	}
	return usage;
}
