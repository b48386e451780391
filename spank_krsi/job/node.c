/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/node.h"

#include <limits.h>
#include <unistd.h>

#include "site/plugstack.h"
#include "util/files.h"

#define LAST_GOOD STATE_DIR "/last-good.json"

static void remember_line(strings arguments)
{
	json_t *line = json_object();

	set_strings(line, "arguments", arguments);
	if (!json_equal(json_object_get(line, "arguments"), json_object_get(read_state(LAST_GOOD), "arguments")) &&
	    !(make_trusted_directory(STATE_DIR, 0755) && write_state(LAST_GOOD, line, 0644)))
		complain("can't keep the plugstack line to fall back on: %s", last_error());
}

static bool parse_or_fall_back(struct node *node, strings arguments, const char *origin)
{
	const char *plugstack = slurm_conf_plugstack(&node->conf), *problem;
	const json_t *last;

	if (site_parse(&node->site, arguments, plugstack, origin ? origin : plugstack))
		return true;
	problem = format("%s", last_error());
	node->complaint = format("%s; using this node's last good line", problem);
	last = check_trusted(LAST_GOOD) ? read_state(LAST_GOOD) : NULL;
	return (last && site_parse(&node->site, get_strings(last, "arguments"), plugstack, LAST_GOOD)) ||
	       fail("%s; this node has no good line to fall back on", problem);
}

bool node_configure(struct node *node, strings arguments, bool remember)
{
	*node = (struct node){0};
	slurm_conf_read(&node->conf);
	if (!parse_or_fall_back(node, arguments, NULL))
		return false;
	if (remember && !node->complaint)
		remember_line(arguments);
	return true;
}

bool node_configure_from_file(struct node *node)
{
	struct plugstack_line line;

	*node = (struct node){0};
	slurm_conf_read(&node->conf);
	return plugstack_find(slurm_conf_plugstack(&node->conf), &line) &&
	       parse_or_fall_back(node, line.arguments, line.origin);
}

const char *node_name(void)
{
	char *name = allocate(HOST_NAME_MAX + 1);

	gethostname(name, HOST_NAME_MAX);
	name[strcspn(name, ".")] = 0;
	return name;
}
