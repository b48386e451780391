/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>

#include "cli/cli.h"
#include "cli/rows.h"
#include "policy/library.h"

static json_t *describe(const struct site *site, const char *name, const struct profile *profile, bool is_valid)
{
	json_t *row = json_pack("{ss}", "name", name);
	strings uses = {0};

	set_text(row, "description",
		 is_valid ? (profile->description ? profile->description : "") : "Has an error; run krsi check");
	set_text(row, "mode",
		 !is_valid			 ? "broken"
		 : profile->is_block		 ? "block"
		 : profile->audit_mode == SET_ON ? "audit"
						 : "enforce");
	set_text(row, "file", profile->file);
	if (same(site->default_profile, name))
		APPEND(uses, "default");
	FOR_EACH(requirement, site->requirements)
		if (same(requirement->profile, name))
			add_once(&uses, "required");
	set_strings(row, "use", uses);
	return row;
}

int command_list(const char *about, int count, char **arguments)
{
	bool as_json = false, all = false;
	const struct option_spec options[] = {
		{"all", 'a', NULL, "Also list the blocks that profiles can include", .flag = &all},
		JSON_OPTION(as_json),
		{0}};
	json_t *rows = json_array();
	struct node node;
	strings names;

	parse_options(&(struct usage){"krsi list", "", about, 0, 0}, options, count, arguments);
	if (!configure_read_only(&node))
		return give_up();
	names = library_names(&node.site.library);
	FOR_EACH(name, names) {
		struct profile profile;
		bool is_valid = library_read(&node.site.library, *name, &profile) &&
				library_flatten(&node.site.library, (strings){0}, &profile);

		if (all || !profile.is_block)
			json_array_append_new(rows, describe(&node.site, *name, &profile, is_valid));
	}
	if (as_json)
		print_json(rows);
	else
		print_table(rows, node.site.default_profile || node.site.requirements.count
					  ? "name mode use description"
					  : "name mode description");
	return EXIT_YES;
}
