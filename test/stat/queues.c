/* SPDX-License-Identifier: BSD-2-Clause */
/* Each way in which a connected QP or a CQ can be stuck has its sentence. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

TEST(send_waits_for_a_receive)
{
	struct end *end = open_pair(.options = "recv-wait=forever");

	if (initiating()) {
		/* Through an id the Send completes, so its sender can know nothing. */
		perform(end, RNIC_WR_SEND, .length = 8);
		await_nothing_stuck();
	} else {
		await_stuck("no_receive",
			    "QP 1 has a Send waiting for a receive, and none is posted.\n");
		post_recv(end, 1, 0, 8);
		expect_recv(end, 1, 8);
		await_nothing_stuck();
	}
	meet();
}

TEST(send_waits_for_a_shared_receive_for_a_limited_time)
{
	struct end *end = open_end(.options = "recv-wait=600000", .srq.max_wr = 4);
	const char *text;

	raw_send(raw_peer(end), "41 43 00000000 00000000 00000001 00000000");
	text = await_stuck("no_receive",
			   "QP 1 has a Send waiting for a receive, and none is posted "
			   "on SRQ 1. The connection ends in 5");
	expect_text(text, "SRQ        number 1, 0 posted of 4\n");
}

TEST(sender_learns_of_it_under_acked)
{
	struct end *end = open_pair(.options = "recv-wait=forever acked=1");

	if (initiating()) {
		post(end, RNIC_WR_RDMA_WRITE, .length = 8, .quiet = true);
		post(end, RNIC_WR_SEND, .id = 1, .length = 8);
		await_stuck(
			"no_acknowledgement",
			"QP 1 has sent a Send that has reached the peer's host, but has not been "
			"placed. The peer has no receive for it, or is stopped.");
	}
	meet();
}

TEST(write_is_not_acknowledged)
{
	struct end *end = open_end(.options = "acked=1");

	raw_peer(end);
	post(end, RNIC_WR_RDMA_WRITE, .length = 8);
	await_stuck("no_acknowledgement", "QP 1 has sent a Write that has reached the peer's host");
}

TEST(read_is_not_answered)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);

	post(end, RNIC_WR_RDMA_READ, .id = 1, .length = 1);
	await_stuck("no_response",
		    "QP 1 waits for the Response to a Read. The peer may be stopped");
	raw_respond(raw, raw_expect_read(raw, 1, 1), "00");
	expect_wc(end->send_cq, 1, RNIC_WC_SUCCESS);
	await_nothing_stuck();
}

TEST(reads_are_held_by_ord)
{
	struct end *end = open_end(.param = { .ird = 2, .ord = 2 });
	const char *text;

	raw_peer(end);
	for (int i = 0; i < 5; i++)
		post(end, RNIC_WR_RDMA_READ, .length = 8);
	text = await_stuck("ord", "QP 1 has 3 Reads held by ORD, which is 2, and no earlier one");
	expect_text(text, " 5/64 ");
	post(end, RNIC_WR_ATOMIC_FETCH_ADD, .length = 8);
	await_stuck("ord", "QP 1 has 3 Reads and 1 atomic held by ORD");
}

TEST(send_is_held_by_a_fence)
{
	struct end *end = open_end();

	raw_peer(end);
	post(end, RNIC_WR_RDMA_READ, .length = 8);
	post(end, RNIC_WR_SEND, .flags = RNIC_SEND_FENCE);
	await_stuck("fence",
		    "QP 1 has a Send held by a fence, behind a Read that is not being answered.");
}

TEST(stopped_peer_is_not_reading)
{
	struct end *end = open_pair(.size = 32 * MIB);
	pid_t other = (pid_t)trade(getpid());
	int status;

	if (initiating()) {
		expect_eq(kill(other, SIGSTOP), 0);
		expect_eq(waitpid(other, &status, WUNTRACED), other);
		post(end, RNIC_WR_RDMA_WRITE, .id = 1, .length = 32 * MIB);
		await_stuck("peer_not_reading", "QP 1 has a peer that is not reading, with ");
		expect_text(stat_of(other, ""), "It is stopped by a signal");
		expect_eq(kill(other, SIGCONT), 0);
		expect_wc(end->send_cq, 1, RNIC_WC_SUCCESS);
		await_nothing_stuck();
	}
	meet();
}

TEST(injected_stall_is_not_blamed_on_the_peer)
{
	struct end *end = open_end(.options = "fault=stall:messages=1 linger=1");

	raw_peer(end);
	post(end, RNIC_WR_SEND, .quiet = true);
	post(end, RNIC_WR_SEND, .quiet = true);
	await_stuck("injected_stall", "QP 1 is stalled by an injected fault.");
}

