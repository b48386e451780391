/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tries probes without a rule, with one, and beside one, and says whether the kernel's answers are right. */
#pragma once

#include <signal.h>

#include "job/node.h"
#include "selftest/probes.h"
#include "selftest/scratch.h"
#include "state.h"

enum probe_status {
	PROBE_RIGHT,
	PROBE_WRONG,
	PROBE_NOT_TRIED, /* it fails even without a rule, so it is no route here */
};

struct probe_result {
	const struct probe_group *group;
	const struct probe *probe;
	enum probe_status status;
	const char *without_rule, *with_rule, *beside_rule; /* krsi-try's answers; NULL where it wasn't asked */
	const char *message;				    /* unless it is right */
};

typedef LIST(struct probe_result) probe_results;

/* Set this to make try_group() return after its current probe. */
extern volatile sig_atomic_t selftest_stopping;

bool probe_applies(const struct probe_group *group, const struct probe *probe, const struct scratch *scratch);
/*
 * Adds a result for each probe that applies. It first detaches every hook that the group's rules don't ask for,
 * unless that serves a job or `kept`. It leaves the group's own attached. It takes the node's locks itself. A
 * failure to set up becomes the result of every probe.
 */
void try_group(const struct node *node, const struct scratch *scratch, const struct probe_group *group,
	       struct krsi_attachment kept, probe_results *results);
