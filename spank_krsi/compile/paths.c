/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/paths.h"

#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "compile/links.h"
#include "state.h"
#include "util/files.h"
#include "util/subprocess.h"

#define SERVER_TIMEOUT (5LL * SECOND)
#define MAX_BATCHES 64 /* further mounts share one more */
/* A user's links must not fill a policy. A path's real name is free, if it is of a usual length. */
#define MAX_FOUND_SIZE (128 << 10)
#define USUAL_LENGTH 512

const char *follow_symlinks(const char *path)
{
	struct walk walk = {.reached = "", .rest = path};

	walk_advance(&walk, NULL, NULL);
	return walk_result(&walk);
}

struct search {
	const struct path_request *request;
	struct walk walk;
	strings names, links; /* once a server's process has answered */
	bool is_cut_short;
};

/* The searches that wait for one server. */
struct batch {
	const struct mount *mount;
	struct job_facts *job;
	LIST(struct search *) searches;
	struct subprocess subprocess;
};

/* What its process prints: a search's index, one of these, a name or nothing, and a NUL. */
enum finding { FOUND_NAME = '=', FOUND_LINK = '>', FOUND_USERS_LINK = 'u', FOUND_TOO_MUCH = '!' };

static void print_findings(size_t index, strings names, enum finding more)
{
	FOR_EACH(name, names)
		printf("%zu%c%s%c", index, FOUND_NAME, *name, 0);
	if (more != FOUND_NAME)
		printf("%zu%c%c", index, more, 0);
	fflush(stdout);
}

static bool take_groups(const struct job_facts *job)
{
	LIST(gid_t) groups = {0};
	uint64_t gid;

	FOR_EACH(group, job->groups)
		if (parse_number(*group, UINT32_MAX, &gid))
			APPEND(groups, (gid_t)gid);
	return setgroups(groups.count, groups.items) == 0 &&
	       setegid(job->looked_up && job->gid ? job->gid : KRSI_NOBODY_UID) == 0;
}

static bool finish_searches(const void *argument)
{
	const struct batch *batch = argument;
	bool is_root = geteuid() == 0, has_user = is_root && batch->job->uid != (uid_t)-1;
	size_t links = 0;

	if (is_root && !take_groups(batch->job))
		return fail("%m");
	for (size_t i = 0; i < batch->searches.count; i++) {
		struct search *search = batch->searches.items[i];

		/* A user's own profile must learn nothing that only root can see. */
		if (has_user && search->request->is_users && seteuid(batch->job->uid) < 0)
			return fail("%m");
		walk_advance(&search->walk, NULL, geteuid() ? NULL : batch->job);
		FOR_EACH(link, search->walk.links)
			printf("%zu%c%s%c", i, FOUND_LINK, *link, 0);
		print_findings(i, walk_names(&search->walk),
			       search->walk.met_users_link ? FOUND_USERS_LINK : FOUND_NAME);
	}
	if (has_user && seteuid(batch->job->uid) < 0)
		return fail("%m");
	for (size_t i = 0; i < batch->searches.count; i++) {
		const struct search *search = batch->searches.items[i];
		strings names = {0};
		bool is_whole = !search->request->rule->follows_links || *search->walk.rest ||
				scan_links(search->walk.reached, search->walk.user, &links, &names);

		print_findings(i, names, is_whole ? FOUND_NAME : FOUND_TOO_MUCH);
	}
	return true;
}

static void read_findings(const struct batch *batch)
{
	const char *answer = batch->subprocess.output, *end = answer + batch->subprocess.size;

	for (; answer < end && answer + strlen(answer) < end; answer += strlen(answer) + 1) {
		char *finding;
		size_t index = strtoul(answer, &finding, 10);
		struct search *search = index < batch->searches.count && *finding ? batch->searches.items[index] : NULL;

		if (!search)
			return;
		search->walk.met_users_link |= *finding == FOUND_USERS_LINK;
		search->is_cut_short |= *finding == FOUND_TOO_MUCH;
		if (*finding == FOUND_NAME || *finding == FOUND_LINK)
			APPEND(*(*finding == FOUND_NAME ? &search->names : &search->links), finding + 1);
	}
}

