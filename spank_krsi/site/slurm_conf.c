/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/slurm_conf.h"

#include <glob.h>
#include <stdlib.h>
#include <strings.h>

#include "site/hostlist.h"
#include "util/files.h"

#define MAX_CONF_SIZE (64 << 20)
#define MAX_INCLUDE_DEPTH 8
#define CONFIGLESS_PATH "/run/slurm/conf/slurm.conf"

typedef __typeof__(((struct slurm_conf *)0)->settings) slurm_settings;

static void add_settings(slurm_settings *settings, const char *line)
{
	const char *blanks = " \t\r";

	while (*(line += strspn(line, blanks))) {
		const char *key = lower_case(copy_text(line, strcspn(line, "= \t\r")));
		size_t length;

		line += strlen(key);
		line += strspn(line, blanks);
		if (*line != '=')
			continue;
		line += 1 + strspn(line + 1, blanks);
		length = *line == '"' ? strcspn(++line, "\"") : strcspn(line, blanks);
		APPEND(*settings, {key, copy_text(line, length)});
		line += length + (line[length] == '"');
	}
}

static void read_conf(struct slurm_conf *conf, const char *path, int depth) /* NOLINT(misc-no-recursion) */
{
	char *text = depth < MAX_INCLUDE_DEPTH ? read_file(path, MAX_CONF_SIZE, NULL) : NULL;
	strings lines = split(text ? text : "", '\n');
	const char *begun = "";

	conf->found |= text != NULL;
	FOR_EACH(raw, lines) {
		char *line = format("%s%.*s", begun, (int)strcspn(*raw, "#\r"), *raw);
		glob_t found = {0};

		begun = "";
		line += strspn(line, " \t");
		if (has_suffix(line, "\\")) {
			begun = copy_text(line, strlen(line) - 1);
		} else if (strncasecmp(line, "NodeName", strlen("NodeName")) == 0) {
			APPEND(conf->node_lines, line);
		} else if (strncasecmp(line, "include", strlen("include")) == 0 && words(line, " \t").count == 2) {
			const char *name = words(line, " \t").items[1], *cluster = strstr(name, "%c");

			if (cluster)
				name = format("%.*s%s%s", (int)(cluster - name), name,
					      slurm_conf_get(conf, "ClusterName", ""), cluster + 2);
			glob(*name == '/' ? name : format("%s/%s", directory_of(conf->path), name), 0, NULL, &found);
			for (size_t i = 0; i < found.gl_pathc; i++)
				read_conf(conf, found.gl_pathv[i], depth + 1);
			globfree(&found);
		} else if (strncasecmp(line, "PartitionName", strlen("PartitionName")) != 0) {
			add_settings(&conf->settings, line);
		}
	}
}

void slurm_conf_read(struct slurm_conf *conf)
{
	*conf = (struct slurm_conf){.path = getenv("SLURM_CONF")};
	if (!conf->path || !*conf->path)
		conf->path = exists(SLURM_CONF_PATH) || !exists(CONFIGLESS_PATH) ? SLURM_CONF_PATH : CONFIGLESS_PATH;
	read_conf(conf, conf->path, 0);
}

static const char *last_value(slurm_settings settings, const char *key, const char *value)
{
	FOR_EACH(setting, settings)
		if (strcasecmp(setting->key, key) == 0)
			value = setting->value;
	return value;
}

const char *slurm_conf_get(const struct slurm_conf *conf, const char *key, const char *otherwise)
{
	return last_value(conf->settings, key, otherwise);
}

bool slurm_conf_has(const struct slurm_conf *conf, const char *key, const char *word)
{
	return contains(words(lower_case(slurm_conf_get(conf, key, "")), ","), lower_case(word));
}

const char *slurm_conf_plugstack(const struct slurm_conf *conf)
{
	const char *path = slurm_conf_get(conf, "PlugStackConfig", "plugstack.conf");

	return *path == '/' ? path : format("%s/%s", directory_of(conf->path), path);
}

const char *slurm_conf_munge_socket(const struct slurm_conf *conf)
{
	strings options = words(slurm_conf_get(conf, "AuthInfo", ""), ",");

	FOR_EACH(option, options)
		if (**option == '/' || after_prefix(*option, "socket="))
			return strchr(*option, '/');
	return NULL;
}

json_t *slurm_conf_node_addresses(const struct slurm_conf *conf)
{
	json_t *addresses = json_object();

	FOR_EACH(line, conf->node_lines) {
		strings names = {0}, hosts = {0};
		slurm_settings settings = {0};
		const char *list;

		if (!strcasestr(*line, "NodeAddr") && !strcasestr(*line, "NodeHostname"))
			continue;
		add_settings(&settings, *line);
		list = last_value(settings, "NodeAddr", last_value(settings, "NodeHostname", ""));
		if (!hostlist_expand(last_value(settings, "NodeName", ""), &names) || !hostlist_expand(list, &hosts))
			continue;
		for (size_t i = 0; i < names.count && hosts.count; i++)
			set_text(addresses, names.items[i], hosts.items[i < hosts.count ? i : 0]);
	}
	return addresses;
}
