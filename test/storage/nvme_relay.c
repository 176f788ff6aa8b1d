/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: nvme-relay OWN_ADDRESS TARGET_ADDRESS [wrong-key]
 *
 * Relays NVMe over RDMA between a host and a target, so that both do Send with Invalidate with us.
 * The target reaches each command's data through a type 2 window, and must invalidate that in its
 * response. We invalidate the host's STag in ours, or with "wrong-key" a neighbour of that STag.
 */
#include <pthread.h>
#include <softrnic/softrnic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NVME_PORT 4420
#define SLOTS 64 /* more than a queue has commands */
#define MAX_TRANSFER (1 << 20)

/* These are offsets and values of the NVMe over Fabrics specification, which is little-endian. */
enum {
	COMMAND_SIZE = 64,
	COMMAND_OPCODE = 0,
	COMMAND_ID = 2,
	COMMAND_FABRICS_TYPE = 4,
	SGL_ADDRESS = 24,
	SGL_LENGTH = 32,
	SGL_KEY = 35,
	SGL_TYPE = 39,
	RESPONSE_SIZE = 16,
	RESPONSE_ID = 12,
	OPCODE_FABRICS = 0x7f,
	SGL_KEYED_INVALIDATE = 0x4f,
};

struct slot {
	uint8_t command[COMMAND_SIZE];
	bool at_target;
	struct rnic_sge at_host; /* the command's data, as the host named it */
	struct rnic_mw *window;
	uint32_t window_stag;
	uint8_t data[MAX_TRANSFER];
};

/* One region covers all of this. */
struct queue {
	struct rnic_id *host_id, *target_id;
	struct rnic_qp *host, *target;
	struct rnic_cq *cq;
	uint32_t stag;
	uint8_t responses[SLOTS][RESPONSE_SIZE];
	struct slot slots[SLOTS];
};

static struct rnic_device *device;
static struct rnic_pd *pd;
static bool wrong_key;

static void expect(bool truth, const char *what)
{
	if (truth)
		return;
	fprintf(stderr, "nvme-relay: %s\n", what);
	_Exit(EXIT_FAILURE);
}

static void check(int result)
{
	if (result < 0)
		expect(false, rnic_last_error());
}

static uint64_t load(const uint8_t *at, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | at[size];
	return value;
}

static void store(uint8_t *at, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++)
		at[i] = (uint8_t)(value >> 8 * i);
}

static bool carries_data_to_target(const struct slot *slot)
{
	uint8_t opcode = slot->command[COMMAND_OPCODE];

	return (opcode == OPCODE_FABRICS ? slot->command[COMMAND_FABRICS_TYPE] : opcode) & 1;
}

static void post_receive(struct queue *queue, struct rnic_qp *qp, uint64_t index)
{
	struct rnic_sge command = { (uintptr_t)queue->slots[index].command, COMMAND_SIZE,
				    queue->stag };
	struct rnic_sge response = { (uintptr_t)queue->responses[index], RESPONSE_SIZE,
				     queue->stag };
	struct rnic_recv_wr wr = {
		.wr_id = index,
		.sg_list = qp == queue->host ? &command : &response,
		.num_sge = 1,
	};

	check(rnic_post_recv(qp, &wr, NULL));
}

static void post(struct queue *queue, struct rnic_qp *qp, struct slot *slot, const void *bytes,
		 uint32_t length, struct rnic_send_wr wr)
{
	struct rnic_sge sge = { (uintptr_t)bytes, length, queue->stag };

	wr.wr_id = (uint64_t)(slot - queue->slots);
	wr.sg_list = &sge;
	wr.num_sge = length ? 1 : 0;
	check(rnic_post_send(qp, &wr, NULL));
}

