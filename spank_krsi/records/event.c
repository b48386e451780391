/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/event.h"

#include "policy/endpoint.h"
#include "policy/operations.h"

/* A path that doesn't begin with '/' has no name in the job's namespace, or lost its start. */
static void set_name(json_t *record, const char *key, const struct krsi_event *event,
		     const struct krsi_event_name *name)
{
	static const char *const roots[KRSI_ROOT_COUNT] = {
		[KRSI_ROOT_FILES] = "", [KRSI_ROOT_PROC] = "/proc", [KRSI_ROOT_SYS] = "/sys"};
	const char *root = name->root < KRSI_ROOT_COUNT ? roots[name->root] : NULL, *path = "";
	size_t size = (size_t)name->end - name->start;

	if (name->end < name->start || name->end > KRSI_NAMES_SPACE)
		return;
	if (name->root == KRSI_ROOT_ABSTRACT) {
		char *text = allocate(size + 1);

		*text = '@';
		memcpy(text + 1, event->names + name->start, size);
		if (event->op == KRSI_OP_KERNEL)
			set_bytes(record, "module", text + 1, size);
		else
			set_bytes(record, key, text, size + 1);
		return;
	}
	for (size_t at = name->start, length; at < name->end; at += length + 1) {
		length = strnlen(event->names + at, name->end - at);
		path = format("/%.*s%s", (int)length, event->names + at, path);
	}
	path = format("%s%s", name->truncated ? "..." : root ? root : "(unnamed)", path);
	set_text(record, key, *path ? path : "/");
}

static void set_choices(json_t *record, const struct krsi_event *event)
{
	for (int id = 0; id < SELECTOR_COUNT; id++) {
		const struct selector *selector = &selectors[id];
		uint64_t bits = event->masks[selector_mask(event->op, id)];

		if (!selector->field || !operation_takes(event->op, id) || !bits || bits == KRSI_ALL_VALUES ||
		    (id == SELECTOR_PEER && bits == KRSI_NO_VALUE))
			continue;
		if (selector->kind == TAKES_BOOLEAN)
			set_flag(record, selector->field, bits & KRSI_BIT(1));
		else
			set_text(record, selector->field, choice_name(id, (unsigned)__builtin_ctzll(bits)));
	}
}

static void set_mode(json_t *record, const char *key, unsigned mode)
{
	set_text(record, key, format("%04o", mode & 07777));
}

static const char *address_in(const union krsi_detail *detail)
{
	return address_text(
		&(struct network){(int)detail->network.version, 0, detail->network.high, detail->network.low});
}

/* Each is left out where it is not known, or the event stands for many. */
static void set_caller(json_t *record, const struct krsi_event *event)
{
	if (event->detail.network.version)
		set_text(record, "from", address_in(&event->detail));
	if (event->detail.network.port)
		set_number(record, "port", event->detail.network.port);
	if (event->uid != KRSI_NO_UID)
		set_number(record, "actor_uid", event->uid);
	if (event->caller_job)
		set_number(record, "actor_job", event->caller_job);
}

static void set_detail(json_t *record, enum detail kind, const struct krsi_event *event)
{
	const union krsi_detail *detail = &event->detail;

	switch (kind) {
	case DETAIL_MODES:
		set_mode(record, "old_mode", detail->file.old_mode);
		set_mode(record, "requested_mode", detail->file.requested_mode);
		set_mode(record, "new_mode", detail->file.new_mode);
		set_mode(record, "umask", detail->file.umask);
		break;
	case DETAIL_INODE:
		set_text(record, "device", format("%u:%u", detail->file.device >> 20, detail->file.device & 0xfffff));
		set_number(record, "inode", (json_int_t)detail->file.inode);
		set_mode(record, "mode", detail->file.old_mode);
		break;
	case DETAIL_NETWORK:
		if (!detail->network.version) {
			set_text(record, "route", "source routing or a multipath protocol");
			break;
		}
		set_text(record, "address", address_in(detail));
		set_number(record, "port", detail->network.port);
		break;
	case DETAIL_PROCESS:
		set_number(record, "target_pid", detail->process.pid);
		set_number(record, "target_uid", detail->process.uid);
		break;
	case DETAIL_IPC:
		if (get_text(record, "path")) /* a POSIX message queue */
			break;
		set_number(record, "ipc_key", detail->ipc.key);
		set_number(record, "ipc_id", detail->ipc.id);
		break;
	case DETAIL_KEY:
		set_number(record, "key_id", detail->key_id);
		break;
	case DETAIL_CALLER:
		set_caller(record, event);
		break;
	case DETAIL_NONE:
		break;
	}
}

