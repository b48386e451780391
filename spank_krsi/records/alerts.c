/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/alerts.h"

#include <inttypes.h>

#include "records/syslog.h"
#include "util/files.h"

bool alerts_share_user(const char *name, const char *other)
{
	return strncmp(name, other, strcspn(name, ".") + 1) == 0;
}

static bool check_share(const char *name)
{
	strings waiting = list_directory(ALERTS_DIR);
	int count = 0;

	FOR_EACH(other, waiting)
		count += alerts_share_user(name, *other);
	return count < MAX_ALERTS_A_USER ||
	       fail("its user already has the limit of %d alerts waiting for krsid", MAX_ALERTS_A_USER);
}

static bool add_alert(const struct job *job, const json_t *event)
{
	const char *rule = get_text_or(event, "rule", ""),
		   /* What a job did must not wait behind what was done to it. */
		*name = format("%" PRId64 ".%s.%s.%s.%s", job->uid, job->run, rule, get_text_or(event, "op", ""),
			       get_flag(event, "would_deny") ? "trial" : "real"),
		   *path = format(ALERTS_DIR "/%s", name), *line;
	json_t *copy = json_copy((json_t *)event);

	if (exists(path))
		return true;
	set_text(copy, "alias", job->alias);
	line = format("%s\n", json_line(copy));
	return make_trusted_directory(ALERTS_DIR, 0700) && check_share(name) &&
	       replace_file(path, line, strlen(line), 0600);
}

void alerts_add(const struct job *job, const json_t *events)
{
	json_t *event;
	size_t index;

	/* krsid makes the directory, since the site may name a command after a job has begun. */
	if (!json_array_size(events) || !(job->has_alert_command || exists(ALERTS_DIR)))
		return;
	json_array_foreach(events, index, event) {
		if (add_alert(job, event))
			continue;
		/* Only once, since syslog may be slow, and the caller may have the node's lock. */
		alert("job %" PRId64 ": alert_command won't hear of rule %s, and perhaps others: %s", job->id,
		      get_text_or(event, "rule", "?"), last_error());
		return;
	}
}
