/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/local.h"
#include "enforce/binding.h"
#include "enforce/cgroup.h"
#include "util/files.h"

#define MAX_PIDS_SHOWN 10

typedef LIST(uint32_t) uids;

static bool check_not_confined(enum job_kind kind, int64_t uid)
{
	jobs all = jobs_load();

	FOR_EACH(other, all)
		if (other->phase == JOB_CONFINED && other->kind == kind && (kind == JOB_EVERYONE || other->uid == uid))
			return fail(
				"%s is already confined by %s, and nothing was changed; to change it, run krsi release first",
				other->user ? other->user : "everyone", selection_names(other->profiles));
	return true;
}

static bool bind_users(struct job *job, const struct pinned *pinned, uint32_t slot, void *context)
{
	const uids *spared = context;

	if (!check_not_confined(job->kind, job->uid))
		return false;
	if (job->kind == JOB_USER)
		return binding_add_user(pinned, slot, (uint32_t)job->uid);
	return binding_add_everyone(pinned, slot, spared->items, spared->count);
}

/* Root's are Slurm's own. */
static const char *processes_in(const char *cgroup)
{
	strings names = cgroup ? list_directory("/proc") : (strings){0}, pids = {0};
	uint64_t pid;

	FOR_EACH(name, names) {
		const char *text = parse_number(*name, INT32_MAX, &pid)
					   ? read_file(format("/proc/%s/cgroup", *name), 1 << 16, NULL)
					   : NULL,
			   *directory = text ? cgroup_directory(text) : NULL,
			   *status = directory && path_beneath(directory, cgroup)
					     ? read_file(format("/proc/%s/status", *name), 1 << 20, NULL)
					     : NULL;

		if (status && !strstr(status, "\nUid:\t0\t"))
			APPEND(pids, *name);
	}
	if (pids.count > MAX_PIDS_SHOWN)
		return format("%s and %zu more", join((strings){pids.items, MAX_PIDS_SHOWN}, ", "),
			      pids.count - MAX_PIDS_SHOWN);
	return pids.count ? join(pids, ", ") : "none in its cgroup now";
}

static bool is_among(const uids *list, int64_t uid)
{
	FOR_EACH(each, *list)
		if (*each == uid)
			return true;
	return false;
}

/* A task has one binding, and a job's comes first. */
static void list_uncovered(const struct job *confinement, const uids *spared)
{
	jobs all = jobs_load();

	FOR_EACH(job, all) {
		bool is_theirs =
			confinement->kind == JOB_USER ? job->uid == confinement->uid : !is_among(spared, job->uid);

		if (!is_theirs || !job->binding || job->phase == JOB_REFUSED || job->kind == JOB_EVERYONE ||
		    job->kind == JOB_VOUCH || same(job->run, confinement->run))
			continue;
		if (job->kind == JOB_USER)
			printf("It doesn't cover %s, who stays under %s.\n", printable(job->user ?: "?"),
			       selection_names(job->profiles));
		else
			printf("It doesn't cover job %" PRId64 ", which keeps its policy %s. Its processes: %s.\n",
			       job->id, printable(selection_names(job->profiles)), processes_in(job->cgroup));
	}
}

static bool confine(struct landing landing, const char *profiles, const char *whom)
{
	struct job job;

	if (!check_not_confined(landing.kind, landing.facts.uid) || !land_locally(&landing, profiles, &job))
		return false;
	printf("%s now confines %s, until krsi release or a reboot (see: krsi why %" PRId64 ")\n", profiles,
	       printable(whom), job.id);
	list_uncovered(&job, landing.context);
	return true;
}

int command_confine(const char *about, int count, char **arguments)
{
	strings users = {0}, exceptions = {0};
	const struct option_spec options[] = {
		{"user", 'u', "NAME", "Confine this user; may be repeated", .values = &users},
		{"except-user", 0, "NAME", "Confine every uid from 1000 but this one; may be repeated",
		 .values = &exceptions},
		{0},
	};
	strings operands =
		parse_options(&(struct usage){"krsi confine", "PROFILE", about, 1, 1}, options, count, arguments);
	struct node node;
	uids spared = {0};
	struct landing landing = {.node = &node, .kind = JOB_USER, .bind = bind_users, .context = &spared};

	if (!need_root("confine") ||
	    !(!users.count != !exceptions.count || fail("give either --user NAME or --except-user NAME")) ||
	    !node_configure_from_file(&node))
		return give_up();
	FOR_EACH(user, users) {
		landing.facts = (struct job_facts){0};
		if (!set_confined_user(&landing.facts, *user) || !confine(landing, operands.items[0], *user))
			return give_up();
	}
	FOR_EACH(user, exceptions) {
		if (!set_user(&landing.facts, *user))
			return give_up();
		APPEND(spared, landing.facts.uid);
	}
	/* There is no one user, so nothing to look up for ${user} or ${home}. */
	landing.facts = (struct job_facts){.uid = (uid_t)-1, .looked_up = true};
	landing.kind = JOB_EVERYONE;
	return users.count || confine(landing, operands.items[0], format("every user but %s", join(exceptions, ", ")))
		       ? EXIT_YES
		       : give_up();
}
