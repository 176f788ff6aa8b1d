/* SPDX-License-Identifier: BSD-2-Clause */
/* UD and UC QPs lose messages in silence, so stat must tell of it. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

#define QKEY 0x1234567

static void make_ready(struct end *end, uint32_t peer)
{
	if (end->setup.qp.flags & RNIC_QP_UD)
		ok(rnic_set_qp_qkey(end->qp, QKEY));
	else
		ok(rnic_set_uc_peer(end->qp, &(struct rnic_ah_attr){ 0 }, peer));
	ok(rnic_modify_qp(end->qp, RNIC_QPS_RTS));
}

static void send_datagram(struct end *end, uint32_t peer, uint32_t qkey, uint32_t length)
{
	struct rnic_sge sge = { .addr = BASE, .length = length, .stag = end->stag };
	struct rnic_send_wr wr = { .sg_list = &sge, .num_sge = 1, .ud = { NULL, peer, qkey } };

	ok(rnic_create_ah(end->pd, &(struct rnic_ah_attr){ 0 }, &wr.ud.ah));
	ok(rnic_post_send(end->qp, &wr, NULL));
	ok(rnic_destroy_ah(wr.ud.ah));
}

TEST_ROWS(message_is_dropped_for_lack_of_a_receive, 2)
{
	struct end *end = (split(), open_end(.qp.flags = row ? RNIC_QP_UC : RNIC_QP_UD));
	uint32_t own = rnic_qp_num(end->qp), peer = (uint32_t)trade(own);
	const char *text;
	char row_text[64];

	make_ready(end, peer);
	meet();
	if (initiating()) {
		send_datagram(end, peer, QKEY, 8);
		send_datagram(end, peer, QKEY, 8);
		snprintf(row_text, sizeof(row_text), "UC   ready      127.0.0.1:%u QP %u ",
			 peer >> 8, peer);
		expect_text(await_nothing_stuck(), row ? row_text : "UD   ready      - ");
		meet();
		send_datagram(end, peer, QKEY, 8);
	} else {
		/* A receive that is posted too late does not bring the message back. */
		wait_until(counters(end).dropped_no_recv == 2);
		post_recv(end, 1, 0, 100);
		await_stuck(
			"dropped",
			"QP %u has dropped 2 %s, the latest because no receive was posted for it, "
			"and has received nothing since.",
			own, row ? "messages" : "datagrams");
		meet();
		expect_wc(end->recv_cq, 1, RNIC_WC_SUCCESS);
		text = await_nothing_stuck();
		expect_text(text, "Lost       by QP ");
		expect_text(text, ": 2 with no receive\n");
	}
	meet();
}

TEST(qkey_is_wrong_and_is_not_shown)
{
	struct end *end = open_end(.qp.flags = RNIC_QP_UD);
	uint32_t own = rnic_qp_num(end->qp);

	make_ready(end, 0);
	send_datagram(end, own, QKEY + 1, 8);
	expect_text(await_stuck("dropped",
				"QP %u has dropped 1 datagram, the latest because its Q_Key is not",
				own),
		    ": 1 with a wrong Q_Key\n");
	expect(!strstr(stat_of(getpid(), "--json"), "19088743"));
}

TEST(destination_is_missing)
{
	struct end *end = open_end(.qp.flags = RNIC_QP_UD);
	uint32_t own = rnic_qp_num(end->qp);

	make_ready(end, 0);
	send_datagram(end, own ^ 1, QKEY, 8);
	expect_text(
		await_stuck(
			"peer_missing",
			"QP %u has lost 1 packet, because it cannot reach QP %u at 127.0.0.1:%u.",
			own, own ^ 1, own >> 8),
		"Last error");
}

TEST(request_has_failed)
{
	struct end *end = open_end(.qp.flags = RNIC_QP_UD);
	uint32_t own = rnic_qp_num(end->qp);

	make_ready(end, 0);
	send_datagram(end, own, QKEY, RNIC_UD_MAX_LENGTH + 1);
	expect_wc(end->send_cq, 0, RNIC_WC_LOC_LEN_ERR);
	await_stuck("failed",
		    "QP %u flushes all that it is given to send, until it is moved to RTS again: a "
		    "request has failed: a datagram has at most 4096 bytes.",
		    own);
	ok(rnic_modify_qp(end->qp, RNIC_QPS_RTS));
	await_nothing_stuck();
}

TEST(request_for_a_ud_qp_is_not_taken)
{
	struct end *end = open_end(.options = "startup-timeout=forever");
	const char *text;
	uint16_t port;

	ok(rnic_create_ud_id(end->device, end->channel, NULL, &end->listener));
	ok(rnic_bind_addr(end->listener, "127.0.0.1", 0));
	ok(rnic_listen(end->listener));
	port = rnic_id_port(end->listener);
	ok(rnic_create_ud_id(end->device, end->channel, NULL, &end->id));
	ok(rnic_resolve_addr(end->id, "127.0.0.1", port));
	ok(rnic_request_ud(end->id, NULL));
	await_stuck("no_reply", "The program has asked 127.0.0.1:%u for its UD QP, and has had no",
		    port);
	text = await_stuck("request_not_taken", "The listener on 127.0.0.1:%u has 1 ", port);
	expect_text(text, ", for UD, 1 request waiting\n");
}

TEST(stopped_peer_takes_no_datagrams)
{
	struct end *end = (split(), open_end(.qp.flags = RNIC_QP_UD));
	uint32_t own = rnic_qp_num(end->qp), peer = (uint32_t)trade(own);
	pid_t other;

	make_ready(end, peer);
	other = (pid_t)trade(getpid());
	if (initiating()) {
		expect_eq(kill(other, SIGSTOP), 0);
		expect_eq(waitpid(other, NULL, WUNTRACED), other);
		send_datagram(end, peer, QKEY, 8);
		await_stuck("datagrams_not_taken",
			    "QP %u has 1 packet for QP %u at 127.0.0.1:%u, which is not reading.",
			    own, peer, peer >> 8);
		expect_eq(kill(other, SIGCONT), 0);
		await_nothing_stuck();
	}
	meet();
}
