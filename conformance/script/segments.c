/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands that decide how held bytes go into TCP segments. All but `flush` need --packets. */
#include <inttypes.h>

#include "../tester/octets.h"
#include "../tester/packets.h"
#include "call.h"

static void flush_held(void)
{
	struct peer *peer = peer_arg();
	struct conn *c = peer->conn;
	size_t left = smaller(number_arg("a length", SIZE_MAX), c->out_len);
	size_t piece = number_arg("piece", left);

	/* TCP then sends only what the script has left out, or the device has dropped. */
	if (peer->sent_ahead)
		await_tcp_acks(c);
	if (given("a length") || given("piece")) {
		transcribe("note %zu of the held bytes went out, %zu at a time", left, piece);
		for (; left; left -= smaller(piece, left))
			flush_part(c, smaller(piece, left));
	} else {
		flush(c);
	}
	peer->sent_ahead &= c->out_len > 0;
}

/* Returns where the statement's message is among the held bytes, or else all of them. */
static struct span span_arg(const struct conn *c)
{
	const struct exchanged *message = object_arg("a message");
	uint64_t first_held = c->position_out - c->out_len;

	if (!message)
		return (struct span){ 0, c->out_len };
	if (message->sent_on != c || message->begin < first_held)
		script_error("that message is not held on this connection");
	return (struct span){ message->begin - first_held, message->end - first_held };
}

static void send_tcp_segment(void)
{
	struct peer *peer = peer_arg();
	struct conn *c = peer->conn;
	struct span span = span_arg(c);
	uint64_t from = span.from + number_arg("from", 0);
	struct value data = value_arg("data");

	need_packets();
	if ((given("data") && given("len")) ||
	    (flag_arg("bad-checksum") && flag_arg("out-of-window")))
		script_error("give data or len, and bad-checksum or out-of-window, but not both");
	if (!given("data")) {
		data.len = number_arg("len", from < span.to ? span.to - from : 0);
		if (!data.len || from > c->out_len || data.len > c->out_len - from)
			script_error("%zu bytes are held, and this asks for %zu from byte %" PRId64,
				     c->out_len, data.len, (int64_t)from);
		data.bytes = c->out + from;
	}
	put_tcp_bytes(c, (int64_t)from, data.bytes, data.len,
		      flag_arg("bad-checksum")	  ? WRONG_CHECKSUM
		      : flag_arg("out-of-window") ? OUT_OF_WINDOW
						  : SOUND);
	peer->sent_ahead = true;
}

static void await_acks(void)
{
	await_tcp_acks(peer_arg()->conn);
}

static void expect_ack(void)
{
	struct conn *c = peer_arg()->conn;

	expect_tcp_ack(c, span_arg(c).to);
}

static void lose(void)
{
	size_t from = number_arg("from", 0);

	lose_incoming(peer_arg()->conn, from, from + number_arg("a length", 0));
}

static void let_through(void)
{
	stop_losing(peer_arg()->conn);
}

static void expect_same_again(void)
{
	expect_resent_alike(peer_arg()->conn);
}

#define A_MESSAGE                                                          \
	{                                                                  \
		"a message", MESSAGE, .positional = true, .optional = true \
	}

const struct command segment_commands[] = {
	{ "flush", flush_held, .on_connection = true,
	  .params = { PARAMS(
		  { "a length", NUMBER, .most = MAX_BYTES, .positional = true, .optional = true },
		  { "piece", NUMBER, .least = 1, .most = MAX_BYTES }) } },
	{ "tx segment", send_tcp_segment, .on_connection = true,
	  .params = { PARAMS(A_MESSAGE, UP_TO("from", UINT64_MAX), UP_TO("len", MAX_BYTES),
			     { "data", BYTES, .least = 1, .most = UINT16_MAX },
			     FLAG("bad-checksum"), FLAG("out-of-window")) } },
	{ "await-acks", await_acks, .on_connection = true },
	{ "expect ack", expect_ack, .on_connection = true, .params = { PARAMS(A_MESSAGE) } },
	{ "lose", lose, .on_connection = true,
	  .params = { PARAMS(
		  { "a length", NUMBER, .least = 1, .most = MAX_BYTES, .positional = true },
		  UP_TO("from", MAX_BYTES)) } },
	{ "stop-losing", let_through, .on_connection = true },
	{ "expect resent-alike", expect_same_again, .on_connection = true },
	{ 0 },
};