static void collect_batch(struct batch *batch, int64_t deadline, strings *warnings)
{
	const struct search *last = batch->searches.items[batch->searches.count - 1];
	bool finished = subprocess_finish(&batch->subprocess, deadline);

	read_findings(batch);
	if (finished)
		return;
	APPEND(*warnings,
	       format("%s doesn't answer, so symlinks in rule paths there were not followed", batch->mount->point));
	/* What a user can make slow says nothing of the server. */
	if (!last->names.count && !last->request->is_users && mount_may_hang(batch->mount))
		APPEND(batch->job->silent_mounts, batch->mount->point);
}

/* Each server gets a process of its own, so a dead one delays no other. */
static void ask_servers(struct search *searches, size_t count, struct job_facts *job, strings *warnings)
{
	LIST(struct batch) batches = {0};
	int64_t deadline;

	for (size_t i = 0; i < count; i++) {
		const struct mount *mount = searches[i].walk.waits_for;
		size_t at = 0;

		if (!mount || contains(job->silent_mounts, mount->point))
			continue;
		while (at < batches.count && at < MAX_BATCHES && batches.items[at].mount != mount)
			at++;
		if (at == batches.count)
			APPEND(batches, {.mount = mount, .job = job});
		APPEND(batches.items[at].searches, &searches[i]);
	}
	if (batches.count && !look_up_user(job))
		APPEND(*warnings,
		       format("symlinks that only the user's groups may see were not followed: %s", last_error()));
	deadline = deadline_within(SERVER_TIMEOUT + (int64_t)count);
	FOR_EACH(batch, batches)
		subprocess_start(&batch->subprocess, finish_searches, batch);
	FOR_EACH(batch, batches)
		collect_batch(batch, deadline, warnings);
}

/* Does what can't hang, and needs no other uid. */
static struct search begin_search(const struct path_request *request, const mounts *table, uid_t user)
{
	struct search search = {
		request, .walk = {"", request->path, user, .distrusts_users = request->rule->verdict == KRSI_ALLOW}};

	if (!request->is_users)
		walk_advance(&search.walk, table, NULL);
	if (!search.walk.waits_for && (request->is_users || request->rule->follows_links))
		search.walk.waits_for = mount_holding(*table, walk_result(&search.walk));
	return search;
}

static void end_search(const struct search *search, mounts table, size_t *found_size, strings *warnings)
{
	const struct path_request *request = search->request;
	const char *written = walk_result(&(struct walk){.reached = "", .rest = request->path});
	strings names = search->names.count ? search->names : walk_names(&search->walk);
	strings links = search->names.count ? search->links : search->walk.links;
	bool is_cut_short = search->is_cut_short;

	FOR_EACH(link, links)
		APPEND(*request->links, *link);
	FOR_EACH(name, names) {
		if (!same(*name, written) && (name > names.items || strlen(*name) > USUAL_LENGTH) &&
		    (*found_size += strlen(*name)) > MAX_FOUND_SIZE) {
			is_cut_short = true;
			continue;
		}
		APPEND(*request->results, *name);
		add_aliases(table, *name, request->results);
	}
	/* The written name stays too, so that a symlink can't be replaced or written around. */
	if (!contains(names, written))
		APPEND(*request->results, written);
	if (search->walk.met_users_link)
		APPEND(*warnings,
		       format("%s: rule %s allows %.200s, but doesn't follow the user's symlink in it, only root's; name its target",
			      request->rule->origin, request->rule->id, request->path));
	if (is_cut_short)
		APPEND(*warnings,
		       format("rule %s covers all in %.200s, but not all that symlinks there lead to, since they are too many or too slow",
			      request->rule->id, request->path));
}

bool resolve_paths(path_requests requests, struct job_facts *job, strings *warnings)
{
	struct search *searches = allocate(requests.count * sizeof(*searches));
	size_t found_size = 0;
	mounts table;

	FOR_EACH(request, requests)
		if (job->is_sample)
			APPEND(*request->results, request->path);
	if (!requests.count || job->is_sample)
		return true;
	table = mounts_read();
	if (!table.count)
		return fail("can't read this node's mounts; is /proc mounted?");
	for (size_t i = 0; i < requests.count; i++)
		searches[i] = begin_search(&requests.items[i], &table, job->uid);
	ask_servers(searches, requests.count, job, warnings);

	table = mounts_read(); /* the walks may have triggered automounts */
	for (size_t i = 0; i < requests.count; i++)
		end_search(&searches[i], table, &found_size, warnings);
	return true;
}
