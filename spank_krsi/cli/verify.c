/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "trust/manifest.h"
#include "util/files.h"

struct trusted {
	strings names;
	LIST(struct manifest) manifests;
	strings problems;
};

static bool load_manifests(const struct site *site, strings wanted, struct trusted *trusted)
{
	const char *directory = trust_directory(site->library.policy_dir);
	strings names = wanted.count ? wanted : manifest_names(directory);
	struct manifest manifest;

	FOR_EACH(name, names) {
		if (check_name("manifest", *name) && manifest_read(directory, *name, true, NULL, &manifest)) {
			APPEND(trusted->names, *name);
			APPEND(trusted->manifests, manifest);
		} else {
			APPEND(trusted->problems, format("%s", last_error()));
		}
	}
	return names.count || fail("there are no manifests in %s; make one with krsi sign", directory);
}

static json_t *verify(const struct trusted *trusted, const char *path)
{
	CLOSED int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	json_t *row = json_object();
	strings signers = {0};
	struct digest digest;
	struct stat status;

	set_text(row, "path", path);
	if (file < 0 || fstat(file, &status) < 0 || (S_ISREG(status.st_mode) && !digest_descriptor(file, &digest))) {
		set_text(row, "reason", format("%m"));
	} else if (!S_ISREG(status.st_mode)) {
		set_text(row, "reason", "it is not a regular file");
	} else {
		for (size_t i = 0; i < trusted->manifests.count; i++)
			if (manifest_has(&trusted->manifests.items[i], &digest))
				APPEND(signers, trusted->names.items[i]);
		set_text(row, "sha256", hex(&digest, sizeof(digest)));
		if (!signers.count)
			set_text(
				row, "reason",
				trusted->problems.count
					? trusted->problems.items[0]
					: format("its content is in no manifest (%s): it was never signed, or has changed since",
						 join(trusted->names, ", ")));
	}
	set_flag(row, "signed", signers.count > 0);
	set_strings(row, "signed_by", signers);
	return row;
}

int command_verify(const char *about, int count, char **arguments)
{
	strings wanted = {0};
	bool as_json = false, all_signed = true;
	const struct option_spec options[] = {
		{"manifest", 'm', "NAME", "Ask only this manifest; may be repeated", .values = &wanted},
		JSON_OPTION(as_json),
		{0}};
	strings paths = parse_options(&(struct usage){"krsi verify", "PATH...", about, 1, UNLIMITED}, options, count,
				      arguments);
	struct trusted trusted = {0};
	json_t *rows = json_array();
	struct node node;

	if (!configure_read_only(&node) || !load_manifests(&node.site, wanted, &trusted))
		return give_up();
	FOR_EACH(problem, trusted.problems)
		complain("warning: jobs that use this manifest are refused: %s", *problem);
	FOR_EACH(path, paths) {
		json_t *row = verify(&trusted, *path);

		all_signed &= get_flag(row, "signed");
		json_array_append_new(rows, row);
		if (!as_json && get_flag(row, "signed"))
			printf("%s: would run, signed in %s\n", printable(*path),
			       join(get_strings(row, "signed_by"), ", "));
		else if (!as_json)
			printf("%s: would not run: %s\n", printable(*path), printable(get_text(row, "reason")));
	}
	if (as_json)
		print_json(rows);
	return all_signed ? EXIT_YES : EXIT_NO;
}
