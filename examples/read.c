/* SPDX-License-Identifier: BSD-2-Clause */
/* RDMA Read: the target's RNIC answers by itself, while its program does something else. */
#include <inttypes.h>
#include <string.h>

#include "pair.h"

#define NOTICE "Help yourself"

static void server(struct end *end)
{
	static char notice[] = NOTICE;
	struct rnic_sge offer =
		register_buffer(end, notice, sizeof(notice), RNIC_ACCESS_REMOTE_READ);

	say("offering \"%s\" as STag 0x%08" PRIx32 ", and posting no answer", notice, offer.stag);
	accept_client(end, &offer);
	check(rnic_await_disconnect(end->id, -1));
}

static void client(struct end *end)
{
	static char copy[sizeof(NOTICE)];
	/* On iWARP the sink of a Read needs remote write access: the Response is tagged. */
	struct rnic_sge sge = register_buffer(end, copy, sizeof(copy),
					      RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE);
	struct remote_buffer source = connect_to_server(end);
	struct rnic_send_wr read = {
		.opcode = RNIC_WR_RDMA_READ,
		.flags = RNIC_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
		.remote_stag = source.stag,
		.remote_addr = source.addr,
	};

	check(rnic_post_send(end->qp, &read, NULL));
	expect(next_completion(end).status == RNIC_WC_SUCCESS, "the Read to succeed");
	expect(strcmp(copy, NOTICE) == 0, "the notice");
	say("read \"%s\" from STag 0x%08" PRIx32, copy, source.stag);
	check(rnic_disconnect(end->id));
}

int main(void)
{
	return run_pair(server, client);
}