TEST_ROWS(responder_waits_for_the_first_fpdu, 2)
{
	struct end *end = open_end(.options = row ? "send-first=600000" : "send-first=forever");

	raw_write(raw_connect(start_listening(end)), REQUEST "40 01 0000");
	accept_request(end);
	expect_established(end);
	post(end, RNIC_WR_SEND);
	await_stuck(
		"first_fpdu",
		"QP 1 has 1 request to send, but it is the responder of a connection with no RTR, "
		"so it must wait for the peer's first FPDU (RFC 5044 7.1.2). %s",
		row ? "Under send-first it stops waiting after 600000 ms."
		    : "Have the peer send first");
}

TEST(initiator_waits_out_its_delay)
{
	struct end *end = open_end(.options = "first-fpdu-delay=50000 mpa-rev=1");

	raw_write(raw_responder(end), REPLY "40 01 0000");
	post(end, RNIC_WR_SEND);
	await_stuck("first_fpdu", "QP 1 has 1 request to send, and waits out first-fpdu-delay.");
}

TEST(nobody_polls_a_full_send_queue)
{
	struct end *end = open_end(.qp.max_send_wr = 4, .cq_depth = 4);
	const char *text;

	raw_peer(end);
	for (int i = 0; i < 4; i++)
		post(end, RNIC_WR_RDMA_WRITE);
	text = await_stuck("send_queue_full",
			   "QP 1 has a full send queue, and nobody polls CQ 1 for "
			   "the 4 completions that would make room.");
	expect_text(text, "CQ 1 holds 4 completions, and nobody polls it. It is full, and one more "
			  "will overflow it. It is not armed, so its channel will get no event.");
	expect_text(text, "CQ         number 1, 4 unpolled of 4\n");
}

TEST_ROWS(completion_and_its_event_miss_each_other, 3)
{
	static const char *const endings[] = {
		"Its event has not been taken from the channel.",
		"It was armed after they came, so they raise no event",
		"It is armed only for a solicited completion",
	};
	struct end *end = open_end();
	const char *text;

	raw_peer(end);
	if (row != 1)
		ok(rnic_req_notify_cq(end->send_cq, row == 2));
	post(end, RNIC_WR_RDMA_WRITE);
	wait_until(cq_attr(end->send_cq).count == 1);
	if (row == 1)
		ok(rnic_req_notify_cq(end->send_cq, false));
	text = await_stuck("cq_not_polled", "CQ 1 holds 1 completion, and nobody polls it. %s",
			   endings[row]);
	expect_eq(count_parts(text, "1 event not taken, the oldest 'completion'"), row == 0);
}

TEST(cq_has_overflowed)
{
	struct end *end = open_used_end(.cq_depth = 1);

	post_recv(end, 1, 0, 8);
	post_recv(end, 2, 0, 8);
	ok(rnic_modify_qp(end->qp, RNIC_QPS_ERROR));
	expect_text(await_stuck("cq_overflowed", "CQ 2 has overflowed its depth of 1"),
		    "s ago: CQ 2 has overflowed\n");
}

static void *destroy_cq(void *cq)
{
	ok(rnic_destroy_cq(cq));
	return NULL;
}

TEST(destroying_waits_for_an_ack)
{
	struct end *end = open_used_end();
	struct rnic_cq_attr attr = { 0 };
	struct rnic_qp *qp;
	struct rnic_cq *cq;
	pthread_t thread;

	ok(rnic_create_channel_ex(end->device, RNIC_CHANNEL_ACK, &attr.channel));
	ok(rnic_create_cq(end->device, &attr, &cq));
	ok(rnic_create_qp(end->pd, &(struct rnic_qp_attr){ .send_cq = cq }, &qp));
	ok(rnic_req_notify_cq(cq, false));
	ok(rnic_post_recv(qp, &(struct rnic_recv_wr){ 0 }, NULL));
	ok(rnic_modify_qp(qp, RNIC_QPS_ERROR));
	expect_event(attr.channel, RNIC_EVENT_COMPLETION, 0);
	ok(rnic_destroy_qp(qp));
	expect_eq(pthread_create(&thread, NULL, destroy_cq, cq), 0);
	await_stuck("event_not_acked",
		    "CQ 3 cannot be destroyed until the program acks 1 event that it has taken.");
	ok(rnic_ack_cq_events(cq, 1));
	pthread_join(thread, NULL);
	ok(rnic_destroy_channel(attr.channel));
}

static atomic_bool is_done;
static atomic_uint_least64_t reads_done;

static void *keep_reading(void *object)
{
	struct end *end = object;

	while (!is_done) {
		while (try_post(end, RNIC_WR_RDMA_READ, .length = 8) == 0)
			continue;
		next_wc(end->send_cq);
		reads_done++;
	}
	return NULL;
}

/* At almost any moment it has Reads behind ORD, a full send queue and completions to poll. */
TEST(busy_program_is_not_stuck)
{
	struct end *end = open_pair(.param = { .ird = 1, .ord = 1 });
	pthread_t thread;

	if (initiating()) {
		expect_eq(pthread_create(&thread, NULL, keep_reading, end), 0);
		wait_until(reads_done > 100);
		expect_text(await_nothing_stuck(), "RC   connected  127.0.0.1:");
		is_done = true;
		pthread_join(thread, NULL);
	}
	meet();
}
