/* SPDX-License-Identifier: BSD-2-Clause */
/* Send: the receiver chooses where a message goes, and both ends get a completion. */
#include <string.h>

#include "pair.h"

#define GREETING "Hello over iWARP"

static void server(struct end *end)
{
	static char inbox[64];
	struct rnic_sge sge = register_buffer(end, inbox, sizeof(inbox), RNIC_ACCESS_LOCAL_WRITE);
	struct rnic_recv_wr recv = { .sg_list = &sge, .num_sge = 1 };
	struct rnic_wc wc;

	/* The receive is posted first, so that it is there however soon the Send comes. */
	check(rnic_post_recv(end->qp, &recv, NULL));
	accept_client(end, NULL);

	wc = next_completion(end);
	expect(wc.status == RNIC_WC_SUCCESS && strcmp(inbox, GREETING) == 0, "the greeting");
	say("received %u bytes: \"%s\"", wc.byte_len, inbox);
}

static void client(struct end *end)
{
	static char greeting[] = GREETING;
	struct rnic_sge sge = register_buffer(end, greeting, sizeof(greeting), 0);
	struct rnic_send_wr send = {
		.opcode = RNIC_WR_SEND,
		.flags = RNIC_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
	};

	connect_to_server(end);
	say("sending \"%s\"", greeting);
	check(rnic_post_send(end->qp, &send, NULL));
	expect(next_completion(end).status == RNIC_WC_SUCCESS, "the Send to succeed");
}

int main(void)
{
	return run_pair(server, client);
}
