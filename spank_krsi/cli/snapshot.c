/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/snapshot.h"

#include "accounting/spool.h"
#include "enforce/locks.h"
#include "enforce/probe.h"
#include "job/node.h"
#include "records/alerts.h"
#include "records/limits.h"
#include "records/logger.h"
#include "records/totals.h"
#include "util/clock.h"
#include "util/files.h"

struct early_reading {
	int64_t binding;
	struct reading reading;
};
typedef LIST(struct early_reading) early_readings;

static bool has_counts(const struct job *job)
{
	return job->binding && job_is_recorded(job);
}

/* Before Linux 6.8 each reading waits for the kernel, so arriving jobs would wait too if this held the node's lock. */
static early_readings read_early(void)
{
	early_readings readings = {0};
	jobs all = jobs_load();

	FOR_EACH(job, all) {
		struct early_reading early = {.binding = job->binding};

		if (has_counts(job) && reading_take_now(&early.reading, job))
			APPEND(readings, early);
	}
	return readings;
}

static bool find_reading(struct reading *reading, const struct job *job, early_readings readings)
{
	FOR_EACH(early, readings) {
		if (early->binding == job->binding) {
			*reading = early->reading;
			return true;
		}
	}
	return reading_take_now(reading, job);
}

static json_t *describe_job(const struct job *job, early_readings readings, struct totals *totals)
{
	static const char *const kinds[] = {"slurm", "command", "user", "everyone", "selftest", "vouch"};
	static const char *const phases[] = {"preparing", "unconfined", "refused", "confined", "lingering"};
	json_t *row = json_pack("{sI sI}", "job", (json_int_t)job->id, "uid", (json_int_t)job->uid);
	struct reading reading = {0};

	set_text(row, "kind", kinds[(size_t)job->kind % COUNT_OF(kinds)]);
	set_text(row, "state", job->kind == JOB_VOUCH ? "vouching" : phases[(size_t)job->phase % COUNT_OF(phases)]);
	set_text(row, "user", job->user);
	set_text(row, "policy", selection_names(job->profiles));
	set_text(row, "started", time_text(job->started));
	set_text(row, "build", job->build_id);
	if (has_counts(job) && find_reading(&reading, job, readings))
		totals_add(totals, &reading);
	set_number(row, "denied", reading.counts.denied);
	set_number(row, "audited", reading.counts.audited);
	json_object_set_new(row, "changes", json_array());
	FOR_EACH(generation, reading.generations)
		if (generation->change)
			json_array_append(json_object_get(row, "changes"), generation->change);
	if (job->is_quarantined && job->phase == JOB_CONFINED)
		set_text(row, "state", "quarantined");
	set_number(row, "events", (json_int_t)reading.events.count);
	return row;
}

static json_t *describe_builds(void)
{
	strings ids = pinned_build_ids();
	json_t *rows = json_array();

	FOR_EACH(id, ids) {
		PINNED struct pinned pinned;
		struct pinned_usage usage;
		json_t *row;

		if (!pinned_open(&pinned, *id)) {
			if (last_error_code() != ERROR_NOT_LOADED)
				complain("build %s: %s", *id, last_error());
			continue;
		}
		usage = pinned_usage(&pinned);
		/* One that is on its way in or out has no job to enforce anything for. */
		if (!usage.bindings && !pinned_attachment(&pinned).is_attached)
			continue;
		json_array_append_new(
			rows, row = json_pack("{ss sb sb sb si si sI sI sI}", "build", *id, "casts",
					      pinned.abi == FIRST_ABI || !pinned.node->lacks_casts, "current",
					      same(*id, this_build_id), "enforcing", prove_enforcement(&pinned),
					      "programs", usage.programs, "bindings", usage.bindings, "tasks",
					      (json_int_t)usage.tasks, "missed_runs", (json_int_t)usage.missed_runs,
					      "refused_signals", (json_int_t)pinned.node->refused_signals));
		set_number(row, "manifests", usage.manifests);
		set_number(row, "caller_events", (json_int_t)usage.caller_events);
		set_number(row, "lost_senders", (json_int_t)usage.lost_senders);
		set_number(row, "map_bytes", (json_int_t)usage.map_bytes);
		for (int table = 0; table < KRSI_SHARED_TABLES; table++) {
			set_number(row, shared_table_names[table], (json_int_t)usage.entries[table]);
			set_number(row, format("%s_limit_hits", shared_table_names[table]),
				   (json_int_t)usage.limit_hits[table]);
		}
	}
	return rows;
}

json_t *node_snapshot(void)
{
	struct backlog_usage spooled = backlog_usage(&spool);
	early_readings readings = read_early();
	CLOSED int lock = node_lock(); /* so that a job which ends is counted once: as running, or in the totals */
	json_t *snapshot = json_object(), *rows = json_array();
	struct totals totals;
	jobs all;

	if (lock < 0)
		return NULL;
	totals = totals_read();
	all = jobs_load();
	FOR_EACH(job, all)
		if (job->phase != JOB_UNCONFINED && (job->phase != JOB_ENDED || job->binding))
			json_array_append_new(rows, describe_job(job, readings, &totals));
	set_text(snapshot, "node", node_name());
	set_flag(snapshot, "lsm_active", check_lsm_active());
	set_number(snapshot, "logger_pid", logger_pid());
	set_number(snapshot, "spooled", (json_int_t)spooled.files);
	set_number(snapshot, "spool_bytes", (json_int_t)spooled.bytes);
	set_number(snapshot, "spool_damaged", (json_int_t)spool_damage());
	set_number(snapshot, "unlogged", (json_int_t)backlog_usage(&unlogged).journals);
	set_number(snapshot, "unspooled", (json_int_t)backlog_usage(&unspooled).journals);
	set_number(snapshot, "alerts_waiting", (json_int_t)list_directory(ALERTS_DIR).count);
	json_object_set(snapshot, "alert_commands", read_state(ALERT_RESULTS));
	json_object_del(json_object_get(snapshot, "alert_commands"), "v");
	set_number(snapshot, "run_free_bytes", room_in(RUN_DIR));
	set_number(snapshot, "lock_timeouts", lock_timeouts());
	json_object_set_new(snapshot, "builds", describe_builds());
	json_object_set_new(snapshot, "jobs", rows);
	json_object_set_new(snapshot, "totals", totals_json(&totals));
	return snapshot;
}
