/* SPDX-License-Identifier: GPL-2.0-or-later */
/* replace-policy DIRECTORY COUNT PROFILE...: gives the job of that record each profile in turn, COUNT times in all. */
#include <stdlib.h>

#include "job/policy.h"

int main(int count, char **words)
{
	long times = count > 3 ? strtol(words[2], NULL, 10) : 0;
	struct plan *plans = allocate((size_t)count * sizeof(*plans));
	struct job_facts facts;
	struct node node;
	struct job job;
	bool is_fine = (times || fail("see the usage in the source")) && node_configure_from_file(&node) &&
		       job_load(&job, words[1]);

	if (is_fine)
		facts = (struct job_facts){.id = (uint64_t)job.id, .uid = (uid_t)job.uid, .node = job.node};
	for (int i = 3; is_fine && i < count; i++)
		is_fine = plan_make(&plans[i - 3], &node, &facts, (selection){&(struct chosen){.name = words[i]}, 1});
	for (long i = 0; is_fine && i < times; i++) {
		SCOPED_POOL;
		struct job copy = job;

		plans[i % (count - 3)].change = json_pack("{ss so}", "change", "refresh", "profiles",
							  selection_json(plans[i % (count - 3)].profiles));
		is_fine = policy_replace(&copy, &plans[i % (count - 3)], NULL);
	}
	if (!is_fine)
		complain("%s", last_error());
	return !is_fine;
}
