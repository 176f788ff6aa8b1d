/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 5.1: FPDUs that are cut anew, and their alignment with TCP segments. */
#define SECTION "5044/5.1"
#include "train.h"

CASE("tcp-byte-by-byte", MUST, "A Send is delivered when each byte has a TCP segment of its own.")
{
	struct conn *c = open_controlled_stream();
	struct region buffer = post_receive(c, 13);
	struct segment s = send_of(c, 13);

	queue(c, &s);
	for (size_t at = 0; at < c->out_len; at++)
		put_tcp(c, at, at + 1);
	mend(c);
	expect_delivered(c, buffer, &s);
}

CASE("tcp-bytes-in-reverse", MUST,
     "A Send is delivered when its bytes come singly, the last first.")
{
	struct conn *c = open_controlled_stream();
	struct region buffer = post_receive(c, 13);
	struct segment s = send_of(c, 13);

	queue(c, &s);
	put_in_reverse(c, 1);
	mend(c);
	expect_delivered(c, buffer, &s);
}

CASE("tcp-unaligned-in-reverse", MUST,
     "FPDUs are found when their segments come last first, and only the first begins with one.")
{
	struct train t = queue_train(open_controlled_stream());

	put_in_reverse(t.c, 131);
	expect_train_arrives(&t);
}

CASE("tcp-shuffled", MUST,
     "FPDUs are found in segments of any length that overlap and come in any order.")
{
	enum {
		PIECES = 24
	};
	struct train t = queue_train(open_controlled_stream());
	const uint8_t *dice = fresh_bytes(2 * PIECES);
	size_t step = (t.len + PIECES - 1) / PIECES, order[PIECES] = { 0 };

	for (size_t i = 0; i < PIECES; i++) {
		size_t other = dice[i] % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < PIECES; i++) {
		size_t from = smaller(order[i] * step, t.len);

		put_tcp(t.c, from, smaller(from + step + dice[PIECES + i] % (2 * step), t.len));
	}
	expect_train_arrives(&t);
}

CASE("tcp-resent-in-smaller-segments", MUST,
     "Three lost FPDUs may come again in segments that cut each of them.")
{
	struct train t = queue_train(open_controlled_stream());
	struct span hole = { t.fpdus[1].from, t.fpdus[3].to };

	put_around(t.c, hole);
	for (size_t at = hole.from; at < hole.to; at += 67)
		put_tcp(t.c, at, smaller(at + 67, hole.to));
	expect_train_arrives(&t);
}

CASE("tcp-resent-in-one-segment", MUST,
     "One segment may fill two holes, and repeat the FPDU that has come between them.")
{
	struct train t = queue_train(open_controlled_stream());

	put_span(t.c, t.fpdus[1]);
	put_tcp(t.c, t.fpdus[3].from, t.len);
	put_tcp(t.c, 0, t.fpdus[2].to);
	expect_train_arrives(&t);
}

CASE("tcp-resent-from-acked-bytes", MUST,
     "A segment may begin inside an FPDU that has been acknowledged, and go on to new ones.")
{
	struct train t = queue_train(open_controlled_stream());

	put_tcp(t.c, 0, t.fpdus[1].to);
	expect_tcp_ack(t.c, t.fpdus[1].to);
	put_tcp(t.c, t.fpdus[1].from + 33, t.fpdus[3].to);
	put_tcp(t.c, t.fpdus[3].to, t.len);
	expect_train_arrives(&t);
}

CASE("tcp-resent-with-half-an-fpdu", MUST,
     "A segment may repeat the half of an FPDU that has come, and bring the other half.")
{
	struct train t = queue_train(open_controlled_stream());

	put_tcp(t.c, 0, t.fpdus[1].from + 61);
	put_span(t.c, t.fpdus[1]);
	put_tcp(t.c, t.fpdus[1].to, t.len);
	expect_train_arrives(&t);
}

CASE("tcp-resent-over-both-edges", MUST,
     "The segment that fills a hole may reach into the FPDUs on both sides of it.")
{
	struct train t = queue_train(open_controlled_stream());

	put_around(t.c, t.fpdus[2]);
	put_tcp(t.c, t.fpdus[2].from - 7, t.fpdus[2].to + 9);
	expect_train_arrives(&t);
}

CASE("tcp-device-resends-part", MUST,
     "When an FPDU is acknowledged only in part, the rest is sent again as it was.")
{
	struct conn *c = open_controlled_stream();
	struct region source = filled_region(900, READABLE);
	struct segment read = read_of(c, source, 0, 900);

	lose_incoming(c, 37, 301);
	put(c, &read);
	stop_losing(c);
	expect_response(c, &read, source);
	expect_resent_alike(c);
}

CASE("tcp-device-aligns", SHOULD,
     "After a pause, each TCP segment of a message begins with an FPDU.")
{
	enum {
		MSS = 1000
	};
	struct conn *c;
	struct message m;

	need_packets();
	c = open_stream_for((struct application){ .tcp.mss = MSS });
	/* This fits the least initial window (RFC 5681 3.1), so no window cuts a segment short. */
	m = device_writes(c, 2500);
	expect_aligned(c, m.segments, m.count, MSS);
}

CASE("tcp-window-below-fpdu", SHOULD, "An FPDU is sent in parts if the window is too small for it.")
{
	limit_window(100);
	device_writes(open_stream(), 250);
}
