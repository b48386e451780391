/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The TCP option in which a host says who is connecting: an experimental one (RFC 6994), on the SYN alone. Hosts of
 * different releases read it, so it never changes. Beside a Fast Open cookie there is room for only its first eight
 * bytes, and with MPTCP too for four. The SYN that is sent again has no cookie.
 */
#pragma once

#include "kernel.h"

#define TCP_OPTION_END 0
#define TCP_OPTION_NOP 1
#define TCP_OPTION_EXPERIMENT 254

#define CLAIM_USER bpf_htons(0x6b72)
#define CLAIM_JOB \
	bpf_htons(0x6b73) /* eight bytes, for a node of the caller's job, with the job in place of the uid \
			   */

struct claim {
	__u8 kind, length;
	__be16 form;
	__be32 uid;
	__be32 job; /* 0 for none */
};

#define EMPTY_CLAIM_SIZE 4
#define SHORT_CLAIM_SIZE 8
