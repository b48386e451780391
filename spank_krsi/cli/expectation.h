/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a job that sacct lists should have records, by today's configuration. */
#pragma once

#include "site/sacct.h"
#include "site/site.h"
#include "util/json.h"

struct expectations {
	const struct site *site;
	struct pool *pool;
	json_t *kinds;
	LIST(struct job_facts) users; /* in the order of `user_places` */
	json_t *user_places;
};

/* Its answers live in the current pool. */
struct expectations expectations_begin(const struct site *site);
/* The run's user, account and profiles; or NULL if it needs no records. */
const json_t *expectation_for(struct expectations *work, const struct slurm_run *run);
