/* SPDX-License-Identifier: BSD-2-Clause */
/* Terminate: a Write runs past the end of its region, and both programs learn exactly why. */
#include <string.h>

#include "pair.h"

/* The end of the connection flushes the receive that each end has posted. */
static void explain_the_end(struct end *end)
{
	char sentence[RNIC_SENTENCE_MAX];
	struct rnic_terminate cause;

	expect(next_completion(end).status == RNIC_WC_FLUSH_ERR, "the connection to end");
	check(rnic_query_terminate(end->qp, &cause));
	/* RFC 5041 7.2: error type 1 is Tagged Buffer, and its code 1 is base or bounds. */
	expect(cause.layer == RNIC_LAYER_DDP && cause.etype == 1 && cause.code == 1,
	       "a bounds violation");
	check(rnic_describe_terminate(end->qp, sentence, sizeof(sentence)));
	say("%s", sentence);
}

static void server(struct end *end)
{
	static char buffer[16] = "untouched";
	struct rnic_sge offer = register_buffer(end, buffer, sizeof(buffer),
						RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE);

	check(rnic_post_recv(end->qp, &(struct rnic_recv_wr){ 0 }, NULL));
	accept_client(end, &offer);
	explain_the_end(end);
	expect(strcmp(buffer, "untouched") == 0, "no byte to be placed");
	say("my memory is %s", buffer);
}

static void client(struct end *end)
{
	static char text[] = "too long for sixteen bytes";
	struct rnic_sge sge = register_buffer(end, text, sizeof(text), 0);
	struct remote_buffer target = connect_to_server(end);
	struct rnic_send_wr write = {
		.opcode = RNIC_WR_RDMA_WRITE,
		.sg_list = &sge,
		.num_sge = 1,
		.remote_stag = target.stag,
		.remote_addr = target.addr,
	};

	say("writing %zu bytes into a region of 16", sizeof(text));
	check(rnic_post_recv(end->qp, &(struct rnic_recv_wr){ 0 }, NULL));
	check(rnic_post_send(end->qp, &write, NULL));
	explain_the_end(end);
}

int main(void)
{
	return run_pair(server, client);
}
