/* SPDX-License-Identifier: GPL-2.0-or-later */
/* System V objects and POSIX message queues. A key of "own" makes new ones. */
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "try/try.h"

#define FLAGS(key) ((key) == IPC_PRIVATE ? 0600 : 0)

static key_t key_of(const char *text)
{
	return is_own(text) ? IPC_PRIVATE : (key_t)number(text);
}

ATTEMPT(try_ipc_make)
{
	key_t key = key_of(operands[0]);

	return shmget(key, 1, IPC_CREAT | 0600) < 0 || semget(key, 1, IPC_CREAT | 0600) < 0
		       ? -1
		       : msgget(key, IPC_CREAT | 0600);
}

ATTEMPT(try_shm)
{
	key_t key = key_of(operands[0]);
	int id = shmget(key, 1, FLAGS(key));

	return id < 0 || (long)shmat(id, NULL, 0) == -1 ? -1 : 0;
}

ATTEMPT(try_sem)
{
	key_t key = key_of(operands[0]);
	int id = semget(key, 1, FLAGS(key));

	return id < 0 ? -1 : semop(id, &(struct sembuf){0, 1, IPC_NOWAIT}, 1);
}

ATTEMPT(try_msg)
{
	key_t key = key_of(operands[0]);
	int id = msgget(key, FLAGS(key));

	return id < 0 ? -1 : msgsnd(id, (long[]){1, 0}, 1, IPC_NOWAIT);
}

/* Asking the kernel for a key's id would be an operation of its own. */
static int listed_id(const char *list, key_t key)
{
	FILE *objects = fopen(list, "r");
	char line[512], *rest;

	must(-!objects);
	while (fgets(line, sizeof(line), objects))
		if (strtol(line, &rest, 10) == key)
			return fclose(objects), (int)number(rest);
	return fclose(objects), must(failure(ENOENT));
}

ATTEMPT(try_shm_remove)
{
	key_t key = key_of(operands[0]);

	return shmctl(key ? listed_id("/proc/sysvipc/shm", key) : must(shmget(key, 1, 0600)), IPC_RMID, NULL);
}

ATTEMPT(try_sem_remove)
{
	key_t key = key_of(operands[0]);

	return semctl(key ? listed_id("/proc/sysvipc/sem", key) : must(semget(key, 1, 0600)), 0, IPC_RMID);
}

ATTEMPT(try_msg_remove)
{
	key_t key = key_of(operands[0]);

	return msgctl(key ? listed_id("/proc/sysvipc/msg", key) : must(msgget(key, 0600)), IPC_RMID, NULL);
}

ATTEMPT(try_queue_make)
{
	return syscall(SYS_mq_open, operands[0], O_RDWR | O_CREAT, 0600, (long[8]){0, 1, 1});
}

ATTEMPT(try_queue)
{
	long queue;

	if (is_own(operands[0]) && try_queue_make(operands) < 0)
		return -1;
	queue = syscall(SYS_mq_open, operands[0], O_RDWR, 0, NULL);
	return queue >= 0 && is_own(operands[0]) ? syscall(SYS_mq_unlink, operands[0]) : queue;
}

const struct attempt ipc_attempts[] = {
	{"ipc-make", "KEY", try_ipc_make},
	{"shm", "KEY", try_shm},
	{"sem", "KEY", try_sem},
	{"msg", "KEY", try_msg},
	{"shm-remove", "KEY", try_shm_remove},
	{"sem-remove", "KEY", try_sem_remove},
	{"msg-remove", "KEY", try_msg_remove},
	{"queue-make", "NAME", try_queue_make},
	{"queue", "NAME", try_queue},
	{0},
};
