/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/sacct.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "site/controller.h"
#include "util/digest.h"
#include "util/subprocess.h"

#define SACCT_TIMEOUT (300LL * SECOND)
#define WINDOW (7 * DAY) /* slurmdbd may limit a query's range, and builds its whole answer in memory */

#define COLUMNS \
	"JobIDRaw,JobID,UID,User,Account,Partition,QOS,Reservation,Start,State,NNodes,NodeList,SubmitLine,SystemComment"
enum {
	ID,
	LABEL,
	UID,
	USER,
	ACCOUNT,
	PARTITION,
	QOS,
	RESERVATION,
	START,
	STATE,
	NODES,
	NODE_LIST,
	SUBMIT_LINE,
	COMMENT,
	COLUMN_COUNT
};

static bool become_sacct(const void *command)
{
	setenv("SLURM_TIME_FORMAT", "%s", 1);
	setenv("TZ", "UTC", 1);
	return become_slurm_command(command);
}

static const char *time_option(char letter, int64_t time)
{
	return format("-%c%.19s", letter, time_text(time));
}

static strings command_for(const struct sacct_query *query, const char *delimiter)
{
	strings command = words(format("sacct -DXnp --noconvert -o" COLUMNS " --delimiter=%s", delimiter), " ");

	APPEND(command, query->user ? format("--user=%s", query->user) : "--allusers");
	if (query->cluster && *query->cluster)
		APPEND(command, format("--clusters=%s", query->cluster));
	if (query->account)
		APPEND(command, format("--accounts=%s", lower_case(query->account)));
	if (query->node)
		APPEND(command, format("--nodelist=%s", query->node));
	if (query->jobs) {
		APPEND(command, format("--jobs=%s", query->jobs));
	} else {
		APPEND(command, time_option('S', query->since));
		APPEND(command, time_option('E', query->until + SECOND));
	}
	APPEND(command, NULL);
	return command;
}

/* Returns false for one that never had a node. */
static bool parse_run(const char *const *fields, struct slurm_run *run)
{
	uint64_t id, uid, start, nodes;

	if (!parse_number(fields[ID], UINT32_MAX, &id) || !parse_number(fields[UID], UINT32_MAX, &uid) ||
	    !parse_number(fields[START], UINT32_MAX, &start) || !parse_number(fields[NODES], UINT32_MAX, &nodes) ||
	    !*fields[NODE_LIST] || after_prefix(fields[NODE_LIST], "None") ||
	    contains(STRINGS("PENDING", "BOOT_FAIL"), fields[STATE]))
		return false;
	*run = (struct slurm_run){{id, (uid_t)uid, *fields[USER] ? fields[USER] : NULL,
				   *fields[ACCOUNT] ? fields[ACCOUNT] : NULL, fields[PARTITION], fields[QOS],
				   fields[RESERVATION], .node_list = fields[NODE_LIST]},
				  fields[LABEL],
				  (int64_t)start * SECOND,
				  (int64_t)nodes,
				  same(fields[STATE], "RUNNING"),
				  same(fields[STATE], "RESIZING"),
				  fields[SUBMIT_LINE],
				  fields[COMMENT]};
	return true;
}

/* Reads the runs that started from `first` on, and before the end of the query. */
static bool ask_once(const struct sacct_query *query, int64_t first, slurm_run_reader *reader, void *context)
{
	SCOPED_POOL;
	/* A user chooses the text of a submit line, and could otherwise end a row, or add one. */
	const char *delimiter = format("<%" PRIx64 ">", random_id()), *fields[COLUMN_COUNT];
	char *text = subprocess_run(become_sacct, command_for(query, delimiter).items, SACCT_TIMEOUT);
	size_t count = 0;

	if (!text)
		return false;
	for (char *end; (end = strstr(text, delimiter)); text = end + strlen(delimiter)) {
		SCOPED_POOL;
		struct slurm_run run;

		*end = 0;
		/* Its warnings come between rows. */
		fields[count] = count == ID && strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
		count = (count + 1) % COLUMN_COUNT;
		if (!count && parse_run(fields, &run) &&
		    (query->jobs || (run.started >= first && run.started <= query->until)))
			reader(&run, context);
	}
	/* It exits 0 after some failures. */
	return (!count && !strstr(text, "error:")) ||
	       fail("%.300s", count ? "its output is cut short" : text + strspn(text, "\n"));
}

bool ask_sacct(const struct sacct_query *query, slurm_run_reader *reader, void *context)
{
	struct sacct_query window = *query;

	if (query->jobs)
		return ask_once(query, 0, reader, context);
	for (; window.since <= query->until; window.since += WINDOW) {
		window.until = MIN(window.since + WINDOW - 1, query->until);
		if (!ask_once(&window, window.since == query->since ? 0 : window.since, reader, context))
			return false;
	}
	return true;
}
