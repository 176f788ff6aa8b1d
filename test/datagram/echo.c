/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: echo UC_PEER
 *
 * This is the other end for test_format.py. It prints the numbers of a UD and a UC QP and the STag
 * of a region at address 0, and then sends each message back: a datagram as a datagram, and a UC
 * Send or Write with immediate data as the same. It prints its UD QP's drops when its input ends.
 */
#include <inttypes.h>
#include <poll.h>
#include <softrnic/softrnic.h>
#include <stdio.h>
#include <stdlib.h>

#define QKEY 0x1234
#define SLOT 65536
#define SLOTS 64

#define must(call) \
	((call) ? (fprintf(stderr, "%s: %s\n", #call, rnic_last_error()), exit(1)) : (void)0)

/* Writes go to the first slot. Each of the others is a receive, of the UD QP if it is odd. */
static uint8_t memory[SLOTS][SLOT];
static struct rnic_device *device;
static struct rnic_pd *pd;
static struct rnic_qp *ud, *uc;
static uint32_t stag;

static void post_slot(uint64_t slot)
{
	struct rnic_sge sge = { slot * SLOT, SLOT, stag };
	struct rnic_recv_wr wr = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 };

	must(rnic_post_recv(slot % 2 ? ud : uc, &wr, NULL));
}

static void answer(const struct rnic_wc *wc)
{
	struct rnic_sge sge = { wc->wr_id * SLOT, wc->byte_len, stag };
	struct rnic_send_wr wr = {
		.wr_id = wc->wr_id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = wc->flags & RNIC_WC_WITH_IMM ? RNIC_WR_SEND_WITH_IMM : RNIC_WR_SEND,
		.flags = RNIC_SEND_SIGNALED |
			 (wc->flags & RNIC_WC_SOLICITED ? RNIC_SEND_SOLICITED : 0),
		.imm_data = wc->imm_data,
	};
	struct rnic_ah_attr back;

	if (wc->opcode == RNIC_WC_RECV_RDMA_WITH_IMM) {
		wr.opcode = RNIC_WR_RDMA_WRITE_WITH_IMM;
		wr.remote_stag = 0xabcdef01;
		wr.remote_addr = 0x1122334455667788;
		sge.addr = 0;
	} else if (wc->flags & RNIC_WC_WITH_GRH) {
		wr.ud = (struct rnic_ud){ .qp_num = wc->src_qp, .qkey = RNIC_QKEY_OWN };
		must(rnic_ah_attr_from_grh(device, memory[wc->wr_id], &back));
		must(rnic_create_ah(pd, &back, &wr.ud.ah));
		sge.addr += RNIC_GRH_SIZE;
		sge.length -= RNIC_GRH_SIZE;
	}
	must(rnic_post_send(wc->wr_id % 2 ? ud : uc, &wr, NULL));
	must(rnic_destroy_ah(wr.ud.ah));
}

static void set_up(uint32_t uc_peer, struct rnic_cq **cq)
{
	struct rnic_mr_attr region = { .addr = memory,
				       .length = sizeof(memory),
				       .access = RNIC_ACCESS_LOCAL_WRITE |
						 RNIC_ACCESS_REMOTE_WRITE |
						 RNIC_ACCESS_ZERO_BASED };
	static struct rnic_mr *mr;

	must(rnic_open_device(NULL, &device));
	must(rnic_alloc_pd(device, &pd));
	region.pd = pd;
	must(rnic_reg_mr_ex(&region, &mr));
	stag = rnic_mr_stag(mr);
	must(rnic_create_cq(device, NULL, cq));
	must(rnic_create_qp(pd, &(struct rnic_qp_attr){ .send_cq = *cq, .flags = RNIC_QP_UD },
			    &ud));
	must(rnic_create_qp(pd, &(struct rnic_qp_attr){ .send_cq = *cq, .flags = RNIC_QP_UC },
			    &uc));
	must(rnic_set_qp_qkey(ud, QKEY));
	must(rnic_set_uc_peer(uc, &(struct rnic_ah_attr){ 0 }, uc_peer));
	must(rnic_modify_qp(ud, RNIC_QPS_RTS));
	must(rnic_modify_qp(uc, RNIC_QPS_RTS));
	for (uint64_t slot = 1; slot < SLOTS; slot++)
		post_slot(slot);
}

int main(int argc, char **argv)
{
	struct rnic_qp_counters counters;
	struct rnic_cq *cq;
	struct rnic_wc wc;

	if (argc != 2)
		return 2;
	set_up((uint32_t)strtoul(argv[1], NULL, 10), &cq);
	printf("%u %u %u\n", rnic_qp_num(ud), rnic_qp_num(uc), stag);
	fflush(stdout);
	while (!poll(&(struct pollfd){ .events = POLLIN }, 1, 0)) {
		if (rnic_wait_cq(cq, 1, &wc, 10) != 1)
			continue;
		must(wc.status);
		if (wc.opcode & RNIC_WC_RECV)
			answer(&wc);
		else
			post_slot(wc.wr_id);
	}
	must(rnic_query_qp_counters(ud, &counters));
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", counters.dropped_bad_crc,
	       counters.dropped_bad_qkey, counters.dropped_invalid, counters.undelivered);
	return 0;
}
