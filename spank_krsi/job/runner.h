/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job that one of our commands runs itself, in a cgroup beneath its own, so that its own limits still apply. */
#pragma once

#include "job/land.h"

/* A landing's `bind`. `lock` points to an int, and gets a descriptor: the job is swept once that is closed. */
bool runner_bind(struct job *job, const struct pinned *pinned, uint32_t slot, void *lock);
/* In a child that has taken the user's groups: joins the job if there is one, and becomes the user. */
bool runner_become_user(const struct job *job, const struct job_facts *facts);
