/* SPDX-License-Identifier: BSD-2-Clause */
/* RDMA Write: the sender chooses where the data goes, and the target's program is not told. */
#include <inttypes.h>
#include <string.h>

#include "pair.h"

static void server(struct end *end)
{
	static char sentence[] = "The ????? fox";
	struct rnic_sge offer = register_buffer(end, sentence, sizeof(sentence),
						RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE);

	say("my memory holds \"%s\"", sentence);
	check(rnic_post_recv(end->qp, &(struct rnic_recv_wr){ 0 }, NULL));
	accept_client(end, &offer);

	/* RFC 5040 5.5: once the Send behind it is delivered, the Write has been placed. */
	expect(next_completion(end).status == RNIC_WC_SUCCESS, "the client's Send");
	expect(strcmp(sentence, "The quick fox") == 0, "the word to be in place");
	say("my memory holds \"%s\"", sentence);
}

static void client(struct end *end)
{
	static char word[] = "quick";
	struct rnic_sge sge = register_buffer(end, word, strlen(word), 0);
	struct remote_buffer target = connect_to_server(end);
	struct rnic_send_wr empty_send = { .opcode = RNIC_WR_SEND, .flags = RNIC_SEND_SIGNALED };
	struct rnic_send_wr write = {
		.opcode = RNIC_WR_RDMA_WRITE,
		.sg_list = &sge,
		.num_sge = 1,
		.remote_stag = target.stag,
		.remote_addr = target.addr + 4,
		.next = &empty_send,
	};

	say("writing \"%s\" 4 bytes into STag 0x%08" PRIx32, word, target.stag);
	check(rnic_post_send(end->qp, &write, NULL));
	expect(next_completion(end).status == RNIC_WC_SUCCESS, "the Write and Send to succeed");
}

int main(void)
{
	return run_pair(server, client);
}