static void move_data(struct queue *queue, struct slot *slot, enum rnic_wr_opcode opcode)
{
	post(queue, queue->host, slot, slot->data, slot->at_host.length,
	     (struct rnic_send_wr){
		     .opcode = opcode,
		     .flags = opcode == RNIC_WR_RDMA_READ ? RNIC_SEND_SIGNALED : 0,
		     .remote_stag = slot->at_host.stag,
		     .remote_addr = slot->at_host.addr,
	     });
}

static void open_window(struct queue *queue, struct slot *slot)
{
	struct rnic_bind bind = {
		.mw_stag = rnic_next_stag(slot->window_stag),
		.mr_stag = queue->stag,
		.addr = (uintptr_t)slot->data,
		.length = slot->at_host.length,
		.access = carries_data_to_target(slot) ? RNIC_ACCESS_REMOTE_READ
						       : RNIC_ACCESS_REMOTE_WRITE,
	};

	post(queue, queue->target, slot, NULL, 0,
	     (struct rnic_send_wr){ .opcode = RNIC_WR_BIND_MW, .bind = bind });
	slot->window_stag = bind.mw_stag;
	store(slot->command + SGL_ADDRESS, 8, bind.addr);
	store(slot->command + SGL_KEY, 4, bind.mw_stag);
}

static void forward_command(struct queue *queue, struct slot *slot)
{
	if (slot->at_host.length)
		open_window(queue, slot);
	slot->at_target = true;
	post(queue, queue->target, slot, slot->command, COMMAND_SIZE,
	     (struct rnic_send_wr){ .opcode = RNIC_WR_SEND, .flags = RNIC_SEND_SIGNALED });
}

static void take_command(struct queue *queue, struct slot *slot)
{
	slot->at_host = (struct rnic_sge){
		.addr = load(slot->command + SGL_ADDRESS, 8),
		.length = (uint32_t)load(slot->command + SGL_LENGTH, 3),
		.stag = (uint32_t)load(slot->command + SGL_KEY, 4),
	};
	expect(slot->at_host.length <= MAX_TRANSFER, "a command has too much data");
	expect(!slot->at_host.length || slot->command[SGL_TYPE] == SGL_KEYED_INVALIDATE,
	       "the host does not ask for invalidation");
	if (slot->at_host.length && carries_data_to_target(slot))
		move_data(queue, slot, RNIC_WR_RDMA_READ);
	else
		forward_command(queue, slot);
}

static struct slot *slot_answered_by(struct queue *queue, const uint8_t *response)
{
	for (struct slot *slot = queue->slots; slot < queue->slots + SLOTS; slot++)
		if (slot->at_target &&
		    !memcmp(slot->command + COMMAND_ID, response + RESPONSE_ID, 2))
			return slot;
	expect(false, "a response matches no command");
	return NULL;
}

static void expect_window_closed(const struct slot *slot, const struct rnic_wc *wc)
{
	struct rnic_mw_attr attr;

	expect(wc->flags & RNIC_WC_WITH_INV && wc->invalidated_stag == slot->window_stag,
	       "a response does not invalidate its command's window");
	check(rnic_query_mw(slot->window, &attr));
	expect(!attr.bound, "an invalidated window is still bound");
}

static void take_response(struct queue *queue, const struct rnic_wc *wc)
{
	const uint8_t *response = queue->responses[wc->wr_id];
	struct slot *slot = slot_answered_by(queue, response);
	struct rnic_send_wr wr = {
		.opcode = RNIC_WR_SEND,
		.flags = RNIC_SEND_SIGNALED | RNIC_SEND_INLINE,
	};

	slot->at_target = false;
	if (slot->at_host.length) {
		expect_window_closed(slot, wc);
		if (!carries_data_to_target(slot))
			move_data(queue, slot, RNIC_WR_RDMA_WRITE);
		wr.opcode = RNIC_WR_SEND_WITH_INV;
		wr.invalidate_stag = slot->at_host.stag ^ wrong_key;
	}
	post(queue, queue->host, slot, response, RESPONSE_SIZE, wr);
	post_receive(queue, queue->target, wc->wr_id);
}

