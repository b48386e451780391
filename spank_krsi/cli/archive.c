/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/archive.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "accounting/client.h"
#include "accounting/message.h"
#include "cli/cli.h"
#include "compile/paths.h"
#include "records/journal.h"
#include "records/outline.h"
#include "site/controller.h"
#include "util/files.h"

#define SLURM_TIMEOUT (10LL * SECOND)
#define JOBS_A_QUERY 500
#define EPILOG_TIME (15LL * SECOND)

static bool note_job(const json_t *record, void *context)
{
	*(json_int_t *)context = get_number(record, "job");
	return true;
}

/* Each line is a raw id and the id as Slurm prints it. */
static json_int_t ask_slurm(const char *const *command, const char *alias)
{
	const char *output = run_slurm_command(command, SLURM_TIMEOUT);
	strings fields = words(output ? output : "", "| \n");
	uint64_t id;

	for (size_t i = 1; i < fields.count; i++)
		if (same(fields.items[i], alias) && parse_number(fields.items[i - 1], INT64_MAX, &id))
			return (json_int_t)id;
	return 0;
}

static bool find_raw_id(const struct archive *archive, const char *text, json_int_t *id)
{
	const char *mark = text + strspn(text, "0123456789");
	struct archive by_alias = *archive;
	uint64_t first, second = 0;

	if (!parse_number(copy_text(text, (size_t)(mark - text)), INT64_MAX / 2, &first) ||
	    (*mark && (!strchr("_+", *mark) || !parse_number(mark + 1, UINT32_MAX, &second))))
		return fail("'%.80s' is not a job id; write it as Slurm does: 41, 41_3 or 41+1", text);
	/* The components of a heterogeneous job have consecutive ids. */
	*id = *mark == '_' ? 0 : (json_int_t)(first + second);
	by_alias.query = (struct query){.alias = text, .cluster = archive->query.cluster, .skips_warnings = true};
	if (*mark == '_' && !archive_read(&by_alias, note_job, id))
		return false;
	if (*mark == '_' && !*id)
		*id = ask_slurm((const char *[]){"squeue", "-hr", "-tall", "-o%A|%i", "-j", text, NULL}, text);
	if (*mark == '_' && !*id)
		*id = ask_slurm((const char *[]){"sacct", "-XnP", "-oJobIDRaw,JobID", "-j", text, NULL}, text);
	return true;
}

static bool standardise_time(const char **text)
{
	int64_t time;

	return !*text || (parse_time(*text, &time) && (*text = time_text(time)));
}

static bool has_only_local_jobs(const struct archive *archive)
{
	uint64_t id;

	FOR_EACH(job, archive->jobs)
		if (!parse_number(*job, INT64_MAX, &id) || id <= FIRST_LOCAL_ID)
			return false;
	return archive->jobs.count;
}

static bool choose_cluster(struct archive *archive)
{
	const char *own = slurm_conf_get(&archive->node.conf, "ClusterName", archive->node.conf.found ? "" : NULL),
		   *wanted = archive->query.cluster ?: getenv("SLURM_CLUSTERS");

	if (archive->query.cluster && (!*wanted || strchr(wanted, ',') || same(wanted, "all")))
		return fail("-M takes the name of one cluster");
	if (!wanted || !*wanted || strchr(wanted, ',') || same(wanted, "all") || has_only_local_jobs(archive))
		wanted = own;
	archive->query.cluster = wanted ? lower_case(wanted) : NULL;
	archive->is_other_cluster = wanted && !(own && same(lower_case(own), archive->query.cluster));
	if (archive->is_other_cluster) {
		archive->doubt =
			archive->doubt
				?: format("cluster %s may keep its records elsewhere; ask on one of its hosts", wanted);
		setenv("SLURM_CLUSTERS", archive->query.cluster, 1); /* for squeue and sacct */
	}
	return true;
}

static void add_path(struct query *query, const char *path)
{
	json_t *record = json_object();

	/* As a record would have it, if it is not UTF-8. */
	set_text(record, "path", path);
	add_once(&query->paths, get_text(record, "path"));
}

/* Records have real names. But this host's links needn't be those that the job's node had. */
static bool standardise_path(struct query *query, const char *path)
{
	strings names, kept = {0};

	if (!*path)
		return fail("--path needs a file or a directory");
	if (*path == '@') {
		add_path(query, path);
		return true;
	}
	if (*path != '/' && !current_directory())
		return fail("can't tell the current directory: %m");
	path = *path == '/' ? path : format("%s/%s", current_directory(), path);
	names = words(path, "/");
	FOR_EACH(name, names) {
		if (same(*name, ".."))
			kept.count -= kept.count > 0;
		else if (!same(*name, "."))
			APPEND(kept, *name);
	}
	add_path(query, format("/%s", join(kept, "/")));
	add_path(query, follow_symlinks(path));
	return true;
}

