/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers queries, each in a thread, so that a long one or a slow reader delays nobody else. */
#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "accounting/schema.h"
#include "accounting/search.h"
#include "accounting/service.h"
#include "util/clock.h"

#define MAX_ANSWERS 32
#define MAX_ANSWERS_A_USER 4
#define PART_TIMEOUT (30LL * SECOND)
#define ANSWER_TIMEOUT (1800LL * SECOND)
#define NAME_SERVICE_SPACE (4 << 20)
#define STEPS_BETWEEN_CHECKS 100000

struct answer {
	const struct service *service; /* NULL while this one is free */
	int socket;
	uid_t uid;
	gid_t gid;
	char *head;
	json_int_t nonce, part;
	int64_t deadline, next_part;
	char *records;
	size_t size;
};

static struct answer answers[MAX_ANSWERS];
static pthread_mutex_t answers_lock = PTHREAD_MUTEX_INITIALIZER;
static json_int_t refused; /* only the main thread uses it */

static bool reads_everything(const struct answer *answer)
{
	struct passwd user, *found_user = NULL;
	struct group group, *found_group = NULL;
	int count = NAME_SERVICE_SPACE / 2 / sizeof(gid_t);
	char *space;
	gid_t *ids;
	SCOPED_POOL;

	if (answer->uid == 0 || !answer->service->readers)
		return answer->uid == 0;
	space = allocate(NAME_SERVICE_SPACE);
	ids = (gid_t *)(space + NAME_SERVICE_SPACE / 2);
	if (getgrnam_r(answer->service->readers, &group, space, NAME_SERVICE_SPACE, &found_group) != 0 || !found_group)
		return false;
	if (answer->gid == group.gr_gid)
		return true;
	if (getpwuid_r(answer->uid, &user, space, NAME_SERVICE_SPACE / 2, &found_user) != 0 || !found_user ||
	    getgrouplist(user.pw_name, user.pw_gid, ids, &count) < 0)
		return false;
	while (count > 0 && ids[count - 1] != group.gr_gid)
		count--;
	return count > 0;
}

static bool send_part(struct answer *answer, bool more, const char *error)
{
	SCOPED_POOL;

	answer->records[answer->size] = 0;
	answer->size = 0;
	answer->next_part = deadline_in(PART_TIMEOUT / 2);
	return message_send(answer->socket, reply_head(answer->nonce, answer->part++, more, error), answer->records,
			    answer->uid, deadline_in(PART_TIMEOUT));
}

static bool add_record(const json_t *record, void *context)
{
	struct answer *answer = context;
	const char *line = json_line(record);
	size_t length = strlen(line);

	if (length >= MAX_PAYLOAD_SIZE)
		return fail("a stored record is too long to send");
	if (answer->size && answer->size + length >= BATCH_SIZE && !send_part(answer, true, NULL))
		return false;
	*stpcpy(answer->records + answer->size, line) = '\n';
	answer->size += length + 1;
	return true;
}

/* During a long search, an empty part tells the client to keep waiting, and tells us if it has gone. */
static int should_stop(void *context)
{
	struct answer *answer = context;

	return !time_left(answer->deadline) || (!time_left(answer->next_part) && !send_part(answer, true, NULL));
}

static void run_query(struct answer *answer)
{
	SCOPED_POOL;
	const json_t *head = json_loads(answer->head, 0, NULL);
	struct query query = query_from_json(json_object_get(head, "query"));
	OPEN_STORE struct store store;
	bool done = store_open_current(&store, answer->service->database) && store_run(&store, "BEGIN");

	answer->nonce = get_number(head, "nonce");
	answer->records = allocate(MAX_PAYLOAD_SIZE + 1);
	answer->deadline = deadline_in(ANSWER_TIMEOUT);
	answer->next_part = deadline_in(PART_TIMEOUT / 2);
	if (done) {
		sqlite3_progress_handler(store.database, STEPS_BETWEEN_CHECKS, should_stop, answer);
		done = store_query(&store, &query, reads_everything(answer) ? ANY_OWNER : (json_int_t)answer->uid,
				   add_record, answer);
	}
	send_part(answer, false, done ? NULL : last_error());
}

static void free_answer(struct answer *answer)
{
	free(answer->head);
	pthread_mutex_lock(&answers_lock);
	answer->service = NULL;
	pthread_mutex_unlock(&answers_lock);
}

static void *answer_query(void *argument)
{
	struct answer *answer = argument;

	run_query(answer);
	close(answer->socket);
	free_answer(answer);
	return NULL;
}

bool service_answer(const struct service *service, int socket, const struct message *request)
{
	struct answer *answer = NULL;
	pthread_t thread;
	int own = 0;

	pthread_mutex_lock(&answers_lock);
	for (struct answer *each = answers; each < answers + MAX_ANSWERS; each++) {
		answer = each->service ? answer : each;
		own += each->service && each->uid == request->uid;
	}
	if (own >= MAX_ANSWERS_A_USER)
		answer = NULL;
	if (answer)
		*answer = (struct answer){.service = service,
					  .socket = socket,
					  .uid = request->uid,
					  .gid = request->gid,
					  .head = strdup(json_line(request->head))};
	pthread_mutex_unlock(&answers_lock);

	if (answer && answer->head && pthread_create(&thread, NULL, answer_query, answer) == 0)
		return pthread_detach(thread) == 0;
	if (answer)
		free_answer(answer);
	refused++;
	return fail("the service is busy with %s queries; try again",
		    own >= MAX_ANSWERS_A_USER ? "your other" : "other");
}

json_t *service_usage(void)
{
	json_t *usage;
	int running = 0;

	pthread_mutex_lock(&answers_lock);
	for (const struct answer *each = answers; each < answers + MAX_ANSWERS; each++)
		running += each->service != NULL;
	usage = json_pack("{ss si si sI}", "type", "usage", "queries", running, "capacity", MAX_ANSWERS, "refused",
			  refused);
	pthread_mutex_unlock(&answers_lock);
	return usage;
}
