/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/slurm_conf.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "site/controller.h"
#include "util/files.h"

#define MAX_CONF_SIZE (32 << 20) /* with its includes */
#define MAX_FILES 1024
#define MAX_INCLUDE_DEPTH 8
#define MAX_JOINED_LINES 65536
#define MAX_SETTINGS 65536
#define CONFIGLESS_PATH "/run/slurm/conf/slurm.conf"
#define CONTROLLER_TIMEOUT (10LL * SECOND)
#define BLANKS " \t\r\v\f"

static const char *copy_root, *copy_directory;

bool use_copy_of_config(const char *directory)
{
	const char *root = realpath(directory, allocate(PATH_MAX)), *nested = format("%s/etc/slurm", root ?: "");

	if (!root)
		return fail("%s: %m", directory);
	copy_root = root;
	copy_directory = exists(nested) ? nested : root;
	if (!exists(format("%s/slurm.conf", copy_directory)) && !exists(format("%s/plugstack.conf", copy_directory)))
		return fail("%s has no slurm.conf or plugstack.conf; give a copy of /etc/slurm", directory);
	return setenv("SLURM_CONF", format("%s/slurm.conf", copy_directory), 1) == 0;
}

bool is_copy_of_config(void)
{
	return copy_root;
}

const char *config_path(const char *path)
{
	const char *rest;

	if (!copy_root || *path != '/')
		return path;
	rest = path_beneath(path, directory_of(SLURM_CONF_PATH)) ?: path_beneath(path, "/etc/slurm");
	return format("%s%s", rest ? copy_directory : copy_root, rest ?: path);
}

static void add_settings(slurm_settings *settings, const char *line)
{
	while (*(line += strspn(line, BLANKS)) && settings->count <= MAX_SETTINGS) {
		const char *key = line;
		size_t key_length = strcspn(line, "=" BLANKS), length;

		line += key_length;
		line += strspn(line, BLANKS);
		if (*line != '=')
			continue;
		line += 1 + strspn(line + 1, BLANKS);
		length = *line == '"' ? strcspn(++line, "\"") : strcspn(line, BLANKS);
		APPEND(*settings, {lower_case(copy_text(key, key_length)), copy_text(line, length)});
		line += length + (line[length] == '"');
	}
}

slurm_settings slurm_settings_of(const char *line)
{
	slurm_settings settings = {0};

	add_settings(&settings, line);
	return settings;
}

/*
 * Cuts the next line out of the text, in place, without its comments and escapes. A backslash joins the next line to
 * it, even with blanks or a comment after it.
 */
static char *next_line(char **text, size_t *number)
{
	char *line = *text, *end = line;

	for (bool goes_on = true; goes_on && *text; ++*number) {
		goes_on = false;
		for (const char *at = strsep(text, "\n"); *at && *at != '#' && !goes_on; at++) {
			goes_on = *at == '\\' && at[1] != '#' && strchr("#", at[1 + strspn(at + 1, BLANKS)]);
			at += *at == '\\' && !goes_on;
			if (!goes_on)
				*end++ = *at;
		}
	}
	*end = 0;
	return line + strspn(line, BLANKS);
}

struct reading {
	struct slurm_conf *conf;
	strings chain;
	size_t size, files;
};

static bool begins_with(const char *line, const char *word)
{
	return strncasecmp(line, word, strlen(word)) == 0;
}

static const char *included_path(const struct slurm_conf *conf, const char *name)
{
	strings parts = {0};

	for (const char *mark; (mark = strstr(name, "%c")); name = mark + 2)
		APPEND(parts, copy_text(name, (size_t)(mark - name)));
	APPEND(parts, name);
	name = join(parts, lower_case(slurm_conf_get(conf, "ClusterName", "")));
	return *name == '/' ? config_path(name) : format("%s/%s", directory_of(conf->path), name);
}

static bool read_conf(struct reading *work, const char *path);

static bool take_line(struct reading *work, const char *line) /* NOLINT(misc-no-recursion) */
{
	strings fields = begins_with(line, "include") ? words(line, BLANKS) : (strings){0};

	if (begins_with(line, "NodeName"))
		APPEND(work->conf->node_lines, line);
	else if (fields.count == 2) /* Slurm skips a pattern */
		return strchr(line, '*') || read_conf(work, included_path(work->conf, fields.items[1]));
	else if (begins_with(line, "PartitionName"))
		APPEND(work->conf->partition_lines, line);
	else
		add_settings(&work->conf->settings, line);
	return work->conf->settings.count <= MAX_SETTINGS ||
	       fail("there are more than the limit of %d settings", MAX_SETTINGS);
}

