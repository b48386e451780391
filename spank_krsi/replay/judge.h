/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts a recorded event to a policy, through the code that the kernel runs. */
#pragma once

#include "compile/resolve.h"
#include "compile/table.h"
#include "replay/blind_spots.h"

struct judge {
	struct policy policy;
	struct table table;
};

struct judgement {
	enum krsi_verdict verdict; /* allow, deny or would-deny */
	const char *rule;	   /* that decided, or NULL */
	bool has_recorded_rule;	   /* the event's own rule matched it */
};

/* It resolves the rules on this host, and fails as policy_add() and compile() do. */
bool judge_prepare(struct judge *judge, profile_list profiles, struct job_facts *job, const struct slurm_conf *conf);
/* Fails, with the reason, if the event lacks something that the policy goes by. */
bool judge_event(const struct judge *judge, const json_t *event, struct judgement *judgement);
