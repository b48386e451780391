/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A choice on the submitting host. This is a courtesy, and runs as the user: the node checks everything again. */
#pragma once

#include "job/node.h"

struct submission {
	const char *choice;  /* as it was typed */
	const char *workdir; /* NULL if it isn't known */
	bool lacks_account;  /* none was given, for certain */
	bool is_roots;	     /* for certain */
};

/* Returns the choice as the job is to carry it. Fails only for what would certainly refuse the job. */
const char *submission_check(const struct node *node, bool is_configured, const struct submission *submission);
