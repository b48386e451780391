/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/node.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <mntent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compile/mounts.h"
#include "compile/paths.h"
#include "compile/table.h"
#include "plugin/protocol.h"
#include "site/controller.h"
#include "site/plugstack.h"
#include "util/files.h"

#define LAST_GOOD STATE_DIR "/last-good.json"
#define SLURM_TIMEOUT (10LL * SECOND)

static const char *mount_point_of(const char *path)
{
	const struct mount *mount = mount_holding(mounts_read(), path);

	return mount ? mount->point : "/";
}

/* Only root writes what it is of, so it need not be a hash that resists forgery. */
static const char *checksum(strings arguments)
{
	const char *text = join(arguments, " ");
	size_t size = strlen(text);
	uint64_t sum = size;

	for (size_t at = 0; at < size; at += sizeof(sum)) {
		uint64_t word = 0;

		memcpy(&word, text + at, size - at < sizeof(word) ? size - at : sizeof(word));
		sum = krsi_mix(sum, word);
	}
	return format("%016" PRIx64, sum);
}

/* What comes before its arguments. */
static const char *start_of_last_good(void)
{
	CLOSED int file = open(LAST_GOOD, O_RDONLY | O_CLOEXEC);
	char *text = allocate(PATH_MAX + 1);

	return read(file, text, PATH_MAX) > 0 ? text : "";
}

void node_remember_line(const struct node *node, bool has_checked_library)
{
	const struct site *site = &node->site;
	const char *digest = checksum(site->arguments), *text = start_of_last_good();
	json_t *line = json_object();

	if (has_checked_library && !site->library.problem)
		set_text(line, "policy_mount", mount_point_of(follow_symlinks(site->library.policy_dir)));
	/* Parsing thousands of arguments again would cost more than the rest of the prolog. */
	if (node->complaint ||
	    (strstr(text, digest) &&
	     (!json_object_size(line) ||
	      strstr(text, format("\"policy_mount\":%s", json_line(json_object_get(line, "policy_mount")))))))
		return;
	if (!json_object_size(line))
		json_object_set(line, "policy_mount", json_object_get(read_state(LAST_GOOD), "policy_mount"));
	set_text(line, "checksum", digest);
	set_strings(line, "arguments", site->arguments);
	if (!make_trusted_directory(STATE_DIR, 0755) || !write_state(LAST_GOOD, line, 0644))
		complain("can't keep the plugstack line to fall back on: %s", last_error());
}

/* A mount point above a path, with nothing on it, that fstab lists or that held the profiles before. */
static const char *absent_mount(const char *path)
{
	const char *present = mount_point_of(path);
	FILE *fstab = setmntent("/etc/fstab", "re");
	strings points = {0};

	APPEND(points, get_text_or(read_state(LAST_GOOD), "policy_mount", "/"));
	for (const struct mntent *entry; fstab && (entry = getmntent(fstab));)
		APPEND(points, format("%s", entry->mnt_dir));
	if (fstab)
		endmntent(fstab);
	FOR_EACH(point, points)
		if (**point == '/' && path_beneath(path, *point) && !path_beneath(present, *point))
			return *point;
	return NULL;
}

static bool is_empty(const char *path)
{
	OPEN_DIRECTORY DIR *directory = opendir(path);

	return !next_name(directory);
}

static const char *policy_dir_problem(const struct site *site)
{
	const char *path = site->library.policy_dir, *mount;
	struct stat status;

	if (stat(path, &status) < 0) {
		const char *reason = strerror(errno);

		if (errno == EACCES || (!site->names_policy_dir && !exists(path)))
			return NULL;
		return format("policy_dir %s: %s; mount or make it, or correct %s", path, reason, site->origin);
	}
	if (!S_ISDIR(status.st_mode))
		return format("policy_dir %s is not a directory; correct %s", path, site->origin);
	if (is_empty(path) && (mount = absent_mount(follow_symlinks(path))))
		return format(
			"policy_dir %s is empty, and %s is not mounted; mount it, or put a file there if it is meant to be so",
			path, mount);
	return NULL;
}

void node_check_library(struct node *node)
{
	node->site.library.problem = node->conf.problem ?: policy_dir_problem(&node->site);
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

bool node_configure(struct node *node, strings arguments)
{
	*node = (struct node){0};
	slurm_conf_read(&node->conf);
	return parse_or_fall_back(node, arguments, NULL);
}

bool node_configure_from_file(struct node *node)
{
	struct plugstack_line line;

	*node = (struct node){0};
	slurm_conf_read(&node->conf);
	if (node->conf.problem)
		return fail("%s", node->conf.problem);
	if (!plugstack_find(slurm_conf_plugstack(&node->conf), &line) ||
	    !parse_or_fall_back(node, line.arguments, line.origin))
		return false;
	FOR_EACH(error, line.errors)
		APPEND(node->site.mistakes, *error);
	node_check_library(node);
	return true;
}

/* No command of Slurm's prints plugstack.conf, but each hands our plugin its arguments. */
static bool ask_plugin(strings *arguments)
{
	const char *output;
	strings lines;

	setenv(ENV_PRINT_ARGUMENTS, "1", 1);
	output = run_slurm_command((const char *[]){"sbatch", "--help", NULL}, SLURM_TIMEOUT);
	unsetenv(ENV_PRINT_ARGUMENTS);
	if (!output)
		return fail_within("%s", "sbatch can't say what plugstack.conf has");
	lines = words(output, "\n");
	if (!contains(lines, SAY_NO_MORE_ARGUMENTS))
		return fail("sbatch loads no spank_krsi.so here, or an older one");
	FOR_EACH(line, lines)
		if (after_prefix(*line, SAY_ARGUMENT))
			APPEND(*arguments, after_prefix(*line, SAY_ARGUMENT));
	return true;
}

bool node_configure_from_slurm(struct node *node)
{
	const char *plugstack = slurm_conf_plugstack(&node->conf);
	strings arguments = {0};

	if (!slurm_conf_fetch(&node->conf) || !ask_plugin(&arguments) ||
	    !site_parse(&node->site, arguments, plugstack, "the controller's plugstack.conf"))
		return false;
	node_check_library(node);
	return true;
}

const char *node_name(void)
{
	char *name = allocate(HOST_NAME_MAX + 1);

	gethostname(name, HOST_NAME_MAX);
	name[strcspn(name, ".")] = 0;
	return name;
}
