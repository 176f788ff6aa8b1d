/* SPDX-License-Identifier: BSD-2-Clause */
/* Each way in which connecting or closing can be stuck has its sentence, and errors are kept. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "command.h"

#define PATIENT "startup-timeout=forever"

TEST(request_is_taken_and_accepted_step_by_step)
{
	struct end *end = (split(), open_end(.options = PATIENT));
	uint16_t port = initiating() ? (uint16_t)hear() : start_listening(end);
	const char *text;

	if (initiating()) {
		start_connecting(end, port);
		text = await_stuck("no_reply",
				   "QP 1 has asked 127.0.0.1:%u for a connection, and the program "
				   "there has neither accepted nor rejected it.",
				   port);
		expect_text(text, "RC   connecting 127.0.0.1:");
		meet();
	} else {
		tell(port);
		text = await_stuck("request_not_taken",
				   "The listener on 127.0.0.1:%u has 1 connection request that the "
				   "program has not taken.\n",
				   port);
		expect_text(text, ", 1 request waiting\n");
		expect_text(text, ", not taken\n");
		take_request(end);
		text = await_stuck("request_not_answered",
				   "The program has taken the connection request from 127.0.0.1:");
		expect_text(text, ", but has neither accepted nor rejected it.");
		meet();
		ok(rnic_accept(end->id, end->qp, NULL));
	}
	await_stuck("event_not_taken",
		    "The program has not taken the event 'established' from the channel at "
		    "descriptor %d.",
		    rnic_channel_fd(end->channel));
	expect_established(end);
	await_nothing_stuck();
	meet();
}

TEST(peer_stalls_in_the_handshake)
{
	struct end *end = open_end(.options = PATIENT);
	struct raw *raw = raw_connect(start_listening(end));

	expect_text(await_stuck("no_request", "The peer 127.0.0.1:"),
		    " has connected, but has sent no whole MPA Request.");
	raw_write(raw, REQUEST "50 02 0004 8010 8010");
	accept_request(end);
	await_stuck("no_rtr_message",
		    "QP 1 has accepted a connection, and waits for the peer's RTR message.");
}

TEST(roce_initiator_has_not_established)
{
	struct end *end = open_end(.options = "as=roce " PATIENT);
	struct end *peer = open_end(.options = "as=roce " PATIENT);

	ok(rnic_create_id(end->device, end->channel, end, &end->id));
	ok(rnic_set_roce_param(end->id,
			       &(struct rnic_roce_param){ .flags = RNIC_ROCE_LATE_ESTABLISH }));
	start_connecting(end, start_listening(peer));
	take_request(peer);
	ok(rnic_set_roce_param(peer->id, &(struct rnic_roce_param){ 0 }));
	ok(rnic_accept(peer->id, peer->qp, NULL));
	expect_text(await_stuck("not_established", "QP 1 has been accepted, and its peer waits for "
						   "the program to call rdma_establish()."),
		    "has not taken the event 'connect response'");
	expect_event(end->channel, RNIC_EVENT_CONNECT_RESPONSE, 0);
	ok(rnic_establish(end->id));
	expect_established(peer);
	await_nothing_stuck();
}

TEST(nothing_listens_yet)
{
	struct end *end = open_end(.options = "connect-retry=600000");
	struct rnic_id *bound;

	/* This keeps the port from being anyone else's. */
	ok(rnic_create_id(end->device, NULL, NULL, &bound));
	ok(rnic_bind_addr(bound, "127.0.0.1", 0));
	start_connecting(end, rnic_id_port(bound));
	await_stuck("dialing", "QP 1 is dialling 127.0.0.1:%u, where nothing listens yet.",
		    rnic_id_port(bound));
	ok(rnic_destroy_id(bound));
}

TEST(requests_wait_for_a_connection)
{
	struct end *end = open_used_end();

	expect_text(await_nothing_stuck(), "RC   idle       -");
	post(end, RNIC_WR_SEND);
	post(end, RNIC_WR_SEND);
	await_stuck("not_connected", "QP 1 has 2 requests to send, but is not connected.");
}