bool archive_prepare(struct archive *archive, strings more_jobs)
{
	struct query *query = &archive->query;

	FOR_EACH(job, more_jobs)
		APPEND(archive->jobs, *job);
	if (archive->jobs.count)
		archive->jobs = split(join(archive->jobs, ","), ',');
	if (!configure_read_only(&archive->node) || !standardise_time(&query->since) ||
	    !standardise_time(&query->until) || (archive->path && !standardise_path(query, archive->path)))
		return false;
	if (archive->node.doubt && !archive->is_local && !has_only_local_jobs(archive)) {
		archive->doubt = archive->node.doubt;
		complain("warning: %s; showing only this node's records", archive->doubt);
	}
	munge_socket = slurm_conf_munge_socket(&archive->node.conf);
	if (!choose_cluster(archive))
		return false;
	FOR_EACH(job, archive->jobs) {
		json_int_t id;

		/* A step's id names its job. */
		if (!find_raw_id(archive, split(*job, '.').items[0], &id))
			return false;
		APPEND(query->jobs, id);
		archive->is_local |= id > FIRST_LOCAL_ID;
	}
	return true;
}

struct filtering {
	const struct archive *archive;
	record_reader *reader;
	void *context;
};

static bool read_if_of_cluster(const json_t *record, void *context)
{
	const struct filtering *filtering = context;

	return !same(get_text(record, "cluster"), filtering->archive->query.cluster) ||
	       filtering->reader(record, filtering->context);
}

/* An older service knows only some of a query's fields, and keeps profiles among the records. */
static bool read_if_asked_for(const json_t *record, void *context)
{
	const struct filtering *filtering = context;
	const struct query *query = &filtering->archive->query;
	bool is_asked_for =
		query->text_of ? is_type(record, "profile")
			       : is_type(record, "source") || is_type(record, "jobs") || query_matches(query, record);

	return !is_asked_for || filtering->reader(record, filtering->context);
}

bool archive_read(struct archive *archive, record_reader *reader, void *context)
{
	const char *address = archive->is_local ? NULL : archive->node.site.accounting;
	CLOSED int service = address ? service_connect(address) : -1;
	struct filtering filtering = {archive, reader, context};

	if (service >= 0)
		return service_query(address, service, &archive->query, read_if_asked_for, &filtering) ||
		       fail_within("the accounting service at %s", address);
	if (address && !archive->query.skips_warnings)
		complain("warning: can't reach the accounting service at %s: %s; showing only this node's records",
			 address, last_error());
	if (address)
		archive->doubt = "the accounting service can't be reached";
	archive->is_local = true;
	if (archive->is_other_cluster)
		return query_log_dir(archive->node.site.log_dir, &archive->query, NULL, read_if_of_cluster, &filtering);
	return query_log_dir(archive->node.site.log_dir, &archive->query, NULL, reader, context);
}

struct grouping {
	struct pool pool;
	json_t *records;
	record_reader *each;
	tally_reader *reader;
	void *context;
};

static void finish_job(struct grouping *grouping)
{
	USING_POOL(&grouping->pool);
	tallies all = tally_records(grouping->records);

	FOR_EACH(tally, all)
		grouping->reader(tally, grouping->context);
	pool_empty(&grouping->pool);
	grouping->records = NULL;
}

static bool add_to_job(const json_t *record, void *context)
{
	struct grouping *grouping = context;

	if (grouping->records && (is_type(record, "jobs") ||
				  get_number(json_array_get(grouping->records, 0), "job") != get_number(record, "job")))
		finish_job(grouping);
	if (is_type(record, "jobs")) {
		SCOPED_POOL;
		struct tally tally = outline_tally(record);

		grouping->reader(&tally, grouping->context);
		return true;
	}
	if (!grouping->each || !is_type(record, "event") || !grouping->records) {
		USING_POOL(&grouping->pool);

		grouping->records = grouping->records ?: json_array();
		json_array_append_new(grouping->records, json_deep_copy(record));
	}
	return !grouping->each || grouping->each(record, grouping->context);
}

