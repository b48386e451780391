/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Terminals: one at a path, or "own", which is new. */
#include <sys/ioctl.h>

#include "try/try.h"

static const char *new_terminal(void)
{
	int master = must(posix_openpt(O_RDWR | O_NOCTTY));

	must(unlockpt(master));
	return ptsname(master);
}

static int open_terminal(const char *path, int flags)
{
	return open(is_own(path) ? new_terminal() : path, flags | O_NOCTTY);
}

ATTEMPT(try_terminal_serve)
{
	return symlink(new_terminal(), operands[0]) < 0 ? -1 : linger();
}

ATTEMPT(try_terminal_read)
{
	return open_terminal(operands[0], O_RDONLY);
}

ATTEMPT(try_terminal_write)
{
	return open_terminal(operands[0], O_WRONLY);
}

/* Into the controlling terminal, as if it were typed. */
ATTEMPT(try_terminal_push)
{
	return ioctl(must(open("/dev/tty", O_RDWR)), TIOCSTI, " ");
}

const struct attempt terminal_attempts[] = {
	{"terminal-serve", "PATH", try_terminal_serve},
	{"terminal-read", "PATH", try_terminal_read},
	{"terminal-write", "PATH", try_terminal_write},
	{"terminal-push", "", try_terminal_push},
	{0},
};
