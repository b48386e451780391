/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/private_dirs.h"

#include "site/hostlist.h"

#define USUAL_DIRS "/tmp,/dev/shm"

strings slurm_private_dirs(const struct slurm_conf *conf, const char *node)
{
	/* The second name is from Slurm 25.11. */
	const char *type = lower_case(
			   slurm_conf_get(conf, "JobContainerType", slurm_conf_get(conf, "NamespaceType", ""))),
		   *base, *dirs;
	struct slurm_conf file;
	strings found;

	if (has_suffix(type, "linux"))
		return words(USUAL_DIRS, ",");
	if (!has_suffix(type, "tmpfs"))
		return (strings){0};
	slurm_conf_read_beside(&file, conf, "job_container.conf");
	base = slurm_conf_get(&file, "BasePath", "none");
	dirs = slurm_conf_get(&file, "Dirs", USUAL_DIRS);
	FOR_EACH(line, file.node_lines) {
		slurm_settings settings = slurm_settings_of(*line);
		strings nodes = {0};

		if (node && hostlist_expand(slurm_setting(settings, "NodeName", ""), &nodes) && contains(nodes, node)) {
			base = slurm_setting(settings, "BasePath", base);
			dirs = slurm_setting(settings, "Dirs", dirs);
		}
	}
	found = words(after_prefix(lower_case(base), "none") ? "" : dirs, ",");
	FOR_EACH(path, found)
		*path = format("/%s", join(words(*path, "/"), "/"));
	return found;
}
