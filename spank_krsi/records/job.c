/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/job.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/files.h"

#define NOTE_PREFIX "note."

enum field_type { TEXT, NUMBER, CHOICE, FLAG, TEXTS, PROFILES };

/* clang-format off */
#define TYPE_OF(member) _Generic(((struct job *)0)->member, \
	const char *: TEXT, int64_t: NUMBER, unsigned: CHOICE, bool: FLAG, strings: TEXTS, selection: PROFILES)
#define FIELD_AS(key, member) {key, offsetof(struct job, member), TYPE_OF(member)}
#define FIELD(member) FIELD_AS(#member, member)

/* A new epilog reads an old prolog's record, so a field keeps its key and meaning. */
static const struct field {
	const char *key;
	size_t offset;
	enum field_type type;
} fields[] = {
	FIELD(kind), FIELD(phase), FIELD(run), FIELD(cluster), FIELD(node), FIELD(user), FIELD(account),
	FIELD(partition), FIELD(id), FIELD(restart), FIELD(uid), FIELD(started), FIELD(nodes), FIELD(alias),
	FIELD(choice), FIELD(reason), FIELD(profiles), FIELD(warnings), FIELD(step_choices),
	FIELD_AS("build", build_id), FIELD(cgroup), FIELD(binding), FIELD(cgroup_id), FIELD(has_extern),
	FIELD(has_batch), FIELD(last_seen), FIELD(log_dir), FIELD(accounting), FIELD(keep_loaded), FIELD(replaces),
	FIELD(awaits_user), FIELD(goes_by_groups), FIELD(may_be_salloc), FIELD(groups), FIELD(node_list), FIELD(het_id),
	FIELD(workdir), FIELD(typed_choice), FIELD(edits), FIELD(scratch), FIELD(slurm_gids), FIELD(last_order),
	FIELD(is_quarantined), FIELD(is_adopted), FIELD(is_unvetted), FIELD(companions), FIELD(joins),
	FIELD(has_alert_command), FIELD(qos), FIELD(reservation), FIELD(exempted), FIELD(details), FIELD(home),
	FIELD(spool), FIELD(private_dirs),
};
/* clang-format on */

bool job_has_runner(const struct job *job)
{
	return job->kind == JOB_COMMAND || job->kind == JOB_SELFTEST;
}

bool job_is_recorded(const struct job *job)
{
	return job->kind != JOB_SELFTEST && job->kind != JOB_VOUCH;
}

bool job_needs_policy(const struct job *job)
{
	return job->reason || selection_enforces(job->profiles);
}

struct job_facts job_facts_of(const struct job *job)
{
	return (struct job_facts){.id = (uint64_t)job->id,
				  .uid = (uid_t)job->uid,
				  .user = job->user,
				  .account = job->account,
				  .partition = job->partition,
				  .qos = job->qos,
				  .reservation = job->reservation,
				  .node = job->node,
				  .node_list = job->node_list,
				  .het_id = job->het_id,
				  .workdir = job->workdir,
				  .scratch = job->scratch,
				  .private_dirs = job->private_dirs,
				  .knows_private_dirs = job->private_dirs.count || job->kind != JOB_SLURM,
				  .has_batch_script = job->kind == JOB_SLURM,
				  .may_be_salloc = job->may_be_salloc,
				  .slurm_gids = job->slurm_gids};
}

void job_note_variables(struct job *job, const struct job_facts *facts)
{
	job->workdir = facts->workdir;
	job->home = facts->home ?: job->home;
	job->spool = facts->spool ?: job->spool;
	job->private_dirs = facts->private_dirs;
}

const char *job_file(const struct job *job, const char *name)
{
	return format("%s/%s", job->directory, name);
}

bool job_save(const struct job *job)
{
	json_t *state = json_object();

	for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
		const void *value = (const char *)job + field->offset;

		if (field->type == TEXT)
			set_text(state, field->key, *(const char *const *)value);
		else if (field->type == NUMBER)
			set_number(state, field->key, *(const int64_t *)value);
		else if (field->type == CHOICE)
			set_number(state, field->key, *(const unsigned *)value);
		else if (field->type == FLAG)
			set_number(state, field->key, *(const bool *)value);
		else if (field->type == TEXTS)
			set_strings(state, field->key, *(const strings *)value);
		else
			json_object_set_new(state, field->key, selection_json(*(const selection *)value));
	}
	return write_state(job_file(job, "job.json"), state, 0600);
}

bool job_load(struct job *job, const char *directory)
{
	json_t *state;

	*job = (struct job){.directory = directory};
	if (!(state = read_state(job_file(job, "job.json"))))
		return false;
	for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
		void *value = (char *)job + field->offset;

		if (field->type == TEXT)
			*(const char **)value = get_text(state, field->key);
		else if (field->type == NUMBER)
			*(int64_t *)value = get_number(state, field->key);
		else if (field->type == CHOICE)
			*(unsigned *)value = (unsigned)get_number(state, field->key);
		else if (field->type == FLAG)
			*(bool *)value = get_number(state, field->key);
		else if (field->type == TEXTS)
			*(strings *)value = get_strings(state, field->key);
		else
			*(selection *)value = selection_from_json(json_object_get(state, field->key));
	}
	/* There may have been no room to say so. */
	if (after_prefix(basename(directory), ENDED_PREFIX))
		job->phase = JOB_ENDED;
	return (job->run && job->node && job->log_dir) || fail("%s is damaged", job_file(job, "job.json"));
}

jobs job_with_companions(const struct job *job)
{
	struct job companion;
	jobs all = {0};

	APPEND(all, *job);
	FOR_EACH(directory, job->companions)
		if (job_load(&companion, *directory))
			APPEND(all, companion);
	return all;
}

jobs jobs_load(void)
{
	strings names = list_directory(JOBS_DIR);
	jobs all = {0};
	struct job job;

	FOR_EACH(name, names)
		if (job_load(&job, format(JOBS_DIR "/%s", *name)))
			APPEND(all, job);
	return all;
}

static const char *note_path(const char *directory, int64_t uid, enum job_note note)
{
	return note == NOTE_REFUSED ? format("%s/" NOTE_PREFIX "refused", directory)
				    : format("%s/" NOTE_PREFIX "unconfined.%" PRId64, directory, uid);
}

void job_leave_note(const char *directory, int64_t uid, enum job_note note)
{
	if (!make_trusted_directory(JOBS_DIR, 0700))
		return;
	mkdir(directory, 0700);
	unlink(note_path(directory, uid, note == NOTE_REFUSED ? NOTE_UNCONFINED : NOTE_REFUSED));
	mknod(note_path(directory, uid, note), S_IFREG | 0600, 0);
}

enum job_note job_read_note(const char *directory, int64_t uid)
{
	if (exists(note_path(directory, uid, NOTE_REFUSED)))
		return NOTE_REFUSED;
	return exists(note_path(directory, uid, NOTE_UNCONFINED)) ? NOTE_UNCONFINED : NOTE_NONE;
}

bool job_has_note(const char *directory)
{
	OPEN_DIRECTORY DIR *files = opendir(directory);

	for (const char *name; (name = next_name(files));)
		if (after_prefix(name, NOTE_PREFIX))
			return true;
	return false;
}