/* Runs until either connection ends. Its objects last until the process is killed. */
static void *relay(void *argument)
{
	struct queue *queue = argument;
	struct rnic_wc wc;

	for (;;) {
		bool is_hosts;

		check(rnic_wait_cq(queue->cq, 1, &wc, -1));
		if (wc.status == RNIC_WC_FLUSH_ERR)
			break;
		expect(wc.status == RNIC_WC_SUCCESS, rnic_wc_status_str(wc.status));
		is_hosts = wc.qp_num == rnic_qp_num(queue->host);
		if (wc.opcode == RNIC_WC_RECV && is_hosts)
			take_command(queue, &queue->slots[wc.wr_id]);
		else if (wc.opcode == RNIC_WC_RECV)
			take_response(queue, &wc);
		else if (wc.opcode == RNIC_WC_RDMA_READ)
			forward_command(queue, &queue->slots[wc.wr_id]);
		else if (is_hosts) /* The response has gone, so the slot is free. */
			post_receive(queue, queue->host, wc.wr_id);
	}
	rnic_disconnect(queue->host_id);
	rnic_disconnect(queue->target_id);
	return NULL;
}

static struct queue *make_queue(void)
{
	struct queue *queue = calloc(1, sizeof(*queue));
	struct rnic_qp_attr attr = { .max_send_wr = 4 * SLOTS, .max_recv_wr = SLOTS };
	struct rnic_mr *region;

	expect(queue, "out of memory");
	check(rnic_reg_mr(pd, queue, sizeof(*queue), RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_MW_BIND,
			  &region));
	queue->stag = rnic_mr_stag(region);
	check(rnic_create_cq(device, &(struct rnic_cq_attr){ .depth = 10 * SLOTS }, &queue->cq));
	attr.send_cq = queue->cq;
	check(rnic_create_qp(pd, &attr, &queue->host));
	check(rnic_create_qp(pd, &attr, &queue->target));
	for (size_t i = 0; i < SLOTS; i++) {
		check(rnic_alloc_mw(pd, RNIC_MW_TYPE_2, &queue->slots[i].window));
		queue->slots[i].window_stag = rnic_mw_stag(queue->slots[i].window);
		post_receive(queue, queue->host, i);
		post_receive(queue, queue->target, i);
	}
	return queue;
}

/* The result points into @attr. */
static struct rnic_conn_param private_data_of(struct rnic_id *id, struct rnic_id_attr *attr)
{
	check(rnic_query_id(id, attr));
	return (struct rnic_conn_param){
		.private_data = attr->private_data,
		.private_data_len = attr->private_data_len,
	};
}

static void join(struct rnic_id *request, const char *target)
{
	struct queue *queue = make_queue();
	struct rnic_id_attr attr;
	struct rnic_conn_param param = private_data_of(request, &attr);
	pthread_t thread;

	queue->host_id = request;
	check(rnic_create_id(device, NULL, NULL, &queue->target_id));
	check(rnic_resolve_addr(queue->target_id, target, NVME_PORT));
	check(rnic_connect(queue->target_id, queue->target, &param));
	param = private_data_of(queue->target_id, &attr);
	check(rnic_accept(request, queue->host, &param));
	expect(!pthread_create(&thread, NULL, relay, queue), "cannot start a thread");
}

int main(int argc, char **argv)
{
	struct rnic_id *listener, *request;

	wrong_key = argc == 4 && !strcmp(argv[3], "wrong-key");
	expect(argc == 3 || wrong_key, "usage: nvme-relay OWN_ADDRESS TARGET_ADDRESS [wrong-key]");
	check(rnic_open_device(NULL, &device));
	check(rnic_alloc_pd(device, &pd));
	check(rnic_create_id(device, NULL, NULL, &listener));
	check(rnic_bind_addr(listener, argv[1], NVME_PORT));
	check(rnic_listen(listener));
	for (;;) {
		check(rnic_get_request(listener, &request, -1));
		join(request, argv[2]);
	}
}
