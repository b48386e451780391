/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The krsi command. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "policy/library.h"

#define COMMAND_ROW(name, summary) {#name, summary, command_##name},

static const struct command {
	const char *name, *summary;
	int (*run)(const char *about, int count, char **arguments);
} commands[] = {COMMANDS(COMMAND_ROW)};

int give_up(void)
{
	complain("%s", last_error());
	return EXIT_ERROR;
}

bool need_root(const char *command)
{
	return geteuid() == 0 || fail("only root can run krsi %s", command);
}

bool configure_read_only(struct node *node)
{
	if (!node_configure_from_file(node))
		return false;
	if (!node->conf.found && !node->site.arguments.count && !node_configure_from_slurm(node))
		node->doubt = format("the site's configuration is unknown: %s", last_error());
	if (node->complaint)
		complain("warning: %s", node->complaint);
	FOR_EACH(mistake, node->site.mistakes)
		complain("warning: %s", *mistake);
	node->site.library.skips_owner_checks = true;
	return true;
}

bool load_named_or_file(const struct site *site, strings blocks, const char *name, struct profile *profile)
{
	bool is_file = strchr(name, '/') || has_suffix(name, ".json");

	return (is_file ? library_read_file(name, profile) : library_read(&site->library, name, profile)) &&
	       library_flatten(&site->library, blocks, profile);
}

strings take_out_blocks(const struct site *site, const char *list, strings *blocks)
{
	/* Records have blocks and their profile as one name. */
	strings names = split(strchr(list, '/') ? list : join(split(list, *IN_FRONT_OF), ","), ','), rest = {0},
		found = {0};
	struct profile profile;

	FOR_EACH(name, names) {
		if (library_read(&site->library, *name, &profile) && profile.is_block)
			APPEND(found, *name);
		else
			APPEND(rest, *name);
	}
	*blocks = rest.count ? found : (strings){0};
	return rest.count ? rest : found;
}

const char *current_directory(void)
{
	return getcwd(allocate(PATH_MAX), PATH_MAX);
}

static int print_help(FILE *stream, int status)
{
	fputs("usage: krsi COMMAND [OPTION...]\nSecurity policies for Slurm jobs. Choose one with sbatch --krsi-policy=NAME.\n\n",
	      stream);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(stream, "  %-10s %s\n", commands[i].name, commands[i].summary);
	fputs("\nEach takes --help. The exit status is 0 for yes, 1 for no and 2 for an error.\n", stream);
	return status;
}

static int dispatch(int count, char **arguments)
{
	strings names = {0};

	if (count < 2)
		return print_help(stderr, EXIT_ERROR);
	if (same(arguments[1], "--help") || same(arguments[1], "-h") || same(arguments[1], "help"))
		return print_help(stdout, EXIT_YES);
	if (same(arguments[1], "--version") || same(arguments[1], "-V"))
		return puts("krsi " PACKAGE_VERSION) < 0;
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (same(arguments[1], commands[i].name))
			return commands[i].run(format("%s.", commands[i].summary), count - 1, arguments + 1);
		APPEND(names, commands[i].name);
	}
	complain("unknown command '%s'%s", arguments[1], suggestion(arguments[1], names));
	return EXIT_ERROR;
}

int main(int count, char **arguments)
{
	int status = dispatch(count, arguments);

	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	complain("can't write the output: %m");
	return EXIT_ERROR;
}
