/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_LONG_CODE 256

static const char *usage_line(const struct usage *usage)
{
	return format("usage: %s [OPTION...]%s%s", usage->command, *usage->operands ? " " : "", usage->operands);
}

static void print_help(const struct usage *usage, const struct option_spec *options)
{
	printf("%s\n%s\n%s", usage_line(usage), usage->summary, options->name ? "\n" : "");
	for (const struct option_spec *option = options; option->name; option++)
		printf("  %-3s %-24s %s\n", option->letter ? format("-%c,", option->letter) : "",
		       format("--%s %s", option->name, option->placeholder ? option->placeholder : ""), option->help);
}

__attribute__((noreturn)) static void misused(const struct usage *usage, const char *problem)
{
	complain("%s", problem);
	fprintf(stderr, "%s\nSee %s --help.\n", usage_line(usage), usage->command);
	exit(EXIT_ERROR);
}

static void take(const struct option_spec *option)
{
	if (option->flag)
		*option->flag = true;
	else if (option->value)
		*option->value = optarg;
	else
		APPEND(*option->values, optarg);
}

strings parse_options(const struct usage *usage, const struct option_spec *options, int count, char **arguments)
{
	LIST(struct option) known = {0};
	const char *letters = ":h";
	strings names = {0}, operands;

	for (const struct option_spec *option = options; option->name; option++) {
		APPEND(known, {option->name, option->placeholder != NULL, NULL,
			       option->letter ? option->letter : FIRST_LONG_CODE + (int)known.count});
		APPEND(names, format("--%s", option->name));
		if (option->letter)
			letters = format("%s%c%s", letters, option->letter, option->placeholder ? ":" : "");
	}
	APPEND(known, {"help", 0, NULL, 'h'});
	APPEND(known, {0});

	for (int code; (code = getopt_long(count, arguments, letters, known.items, NULL)) != -1;) {
		const char *word = code == '?' && optopt && optopt < FIRST_LONG_CODE ? format("-%c", optopt)
										     : arguments[optind - 1];

		if (code == 'h') {
			print_help(usage, options);
			exit(EXIT_YES);
		}
		if (code == ':')
			misused(usage, format("%s needs a value", word));
		if (code == '?')
			misused(usage,
				format("unknown option '%s'%s", word, suggestion(split(word, '=').items[0], names)));
		for (size_t i = 0; i < names.count; i++)
			if (known.items[i].val == code)
				take(&options[i]);
	}
	operands = (strings){(const char **)arguments + optind, (size_t)(count - optind)};
	if (operands.count < usage->fewest)
		misused(usage, format("expected %s", usage->operands));
	if (operands.count > usage->most)
		misused(usage, format("unexpected argument '%s'", operands.items[usage->most]));
	return operands;
}
