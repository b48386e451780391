/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/stage.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "util/files.h"

#define MAX_LINE 1500

void say(const char *word, const char *text)
{
	printf("%s%.*s\n", word, MAX_LINE, printable(text));
}

void say_whole(const char *word, const char *text)
{
	printf("%s%s\n", word, printable(text));
}

const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

int64_t variable_number(const char *name)
{
	uint64_t number;

	return parse_number(getenv(name), INT64_MAX, &number) ? (int64_t)number : 0;
}

uid_t variable_uid(void)
{
	uint64_t uid;

	/* The last two are Slurm's NO_VAL and INFINITE. */
	return parse_number(getenv(ENV_UID), UINT32_MAX - 2, &uid) ? (uid_t)uid : (uid_t)-1;
}

int stage_main(const struct stage *stages, size_t stage_count, int count, char **arguments)
{
	close_descriptors_from(3);
	umask(077);
	signal(SIGPIPE, SIG_IGN); /* finish the work, even if Slurm has stopped listening */
	for (size_t i = 0; count > 1 && i < stage_count; i++) {
		if (same(arguments[1], stages[i].name)) {
			stages[i].run((strings){(const char **)arguments + 2, (size_t)count - 2});
			say(SAY_DONE, "");
			return 0;
		}
	}
	complain("spank_krsi.so runs this program itself; set no Prolog= or Epilog= for it");
	return 2;
}
