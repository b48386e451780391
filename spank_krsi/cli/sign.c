/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "trust/scan.h"
#include "util/clock.h"
#include "util/files.h"

#define LOG_PROGRESS_INTERVAL (10LL * SECOND)

/* A terminal gets one line that changes, and a log a line now and then. */
static void show_progress(size_t done, size_t total)
{
	static int64_t next_line;

	if (isatty(STDERR_FILENO)) {
		fprintf(stderr, "\rRead %zu of %zu files%s", done, total, done == total ? "\n" : "");
	} else if (done < total && !time_left(next_line)) {
		fprintf(stderr, "Read %zu of %zu files\n", done, total);
		next_line = deadline_in(LOG_PROGRESS_INTERVAL);
	}
}

static int make_key(const char *stem)
{
	if (!key_create(stem))
		return give_up();
	printf("Wrote %s.key, which must stay off the nodes, and %s.pub, for their POLICY_DIR/trust/.\n",
	       printable(stem), printable(stem));
	return EXIT_YES;
}

static int sign(strings paths, const char *key_file, const char *output, bool as_json)
{
	struct private_key key;
	struct scan scan = {.paths = paths, .key = &key, .progress = show_progress};
	json_t *object = json_object();

	/* Beside the key, so that it isn't copied to the nodes with the manifest. */
	scan.cache = format("%s/.%s.cache", directory_of(access(directory_of(key_file), W_OK) == 0 ? key_file : output),
			    basename(output));
	if (access(directory_of(output), W_OK) < 0) {
		set_error("can't write %s: %m", output);
		return give_up();
	}
	if (!key_read_private(key_file, &key) || !scan_run(&scan) || !manifest_write(output, &scan.manifest, &key))
		return give_up();
	FOR_EACH(path, scan.left_out)
		complain("warning: left out %s, which any user can change", *path);
	if (!has_suffix(output, ".manifest"))
		complain("warning: nodes look for POLICY_DIR/trust/NAME.manifest; rename %s when you copy it", output);
	set_text(object, "manifest", output);
	set_number(object, "files", (json_int_t)scan.files);
	set_number(object, "hashed", (json_int_t)scan.hashed);
	set_number(object, "digests", (json_int_t)scan.manifest.count);
	if (as_json)
		print_json(object);
	else
		printf("Signed %zu file%s into %s (%zu hashed, the rest unchanged).\n", scan.files,
		       plural((long long)scan.files), printable(output), scan.hashed);
	return EXIT_YES;
}

int command_sign(const char *about, int count, char **arguments)
{
	const char *new_key = NULL, *key = NULL, *output = NULL;
	bool as_json = false;
	const struct option_spec options[] = {
		{"new-key", 0, "NAME", "Write an Ed25519 pair, NAME.key and NAME.pub", .value = &new_key},
		{"key", 'k', "FILE", "Sign with this private key", .value = &key},
		{"output", 'o', "FILE", "The manifest to write", .value = &output},
		JSON_OPTION(as_json),
		{0},
	};
	strings paths = parse_options(&(struct usage){"krsi sign", "[PATH...]", about, 0, UNLIMITED}, options, count,
				      arguments);

	if (new_key && !key && !output && !paths.count)
		return make_key(new_key);
	if (!new_key && key && output && paths.count)
		return sign(paths, key, output, as_json);
	set_error("write either krsi sign --new-key NAME, or krsi sign --key NAME.key -o NAME.manifest PATH...");
	return give_up();
}