static void set_actor(json_t *record, const struct krsi_event *event)
{
	set_bytes(record, "step", event->step, strnlen(event->step, sizeof(event->step)));
	set_number(record, "pid", event->pid);
	set_number(record, "actor_uid", event->uid);
	set_number(record, "gid", event->gid);
	set_bytes(record, "comm", event->comm, strnlen(event->comm, sizeof(event->comm)));
	set_text(record, "exe", "");
	if (event->exe.end)
		set_name(record, "exe", event, &event->exe);
}

void event_fill(json_t *record, const struct krsi_event *event)
{
	const struct operation *operation = &operations[event->op];

	if (operation->detail != DETAIL_CALLER)
		set_actor(record, event);
	if (operation_takes(event->op, SELECTOR_PATH) || event->target.end)
		set_name(record, "path", event, &event->target);
	set_choices(record, event);
	set_detail(record, operation->detail, event);
}

const char *event_endpoint(const json_t *record)
{
	const char *address = get_text(record, "address");
	json_int_t port = get_number(record, "port");

	if (!address || !port)
		return address;
	return strchr(address, ':') ? format("[%s]:%lld", address, port) : format("%s:%lld", address, port);
}

static const char *caller_text(const json_t *record)
{
	const char *from = get_text_or(record, "from", "other callers");
	json_int_t job = get_number(record, "actor_job");

	if (!json_object_get(record, "actor_uid"))
		return from;
	return format("uid %lld%s at %s", get_number(record, "actor_uid"), job ? format(" in job %lld", job) : "",
		      from);
}

static const char *field_text(const json_t *record, const char *key)
{
	const json_t *value = json_object_get(record, key);

	if (same(key, "endpoint"))
		return event_endpoint(record);
	if (same(key, "caller"))
		return caller_text(record);
	/* A routine event stands for checks on any number of them. */
	if (same(key, "process"))
		return get_flag(record, "routine") ? "processes"
						   : format("process %lld", get_number(record, "target_pid"));
	return json_is_integer(value) ? json_line(value) : json_string_value(value);
}

/* Returns NULL if a field is missing. */
static const char *fill_in(const char *pattern, const json_t *record)
{
	strings parts = split(pattern, '{');

	for (size_t i = 1; i < parts.count; i++) {
		strings halves = split(parts.items[i], '}');
		const char *value = field_text(record, halves.items[0]);

		if (!value || !*value)
			return NULL;
		parts.items[i] = format("%s%s", value, halves.items[1]);
	}
	return join(parts, "");
}

const char *event_phrase(const json_t *record)
{
	const char *name = get_text_or(record, "op", "?");
	int op = find_operation(name);
	strings parts = words(format("%s[ by {comm}]", op < 0 ? "{op}" : operations[op].phrase), "[]");

	FOR_EACH(part, parts) {
		const char *text = fill_in(*part, record);

		*part = text ? text : part == parts.items ? name : "";
	}
	return printable(join(parts, ""));
}

const char *change_phrase(const json_t *change)
{
	const char *kind = get_text_or(change, "change", "changed"), *reason = get_text(change, "reason");

	return printable(format("%s by %s on %s%s%s",
				same(kind, "quarantine") ? "quarantined"
				: same(kind, "lift")	 ? "quarantine lifted"
				: same(kind, "refresh")	 ? "policy refreshed"
							 : kind,
				get_text_or(change, "by", "?"), get_text_or(change, "from", "?"), reason ? ": " : "",
				reason ?: ""));
}
