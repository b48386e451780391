#include "enforce/build.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "util/files.h"

#define SLOT_COUNT (KRSI_MAX_BINDINGS + 1)

strings loaded_builds(void)
{
	return list_directory(PIN_ROOT);
}

const char *build_pin(const char *id, const char *name)
{
	return format(PIN_ROOT "/%s/%s", id, name);
}

int build_map(const struct build *build, const char *name)
{
	const char *path = build_pin(build->id, name);
	int map = bpf_obj_get(path);

	if (map < 0)
		set_error("can't open %s: %m", path);
	return map < 0 ? -1 : map;
}

int build_inner_map(const struct build *build, const char *name, uint32_t index)
{
	CLOSED int outer = build_map(build, name);
	uint32_t id;

	return outer < 0 || bpf_map_lookup_elem(outer, &index, &id) < 0 ? -1 : bpf_map_get_fd_by_id(id);
}

bool build_set_inner_map(const struct build *build, const char *name, uint32_t index, int map)
{
	CLOSED int outer = map < 0 ? -1 : build_map(build, name);

	return (outer >= 0 && bpf_map_update_elem(outer, &index, &map, BPF_ANY) == 0) ||
	       fail("the kernel refused a map of %s: %m", name);
}

bool build_set_inner_array(const struct build *build, const char *name, uint32_t index, const void *elements,
			   size_t size, size_t count)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	CLOSED int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, format("krsi_%s", name), sizeof(uint32_t), (__u32)size,
					(__u32)count, &options);
	void *memory = map < 0 ? MAP_FAILED : mmap(NULL, size * count, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	if (memory == MAP_FAILED)
		return fail("the kernel refused a map of %s (%zu bytes): %m", name, size * count);
	memcpy(memory, elements, size * count);
	munmap(memory, size * count);
	return build_set_inner_map(build, name, index, map);
}

static void *map_array(const struct build *build, const char *name, size_t *value_size)
{
	CLOSED int map = build_map(build, name);
	struct bpf_map_info info = {0};
	__u32 size = sizeof(info);
	void *memory;

	if (map < 0 || bpf_obj_get_info_by_fd(map, &info, &size) < 0)
		return NULL;
	*value_size = info.value_size;
	memory = mmap(NULL, *value_size * info.max_entries, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
	return memory == MAP_FAILED ? fail_null("can't map %s: %m", name) : memory;
}

bool build_open(struct build *build, const char *id)
{
	size_t node_size;

	*build = (struct build){.id = id};
	build->bindings = id ? map_array(build, "bindings", &build->binding_size) : NULL;
	build->node = build->bindings ? map_array(build, "node", &node_size) : NULL;
	return build->node;
}

void build_close(struct build *build)
{
	if (build->bindings)
		munmap(build->bindings, build->binding_size * SLOT_COUNT);
	if (build->node)
		munmap(build->node, sizeof(*build->node));
	*build = (struct build){0};
}

struct krsi_binding *build_slot(const struct build *build, uint32_t slot)
{
	return (struct krsi_binding *)(build->bindings + slot * build->binding_size);
}

/* Early 6.1 kernels skip a program that is already running on the CPU, and so allow the operation. */
static uint64_t missed_runs(int link)
{
	struct bpf_link_info link_info = {0};
	struct bpf_prog_info info = {0};
	__u32 link_size = sizeof(link_info), size = sizeof(info);
	CLOSED int program = bpf_obj_get_info_by_fd(link, &link_info, &link_size) < 0
				     ? -1
				     : bpf_prog_get_fd_by_id(link_info.prog_id);

	return program >= 0 && bpf_obj_get_info_by_fd(program, &info, &size) == 0 ? info.recursion_misses : 0;
}

struct build_usage build_usage(const struct build *build)
{
	strings pins = list_directory(build_pin(build->id, ""));
	struct build_usage usage = {0};

	FOR_EACH_SLOT(slot, build)
	{
		usage.bindings++;
		usage.tasks += build_slot(build, slot)->head.tasks;
	}
	FOR_EACH(pin, pins) {
		CLOSED int link = after_prefix(*pin, "krsi_") ? bpf_obj_get(build_pin(build->id, *pin)) : -1;

		if (link >= 0) {
			usage.programs++;
			usage.missed_runs += missed_runs(link);
		}
	}
	return usage;
}
