/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/paths.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compile/mounts.h"
#include "util/files.h"
#include "util/subprocess.h"

#define SERVER_TIMEOUT (5LL * SECOND)
#define MAX_SYMLINKS 40
#define MAX_BATCHES 64 /* further mounts share one more */

struct walk {
	const char *reached; /* has no symlinks; "" for the root */
	const char *rest;
	bool distrusts_users; /* a user could point an allow rule anywhere with a symlink of their own */
	bool met_users_link;
	const struct mount *waits_for;
};

static void go_up(struct walk *walk)
{
	const char *slash = strrchr(walk->reached, '/');

	walk->reached = copy_text(walk->reached, slash ? (size_t)(slash - walk->reached) : 0);
}

/* What root may not see on a server that squashes it, the job's user may. */
static bool stat_link(const char *path, const struct job_facts *job, struct stat *status, char *target, ssize_t *length)
{
	bool found = lstat(path, status) == 0, as_user = !found && errno == EACCES && job && seteuid(job->uid) == 0;

	found = found || (as_user && lstat(path, status) == 0);
	*length = found && S_ISLNK(status->st_mode) ? readlink(path, target, PATH_MAX) : 0;
	if (as_user && seteuid(0) < 0)
		abort();
	return found;
}

/* With `avoided`, stops before a mount that may hang. Otherwise it stops where nothing exists. */
static void advance(struct walk *walk, const mounts *avoided, const struct job_facts *job)
{
	char target[PATH_MAX];

	for (int links = 0; *(walk->rest += strspn(walk->rest, "/"));) {
		size_t length = strcspn(walk->rest, "/");
		const char *next = format("%s/%.*s", walk->reached, (int)length, walk->rest);
		struct stat status;
		ssize_t target_length;

		if (length <= 2 && strspn(walk->rest, ".") == length) {
			if (length == 2)
				go_up(walk);
			walk->rest += length;
			continue;
		}
		if (avoided && (walk->waits_for = mount_holding(*avoided, next)) && mount_may_hang(walk->waits_for))
			return;
		walk->waits_for = NULL;
		/* /proc/self is another process for us than for the job. */
		if (after_prefix(next, "/proc/") || !stat_link(next, job, &status, target, &target_length))
			return;
		if (target_length <= 0) {
			walk->reached = next;
			walk->rest += length;
			continue;
		}
		walk->met_users_link = walk->distrusts_users && status.st_uid != 0;
		if (walk->met_users_link || ++links > MAX_SYMLINKS)
			return;
		walk->rest = format("%.*s%s", (int)target_length, target, walk->rest + length);
		if (target[0] == '/')
			walk->reached = "";
	}
}

static const char *result_of(const struct walk *walk)
{
	strings names = words(format("%s/%s", walk->reached, walk->rest), "/"), kept = {0};

	FOR_EACH(name, names) {
		if (same(*name, ".."))
			kept.count -= kept.count > 0;
		else if (!same(*name, "."))
			APPEND(kept, *name);
	}
	return format("/%s", join(kept, "/"));
}

const char *follow_symlinks(const char *path)
{
	struct walk walk = {.reached = "", .rest = path};

	advance(&walk, NULL, NULL);
	return result_of(&walk);
}

/* The walks that wait for one server. */
struct batch {
	const struct mount *mount;
	struct job_facts *job;
	LIST(struct walk *) walks;
	struct subprocess subprocess;
};

static bool finish_walks(const void *argument)
{
	const struct batch *batch = argument;
	LIST(gid_t) groups = {0};
	uint64_t gid;

	FOR_EACH(group, batch->job->groups)
		if (parse_number(*group, UINT32_MAX, &gid))
			APPEND(groups, (gid_t)gid);
	if (geteuid() == 0 && setgroups(groups.count, groups.items) < 0)
		return fail("%m");
	FOR_EACH(walk, batch->walks) {
		advance(*walk, NULL, geteuid() ? NULL : batch->job);
		printf("%c%s%c", (*walk)->met_users_link ? 'u' : '-', result_of(*walk), 0);
		fflush(stdout);
	}
	return true;
}

static void collect_batch(struct batch *batch, int64_t deadline, strings *warnings)
{
	bool finished = subprocess_finish(&batch->subprocess, deadline);
	const char *answer = batch->subprocess.output, *end = answer + batch->subprocess.size;

	if (!finished) {
		APPEND(*warnings, format("%s doesn't answer, so symlinks in rule paths there were not followed",
					 batch->mount->point));
		APPEND(batch->job->silent_mounts, batch->mount->point);
	}
	FOR_EACH(walk, batch->walks) {
		if (answer >= end || answer + strlen(answer) >= end)
			return;
		**walk = (struct walk){.reached = "", .rest = answer + 1, .met_users_link = *answer == 'u'};
		answer += strlen(answer) + 1;
	}
}

/* Each server gets a process of its own, so a dead one delays no other. */
static void ask_servers(struct walk *walks, size_t count, struct job_facts *job, strings *warnings)
{
	LIST(struct batch) batches = {0};
	int64_t deadline;

	for (size_t i = 0; i < count; i++) {
		size_t at = 0;

		if (!walks[i].waits_for || contains(job->silent_mounts, walks[i].waits_for->point))
			continue;
		while (at < batches.count && at < MAX_BATCHES && batches.items[at].mount != walks[i].waits_for)
			at++;
		if (at == batches.count)
			APPEND(batches, {.mount = walks[i].waits_for, .job = job});
		APPEND(batches.items[at].walks, &walks[i]);
	}
	if (batches.count && !look_up_user(job))
		APPEND(*warnings,
		       format("symlinks that only the user's groups may see were not followed: %s", last_error()));
	deadline = deadline_within(SERVER_TIMEOUT + (int64_t)count);
	FOR_EACH(batch, batches)
		subprocess_start(&batch->subprocess, finish_walks, batch);
	FOR_EACH(batch, batches)
		collect_batch(batch, deadline, warnings);
}

bool resolve_paths(path_requests requests, struct job_facts *job, strings *warnings)
{
	struct walk *walks = allocate(requests.count * sizeof(*walks));
	mounts table;

	FOR_EACH(request, requests)
		if (job->is_sample)
			APPEND(*request->results, request->path);
	if (!requests.count || job->is_sample)
		return true;
	table = mounts_read();
	if (!table.count)
		return fail("can't read this node's mounts; is /proc mounted?");
	for (size_t i = 0; i < requests.count; i++) {
		walks[i] = (struct walk){"", requests.items[i].path,
					 .distrusts_users = requests.items[i].rule->verdict == KRSI_ALLOW};
		advance(&walks[i], &table, NULL);
	}
	ask_servers(walks, requests.count, job, warnings);

	table = mounts_read(); /* the walks may have triggered automounts */
	for (size_t i = 0; i < requests.count; i++) {
		const struct path_request *request = &requests.items[i];
		const char *written = result_of(&(struct walk){.reached = "", .rest = request->path}),
			   *real = result_of(&walks[i]);

		/* The written name stays too, so that a symlink can't be replaced or written around. */
		APPEND(*request->results, real);
		if (!same(written, real))
			APPEND(*request->results, written);
		add_aliases(table, real, request->results);
		if (walks[i].met_users_link)
			APPEND(*warnings,
			       format("%s: rule %s allows %.200s, but doesn't follow the user's symlink in it, only root's; name its target",
				      request->rule->origin, request->rule->id, request->path));
	}
	return true;
}