bool archive_scan(struct archive *archive, record_reader *each, tally_reader *reader, void *context)
{
	struct grouping grouping = {.each = each, .reader = reader, .context = context};

	if (!archive_read(archive, add_to_job, &grouping)) {
		pool_empty(&grouping.pool);
		return false;
	}
	finish_job(&grouping);
	return true;
}

bool archive_tally(struct archive *archive, tally_reader *reader, void *context)
{
	return archive_scan(archive, NULL, reader, context);
}

bool archive_tally_jobs(const struct archive *archive, job_ids ids, tally_reader *reader, void *context)
{
	for (size_t done = 0; done < ids.count; done += JOBS_A_QUERY) {
		struct archive part = *archive;

		part.query.jobs = (job_ids){ids.items + done, MIN(ids.count - done, JOBS_A_QUERY)};
		if (!archive_tally(&part, reader, context))
			return false;
	}
	return true;
}

bool archive_describe(struct archive *archive)
{
	struct gathering gathering = NEW_GATHERING;
	const struct query query = archive->query;
	const json_t *source;
	bool is_read;

	archive->query =
		(struct query){{&(json_int_t){0}, 1}, .with_source = true, .skips_warnings = query.skips_warnings};
	is_read = archive_read(archive, gather_record, &gathering);
	archive->query = query;
	source = json_array_get(gathering.records, 0);
	archive->reads_all = source ? get_flag(source, "reads_all") : geteuid() == 0;
	archive->pruned = get_text(source, "pruned");
	archive->head = json_object_get(source, "head");
	return is_read;
}

void archive_label(const struct archive *archive, json_t *report)
{
	json_t *filter = get_or_add(report, "filter");

	set_text(report, "cluster", archive->query.cluster);
	set_text(report, "source",
		 archive->is_local ? format("%s on %s", archive->node.site.log_dir, node_name())
				   : "the accounting service");
	set_text(report, "since", archive->query.since);
	set_text(report, "until", archive->query.until);
	set_text(report, "pruned", archive->pruned);
	if (archive->jobs.count)
		set_strings(filter, "jobs", archive->jobs);
	set_text(filter, "user", archive->query.user);
	set_text(filter, "account", archive->query.account);
	if (archive->query.paths.count)
		set_strings(filter, "path", archive->query.paths);
	if (!archive->reads_all)
		set_number(filter, "readable_by_uid", geteuid());
}

static void note_completeness(const struct tally *tally, void *context)
{
	*(bool *)context = tally->nodes_reported == tally->nodes;
}

const char *archive_job_state(const struct archive *archive)
{
	json_int_t id = archive->query.jobs.count == 1 ? archive->query.jobs.items[0] : 0;
	slurm_jobs found = {0};

	if (!id || id > FIRST_LOCAL_ID || !ask_jobs(format("%lld", id), SLURM_TIMEOUT, &found))
		return NULL;
	FOR_EACH(job, found)
		if (job->id == id)
			return job->state;
	return "";
}

bool archive_await_epilogs(struct archive *archive)
{
	int64_t deadline = deadline_in(EPILOG_TIME);
	bool waited = false;

	while (time_left(deadline) && same(archive_job_state(archive), "COMPLETING")) {
		pause_for(SECOND / 4);
		waited = true;
	}
	/* The last node's report is on its way. */
	if (waited && !archive->is_local)
		pause_for(SECOND / 2);
	return waited;
}

bool archive_lacks_totals(const struct archive *archive)
{
	struct archive overview = *archive;
	bool is_complete = true;

	overview.query.no_events = overview.query.skips_warnings = true;
	return archive->query.jobs.count == 1 && archive_tally(&overview, note_completeness, &is_complete) &&
	       !is_complete;
}

int archive_found_nothing(const struct archive *archive)
{
	const char *where = archive->is_local ? format("in %s on %s", archive->node.site.log_dir, node_name())
					      : "in the accounting service";

	if (archive->doubt)
		complain("can't tell: there are no such records %s, but %s", where, archive->doubt);
	else if (!archive->jobs.count || archive->query.rule || archive->path || archive->query.since ||
		 archive->query.until)
		complain("no records %s match", where);
	else
		complain("no records of job %s %s: it had no policy, hasn't started, %s, or is another cluster's (-M)",
			 join(archive->jobs, ", "), where, archive->is_local ? "ran on another node" : "isn't yours");
	return EXIT_NO;
}

const char *job_label(const json_t *record)
{
	return printable(get_text_or(record, "alias", format("%lld", get_number(record, "job"))));
}
