#include "records/job.h"

#include "util/files.h"

enum field_type { TEXT, NUMBER, TREE };

#define FIELD(name, type) {#name, offsetof(struct job, name), type}

/* A new epilog reads an old prolog's record, so a field keeps its name and meaning. */
static const struct field {
	const char *key;
	size_t offset;
	enum field_type type;
} fields[] = {
	FIELD(kind, NUMBER),	    FIELD(phase, NUMBER),     FIELD(run, TEXT),		 FIELD(cluster, TEXT),
	FIELD(node, TEXT),	    FIELD(user, TEXT),	      FIELD(account, TEXT),	 FIELD(partition, TEXT),
	FIELD(id, NUMBER),	    FIELD(restart, NUMBER),   FIELD(uid, NUMBER),	 FIELD(started, NUMBER),
	FIELD(nodes, NUMBER),	    FIELD(alias, TEXT),	      FIELD(choice, TEXT),	 FIELD(reason, TEXT),
	FIELD(profiles, TREE),	    FIELD(warnings, TREE),    FIELD(step_choices, TREE), FIELD(build, TEXT),
	FIELD(cgroup, TEXT),	    FIELD(binding, NUMBER),   FIELD(cgroup_id, NUMBER),	 FIELD(has_extern, NUMBER),
	FIELD(has_batch, NUMBER),   FIELD(last_seen, NUMBER), FIELD(log_dir, TEXT),	 FIELD(accounting, TEXT),
	FIELD(keep_loaded, NUMBER),
};

bool job_has_runner(const struct job *job)
{
	return job->kind == JOB_COMMAND || job->kind == JOB_SELFTEST;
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
		else
			json_object_set(state, field->key, *(json_t *const *)value);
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
		else
			*(json_t **)value = json_object_get(state, field->key);
	}
	return (job->run && job->node && job->log_dir) || fail("%s is damaged", job_file(job, "job.json"));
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

const char *profile_names(const json_t *profiles)
{
	strings names = {0};
	json_t *profile;
	size_t index;

	json_array_foreach(profiles, index, profile)
		APPEND(names, get_text_or(profile, "name", "?"));
	return join(names, ",");
}

bool job_save_rules(const struct job *job, json_t *rules)
{
	return write_state(job_file(job, "rules.json"), json_pack("{sO}", "rules", rules), 0600);
}

json_t *job_load_rules(const struct job *job)
{
	return json_object_get(read_state(job_file(job, "rules.json")), "rules");
}
