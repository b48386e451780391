/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/order.h"

#include "accounting/message.h"
#include "util/clock.h"
#include "util/digest.h"

/* srun may put another node's output in the middle of a line of over 1,024 bytes. */
#define MAX_PROBLEM_LENGTH 380

const char *const order_names[ORDER_KINDS] = {"quarantine", "lift", "refresh"};

static const char *seal(const json_t *head)
{
	size_t size;
	const char *frame = message_seal(head, "", 0, &size);

	return frame ? frame + FRAME_HEADER_SIZE : NULL;
}

static const json_t *open_roots(const char *credential, const char *kind)
{
	struct message message;

	if (!message_open(credential, &message))
		return NULL;
	return !message.uid && same(get_text(message.head, "kind"), kind) ? message.head
									  : fail_null("it is not root's %s", kind);
}

const char *order_seal(struct order *order)
{
	json_t *head = json_pack("{ss ss}", "kind", "order", "order", order_names[order->kind]);

	set_number(head, "nonce", order->nonce = (json_int_t)random_id());
	set_number(head, "time", order->time = wall_time());
	set_text(head, "id", order->id);
	set_text(head, "by", order->by);
	set_text(head, "from", order->from);
	set_text(head, "reason", order->reason);
	set_text(head, "cluster", order->cluster);
	set_number(head, "job", order->job);
	set_number(head, "restart", order->restart);
	return seal(head);
}

bool order_open(const char *credential, struct order *order)
{
	const json_t *head = open_roots(credential, "order");

	*order = (struct order){.id = get_text(head, "id"),
				.by = get_text(head, "by"),
				.from = get_text(head, "from"),
				.reason = get_text(head, "reason"),
				.time = get_number(head, "time"),
				.cluster = get_text(head, "cluster"),
				.job = get_number(head, "job"),
				.restart = get_number(head, "restart"),
				.nonce = get_number(head, "nonce")};
	while (order->kind < ORDER_KINDS && !same(order_names[order->kind], get_text(head, "order")))
		order->kind++;
	return head && (order->kind < ORDER_KINDS || fail("this node's release doesn't know that order"));
}

const char *answer_seal(const struct order *order, const struct answer *answer)
{
	json_t *head = json_pack("{ss sI sb}", "kind", "answer", "nonce", order->nonce, "changed", answer->has_changed);

	set_text(head, "node", answer->node);
	if (answer->problem)
		set_text(head, "problem", format("%.*s", MAX_PROBLEM_LENGTH, printable(answer->problem)));
	json_object_del(head, "problem_hex");
	return seal(head);
}

bool answer_open(const char *credential, const struct order *order, struct answer *answer)
{
	const json_t *head = open_roots(credential, "answer");

	*answer = (struct answer){get_text(head, "node"), get_text(head, "problem"), get_flag(head, "changed")};
	return head && (get_number(head, "nonce") == order->nonce || fail("it answers another order"));
}
