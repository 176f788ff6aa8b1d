/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 6: finding FPDUs when bytes are missing, or do not belong. */
#define SECTION "5044/6"
#include "train.h"

/* Of the train's second FPDU, the bytes `from` to `to` are lost. */
static void hole_in_fpdu(size_t from, size_t to)
{
	struct train t = queue_train(open_controlled_stream());

	lose_and_resend(&t, (struct span){ t.fpdus[1].from + from, t.fpdus[1].from + to });
}

CASE("tcp-hole-is-an-fpdu", MUST, "The FPDUs behind a lost one take effect once it has come.")
{
	hole_in_fpdu(0, TRAIN_FPDU);
}

CASE("tcp-hole-in-length", MUST, "A hole may be one byte of an FPDU's length field.")
{
	hole_in_fpdu(1, 2);
}

CASE("tcp-hole-in-payload", MUST, "An FPDU whose header and CRC have come is not yet whole.")
{
	hole_in_fpdu(40, 75);
}

CASE("tcp-hole-in-crc", MUST, "A hole may be the middle of an FPDU's CRC.")
{
	hole_in_fpdu(TRAIN_FPDU - 3, TRAIN_FPDU - 1);
}

CASE("tcp-four-holes", MUST, "Every other FPDU may be lost, and the last of them come again first.")
{
	struct train t = queue_train(open_controlled_stream());

	for (size_t i = 0; i <= TRAIN_WRITES; i += 2)
		put_span(t.c, t.fpdus[i]);
	for (size_t i = TRAIN_WRITES - 1; i > 1; i -= 2)
		put_span(t.c, t.fpdus[i]);
	expect_held(t.c, RECEIVE_QUEUE);
	put_span(t.c, t.fpdus[1]);
	expect_train_arrives(&t);
}

CASE("tcp-fpdu-inside-payload", MUST,
     "Payload that looks like an FPDU is not taken for one, though it is a segment behind a hole.")
{
	enum {
		LEAD = 40
	};
	struct conn *c = open_controlled_stream();
	struct region spared = region_of(16, WRITABLE), target = region_of(100, WRITABLE);
	struct segment decoy = write_to(c, spared, 0, 16), write = write_to(c, target, 0, 100);
	struct fpdu inner = frame_aside(c, &decoy);
	uint8_t *payload = fresh_bytes(100);
	size_t at = 2 + TAGGED_HEADER + LEAD;

	memcpy(payload + LEAD, inner.wire, inner.wire_len);
	write.data = payload;
	queue(c, &write);
	put_tcp(c, at, at + inner.wire_len);
	await_tcp_acks(c);
	put_around(c, (struct span){ at, at + inner.wire_len });
	mend(c);
	expect_placed(c, target, &write);
	expect_untouched(spared);
}

/* A Write with a right CRC comes in a segment that TCP must discard, and then the real bytes. */
static void discarded_write(enum oddity oddity)
{
	struct conn *c = open_controlled_stream();
	struct region spared = region_of(TRAIN_PAYLOAD, WRITABLE);
	struct segment write = write_to(c, spared, 0, spared.len);
	struct fpdu fpdu = frame_aside(c, &write);
	struct train t = queue_train(c);

	put_tcp_bytes(c, 0, fpdu.wire, fpdu.wire_len, oddity);
	put_tcp(c, 0, t.len);
	mend(c);
	expect_delivered(c, t.buffer, &t.send);
	expect_untouched(spared);
	expect_memory(t.target, 0, t.write.data, t.write.len);
}

CASE("tcp-wrong-checksum", MUST, "A Write in a segment with a wrong TCP checksum is not placed.")
{
	discarded_write(WRONG_CHECKSUM);
}

CASE("tcp-outside-window", MUST, "A Write in a segment outside the TCP window is not placed.")
{
	discarded_write(OUT_OF_WINDOW);
}

CASE("tcp-wrap-between-segments", MUST,
     "An FPDU may be cut in two at the point where the sequence number wraps.")
{
	struct train t;

	wrap_after(301);
	t = queue_train(open_stream());
	put_tcp(t.c, 0, wrap_offset(t.c));
	put_tcp(t.c, wrap_offset(t.c), t.len);
	expect_train_arrives(&t);
}

CASE("tcp-wrap-in-hole", MUST,
     "Bytes behind a hole are later ones, though the sequence number has wrapped in the hole.")
{
	struct train t;

	wrap_after(301);
	t = queue_train(open_stream());
	lose_and_resend(&t, (struct span){ wrap_offset(t.c) - 50, wrap_offset(t.c) + 50 });
}

CASE("tcp-wrap-before-repeat", MUST,
     "Bytes from before the wrap that come again after it are old ones.")
{
	struct train t;

	wrap_after(301);
	t = queue_train(open_stream());
	put_tcp(t.c, 0, t.fpdus[3].to);
	expect_tcp_ack(t.c, t.fpdus[3].to);
	put_tcp(t.c, 0, t.fpdus[3].to + 50);
	put_tcp(t.c, t.fpdus[3].to + 50, t.len);
	expect_train_arrives(&t);
}