static bool read_conf(struct reading *work, const char *path) /* NOLINT(misc-no-recursion) */
{
	size_t size;
	char *text;

	if (contains(work->chain, path))
		return fail("%s includes itself; remove this line", path);
	if (++work->files > MAX_FILES || work->chain.count > MAX_INCLUDE_DEPTH)
		return fail("includes go past the limit of %d deep, or %d files; does one include itself?",
			    MAX_INCLUDE_DEPTH, MAX_FILES);
	if (!(text = read_file(path, MAX_CONF_SIZE - work->size, &size)))
		return false;
	work->conf->found = true;
	work->size += size;
	APPEND(work->chain, path);
	for (size_t number = 1; text;) {
		size_t first = number;
		const char *line = next_line(&text, &number);

		if (number - first > MAX_JOINED_LINES)
			return fail("%s:%zu: backslashes join more than the limit of %d lines; end this one", path,
				    first, MAX_JOINED_LINES);
		if (!take_line(work, line))
			return fail_within("%s:%zu", path, first);
	}
	work->chain.count--;
	return true;
}

void slurm_conf_read(struct slurm_conf *conf)
{
	*conf = (struct slurm_conf){.path = getenv("SLURM_CONF")};
	if (!conf->path || !*conf->path)
		conf->path = exists(SLURM_CONF_PATH) || !exists(CONFIGLESS_PATH) ? SLURM_CONF_PATH : CONFIGLESS_PATH;
	if (!read_conf(&(struct reading){.conf = conf}, conf->path) && (conf->found || errno != ENOENT))
		conf->problem = save_error().message;
}

void slurm_conf_read_beside(struct slurm_conf *file, const struct slurm_conf *conf, const char *name)
{
	*file = (struct slurm_conf){.path = format("%s/%s", directory_of(conf->path ?: SLURM_CONF_PATH), name)};
	read_conf(&(struct reading){.conf = file}, file->path);
}

bool slurm_conf_fetch(struct slurm_conf *conf)
{
	const char *output;
	strings lines;

	/* Slurm would wait a minute for a file that SLURM_CONF names. */
	if (getenv("SLURM_CONF"))
		return fail("SLURM_CONF names %s, which is missing", conf->path);
	if (!(output = run_slurm_command((const char *[]){"scontrol", "show", "config", NULL}, CONTROLLER_TIMEOUT)))
		return fail_within("there is no %s, and scontrol can't fetch it", conf->path);
	lines = words(output, "\n");
	FOR_EACH(line, lines) {
		slurm_settings settings = slurm_settings_of(*line);

		/* It numbers the controllers: SlurmctldHost[0]. */
		if (settings.count && !same(settings.items[0].value, "(null)"))
			APPEND(conf->settings, {split(settings.items[0].key, '[').items[0], settings.items[0].value});
	}
	return true;
}

const char *slurm_setting(slurm_settings settings, const char *key, const char *otherwise)
{
	const char *value = otherwise;

	FOR_EACH(setting, settings)
		if (strcasecmp(setting->key, key) == 0)
			value = setting->value;
	return value;
}

const char *slurm_conf_get(const struct slurm_conf *conf, const char *key, const char *otherwise)
{
	return slurm_setting(conf->settings, key, otherwise);
}

bool slurm_conf_has(const struct slurm_conf *conf, const char *key, const char *word)
{
	return contains(words(lower_case(slurm_conf_get(conf, key, "")), ","), lower_case(word));
}

int64_t slurm_conf_script_time(const struct slurm_conf *conf, const char *script)
{
	const char *text =
		slurm_conf_get(conf, format("%sTimeout", script), slurm_conf_get(conf, "PrologEpilogTimeout", NULL));
	uint64_t seconds;

	return parse_number(text, UINT16_MAX - 2, &seconds) ? (int64_t)seconds * SECOND : 0;
}

const char *slurm_conf_plugstack(const struct slurm_conf *conf)
{
	const char *path = slurm_conf_get(conf, "PlugStackConfig", "plugstack.conf");

	return *path == '/' ? config_path(path) : format("%s/%s", directory_of(conf->path), path);
}

const char *slurm_conf_munge_socket(const struct slurm_conf *conf)
{
	strings options = words(slurm_conf_get(conf, "AuthInfo", ""), ",");

	FOR_EACH(option, options)
		if (**option == '/' || after_prefix(*option, "socket="))
			return strchr(*option, '/');
	return NULL;
}

slurm_daemons slurm_conf_daemons(const struct slurm_conf *conf)
{
	strings controllers = words(
			"slurmctldhost slurmctldaddr controlmachine controladdr backupcontroller backupaddr", " "),
		databases = words("accountingstoragehost accountingstoragebackuphost", " ");
	slurm_daemons daemons = {0};

	FOR_EACH(setting, conf->settings) {
		bool is_controller = contains(controllers, setting->key);
		strings hosts =
			is_controller || contains(databases, setting->key) ? words(setting->value, ",") : (strings){0};
		const char *key = is_controller ? "SlurmctldPort" : "AccountingStoragePort";
		struct ports ports = ALL_PORTS;

		ports_parse(slurm_conf_get(conf, key, is_controller ? "6817" : "6819"), &ports);
		FOR_EACH(host, hosts) {
			strings parts = words(*host, "()"); /* NAME or NAME(ADDRESS) */

			if (parts.count)
				APPEND(daemons, {parts.items[0], parts.items[parts.count - 1], key, ports});
		}
	}
	return daemons;
}
