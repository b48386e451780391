/* SPDX-License-Identifier: GPL-2.0-or-later */
/* as-root COMMAND: installed setuid, becomes root for good and runs a shell command. */
#include <unistd.h>

int main(int count, char **words)
{
	if (count == 2 && setresuid(0, 0, 0) == 0)
		execl("/bin/sh", "sh", "-c", words[1], NULL);
	return 127;
}
