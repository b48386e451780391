#include "records/logger.h"

#include "util/files.h"

pid_t logger_pid(void)
{
	CLOSED int file = open(LOGGER_LOCK, O_RDONLY | O_CLOEXEC);
	struct flock lock = {.l_type = F_WRLCK};

	return file >= 0 && fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

void logger_protect(const struct build *build, pid_t logger)
{
	bool wanted = false;

	FOR_EACH_SLOT(slot, build)
	wanted |= build_slot(build, slot)->head.protects;
	build->node->logger_pid = wanted ? (uint32_t)logger : 0;
}
