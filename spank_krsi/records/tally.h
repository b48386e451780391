/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One job's records, from all its nodes and restarts, added up. */
#pragma once

#include "util/json.h"

struct tally {
	const json_t *about; /* its newest record with `profiles`, or else any */
	json_int_t jobs;     /* 1, but see records/outline.h */
	json_int_t denied, audited, undetailed;
	json_int_t details, missing;	  /* as in a summary */
	json_int_t routine;		  /* of those denied */
	json_int_t nodes, nodes_reported; /* a node that never reported in any one restart counts as missing */
	json_int_t nodes_live;		  /* those that have sent progress instead */
	const char *oldest_progress;	  /* the time of it */
	json_int_t nodes_in_quarantine;	  /* in its last restart, now or when it ended */
	json_int_t restarts;
	const char *started;
	size_t earlier_jobs; /* under the same id */
	bool is_latest;
	bool has_summary;
	bool profiles_differ; /* between the nodes of one restart */
	strings refusals, gaps, warnings;
	strings exemptions; /* "PROFILE, by ARGUMENT" */
	json_t *runs;	    /* the records of each restart on each node, in an array each */
	json_t *changes;    /* oldest first, one for each order, with the `nodes` that it changed */
	json_t *rules;	    /* heaviest first; each has `events`, in the same order */
};

typedef LIST(struct tally) tallies;

/*
 * Takes the records under one job id. If Slurm reused the id, there is a tally for each job, oldest first. They
 * point into the records, which must outlast them.
 */
tallies tally_records(const json_t *records);
bool tally_is_complete(const struct tally *tally);
/* How many of its changes are of a kind. */
size_t tally_changes(const struct tally *tally, const char *kind);

/*
 * Adds an event to an object of events, merging it with those that read the same. Each gains `what`. The copy is
 * shallow, so the event must outlast the object.
 */
void fold_event(json_t *folded, const json_t *event);
/* What is wholly routine last; else denials before audits, and then the larger count. */
int compare_by_weight(const json_t *a, const json_t *b);

/* A record_reader that copies each record to an array, in the pool that was current when this was made. */
struct gathering {
	struct pool *pool;
	json_t *records;
};

#define NEW_GATHERING ((struct gathering){pool_current(), json_array()})
bool gather_record(const json_t *record, void *gathering);
