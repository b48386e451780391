/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells a job's other nodes, and trusted hosts, who is connecting to them. No other host is told anything. */
#include "claim.h"
#include "packets.h"

struct host_search {
	struct check check; /* with the address */
	__u32 next_slot;
};

/* What a slot's policy knows of the check's address. */
__noinline __u32 host_to(struct check *check, __u32 slot)
{
	struct krsi_binding *binding = binding_needing(slot, KRSI_NEEDS_VOUCHING);

	if (!check || !binding)
		return 0;
	check->slot = slot;
	check->generation = binding->generation;
	check->match.host = 0;
	match_address(check, KRSI_ROOT_FROM_IPV4);
	return check->match.host;
}

/* Tries the next slot that vouches. Returns true at the end, with the check's match. */
__noinline int next_voucher(struct host_search *search)
{
	struct krsi_node *state = entry_at(&node, 0);
	__u64 word, slots;

	if (!search || !state)
		return true;
	word = search->next_slot / 64;
	barrier_var(word);
	if (word >= KRSI_SLOT_WORDS)
		return true;
	slots = state->vouching[word] >> search->next_slot % 64;
	search->next_slot = slots ? search->next_slot + krsi_lowest_bit(slots) + 1 : (word + 1) * 64;
	return slots &&
	       (host_to(&search->check, search->next_slot - 1) & (KRSI_OWN_HOST | KRSI_JOB_NODE | KRSI_TRUSTED_HOST));
}

static long voucher_step(__u32 index, struct host_search *search)
{
	return is_done(next_voucher(search));
}

static __always_inline bool is_told(struct bpf_sock_ops *context, struct host_search *search)
{
	struct endpoint remote = {context->family, 0, context->remote_ip4};

	read_ipv6(&remote, context->remote_ip6);
	set_endpoint(&search->check, &remote);
	bpf_loop(KRSI_SLOTS + KRSI_SLOT_WORDS, voucher_step, search, 0);
	return (search->check.match.host & (KRSI_JOB_NODE | KRSI_TRUSTED_HOST)) &&
	       !(search->check.match.host & KRSI_OWN_HOST);
}

static __always_inline void reserve_room(struct bpf_sock_ops *context)
{
	if (bpf_reserve_hdr_opt(context, sizeof(struct claim), 0) && bpf_reserve_hdr_opt(context, SHORT_CLAIM_SIZE, 0))
		bpf_reserve_hdr_opt(context, EMPTY_CLAIM_SIZE, 0);
}

static __always_inline void write_claim(struct bpf_sock_ops *context, struct check *check, owner caller)
{
	struct claim claim = {TCP_OPTION_EXPERIMENT, sizeof(claim), CLAIM_USER, bpf_htonl(UID_OF(caller)),
			      bpf_htonl(job_of(caller))};

	if (bpf_store_hdr_opt(context, &claim, sizeof(claim), 0) != -ENOSPC)
		return;
	claim.length = SHORT_CLAIM_SIZE;
	if (claim.job && (host_to(check, SLOT_OF(caller)) & KRSI_JOB_NODE))
		claim.form = CLAIM_JOB, claim.uid = claim.job;
	if (bpf_store_hdr_opt(context, &claim, SHORT_CLAIM_SIZE, 0) != -ENOSPC)
		return;
	claim.length = EMPTY_CLAIM_SIZE;
	bpf_store_hdr_opt(context, &claim, EMPTY_CLAIM_SIZE, 0);
}

static __noinline void on_handshake(struct bpf_sock_ops *context, __u32 op)
{
	__u32 flags = context->bpf_sock_ops_cb_flags;
	struct host_search search = {};
	struct bpf_sock *sk;

	if (op != BPF_SOCK_OPS_TCP_CONNECT_CB && !(flags & BPF_SOCK_OPS_WRITE_HDR_OPT_CB_FLAG))
		return;
	if (!is_told(context, &search))
		return;
	if (op == BPF_SOCK_OPS_TCP_CONNECT_CB)
		bpf_sock_ops_cb_flags_set(context, flags | BPF_SOCK_OPS_WRITE_HDR_OPT_CB_FLAG);
	else if (op == BPF_SOCK_OPS_ACTIVE_ESTABLISHED_CB)
		bpf_sock_ops_cb_flags_set(context, flags & ~BPF_SOCK_OPS_WRITE_HDR_OPT_CB_FLAG);
	else if (op == BPF_SOCK_OPS_HDR_OPT_LEN_CB)
		reserve_room(context);
	else if ((sk = context->sk))
		write_claim(context, &search.check, owner_of(sk));
}

CGROUP_HOOK(krsi_vouch, "sockops", KRSI_NEEDS_VOUCHING, struct bpf_sock_ops *context)
{
	__u32 op = context->op;

	if (op == BPF_SOCK_OPS_HDR_OPT_LEN_CB || op == BPF_SOCK_OPS_WRITE_HDR_OPT_CB
		    ? (context->skb_tcp_flags & (TCP_FLAG_SYN | TCP_FLAG_ACK)) == TCP_FLAG_SYN
		    : op == BPF_SOCK_OPS_TCP_CONNECT_CB || op == BPF_SOCK_OPS_ACTIVE_ESTABLISHED_CB)
		on_handshake(context, op);
	return CGROUP_PASS;
}
