/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/logger.h"

#include "util/files.h"

pid_t logger_pid(void)
{
	CLOSED int file = open(LOGGER_LOCK, O_RDONLY | O_CLOEXEC);
	struct flock lock = {.l_type = F_WRLCK};

	return file >= 0 && fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

static uint32_t pid_to_protect(const struct pinned *pinned, pid_t logger)
{
	FOR_EACH_SLOT(slot, pinned)
		if (pinned_head(pinned, slot)->protects)
			return (uint32_t)logger;
	return 0;
}

bool logger_protection_is_right(const struct pinned *pinned, pid_t logger)
{
	return pinned->node->logger_pid == pid_to_protect(pinned, logger);
}

void logger_protect(const struct pinned *pinned, pid_t logger)
{
	pinned->node->logger_pid = pid_to_protect(pinned, logger);
}