TEST(qps_by_number_wait_for_each_other)
{
	struct end *end = (split(), open_end(.qp.flags = BY_NUMBER, .options = PATIENT));
	uint32_t own = rnic_qp_num(end->qp), peer = (uint32_t)trade(own);

	if (initiating()) {
		ok(rnic_set_qp_peer(end->qp, NULL, peer));
		post(end, RNIC_WR_RDMA_WRITE, .id = 1);
		await_stuck(
			"not_connected",
			"QP %u has 1 request to send, but neither it nor its peer has reached RTS.",
			own);
		ok(rnic_dial_qp_peer(end->qp));
		await_stuck(
			"peer_not_ready",
			"QP %u waits for its peer, QP %u at 127.0.0.1:%u, which has not reached "
			"RTR, or is stopped.",
			own, peer, peer >> 8);
		meet();
		expect_wc(end->send_cq, 1, RNIC_WC_SUCCESS);
		expect(!strstr(await_nothing_stuck(), "Last error"));
		meet();
		await_stuck("peer_lost", "QP %u has lost its peer, QP %u at 127.0.0.1:%u: ", own,
			    peer, peer >> 8);
		perform_as(end, RNIC_WC_RETRY_EXC_ERR, RNIC_WR_SEND);
		await_stuck("failed", "QP %u is in the error state: cannot reach QP %u: ", own,
			    peer);
	} else {
		expect_text(await_stuck("not_ready", "QP %u has been dialled from 127.0.0.1:", own),
			    ", but the program has not moved it to RTR.");
		meet();
		ok(rnic_set_qp_peer(end->qp, NULL, peer));
		meet();
		ok(rnic_modify_qp(end->qp, RNIC_QPS_ERROR));
	}
	meet();
}

TEST(peer_does_not_close)
{
	struct end *end = open_end(.options = "linger=600000");
	struct raw *raw = raw_peer(end);

	ok(rnic_disconnect(end->id));
	expect_text(await_stuck("closing",
				"QP 1 has disconnected, and waits for the peer to do the same."),
		    "RC   closing ");
	raw_expect_fin(raw);
	expect_disconnected(end, 0);
	expect(!strstr(await_nothing_stuck(), "Last error"));
}

static void *drain(void *device)
{
	ok(rnic_drain_device(device));
	return NULL;
}

TEST(exit_waits_for_a_peer)
{
	struct end *end = open_end(.options = "linger=600000", .size = 32 * MIB);
	struct raw *raw = raw_peer(end);
	pthread_t thread;

	post(end, RNIC_WR_RDMA_WRITE, .length = 32 * MIB);
	expect_eq(pthread_create(&thread, NULL, drain, end->device), 0);
	await_stuck("drain", "The program is exiting or closing the device, and waits for a peer");
	raw_reset(raw);
	pthread_join(thread, NULL);
}

static void expect_hidden(const char *text, uint64_t secret)
{
	char in_hex[24], in_decimal[24];

	snprintf(in_hex, sizeof(in_hex), "%" PRIx64, secret);
	snprintf(in_decimal, sizeof(in_decimal), "%" PRIu64, secret);
	if (strcasestr(text, in_hex) || strstr(text, in_decimal))
		fail_test("%s is in\n%s", in_hex, text);
}

TEST(error_outlasts_its_connection_and_gives_nothing_away)
{
	struct end *end = open_pair(.param = { .private_data = "password", .private_data_len = 8 });
	const char *texts[2];
	char why[RNIC_SENTENCE_MAX], stag[16];

	memcpy(end->memory, "password", 8);
	meet();
	if (initiating())
		perform_as(end, RNIC_WC_REM_ACCESS_ERR, RNIC_WR_RDMA_READ, .id = BASE, .length = 8,
			   .remote_at = MIB);
	expect_terminate(end, !initiating(), 0x0101);
	/* The program's own description has what stat must leave out. */
	rnic_describe_id(end->id, why, sizeof(why));
	snprintf(stag, sizeof(stag), "%08x", initiating() ? end->peer_stag : end->stag);
	expect_text(why, stag);

	expect_text(await_stuck("failed", "QP 1 is in the error state: peer 127.0.0.1:"),
		    "base or bounds violation");
	texts[0] = stat_of(getpid(), "--all");
	texts[1] = stat_of(getpid(), "--json");
	for (int i = 0; i < 2; i++) {
		expect_text(texts[i], "reading 8 bytes from STag (hidden) at TO (hidden) into");
		expect(!strstr(texts[i], "0x") && !strstr(texts[i], "password"));
		expect_hidden(texts[i], end->stag);
		expect_hidden(texts[i], end->peer_stag);
		expect_hidden(texts[i], BASE);
		expect_hidden(texts[i], BASE + MIB);
		expect_hidden(texts[i], (uintptr_t)end->memory);
		expect_hidden(texts[i], (uintptr_t)end);
	}

	ok(rnic_destroy_id(end->id));
	ok(rnic_destroy_qp(end->qp));
	end->id = NULL;
	end->qp = NULL;
	expect_text(await_text(" s ago, on QP 1: peer 127.0.0.1:"), "base or bounds violation");
}

TEST(only_the_latest_errors_are_kept)
{
	struct end *end = open_end();
	uint16_t port = start_listening(end);

	for (int i = 0; i < 10; i++) {
		struct raw *raw = raw_connect(port);

		raw_write(raw, "'GET / HTTP/1.1 and so on'");
		raw_expect_close(raw);
	}
	expect(!strstr(await_text(" s ago (10 errors in all): peer 127.0.0.1:"), "Earlier"));
	expect_eq(count_parts(stat_of(getpid(), "--all"), "  Earlier "), 7);
}
