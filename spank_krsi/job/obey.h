/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Carrying out an order on this node. The caller is root, and holds none of the node's locks. */
#pragma once

#include "job/order.h"
#include "job/step.h"

/* `job` has no directory if the job has no record. Repeating an order changes nothing. */
struct answer obey(const struct order *order, struct node *node, struct job job);
/* For a step that brings a credential. Returns the sealed answer, or NULL if it is not root's order for this job. */
const char *obey_in_step(const struct step *step, const struct job *job, const char *credential);
