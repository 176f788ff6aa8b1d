/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 4.4: CRCs behind a hole, and copies that differ. */
#define SECTION "5044/4.4"
#include "train.h"

/* Sends the train's second FPDU with one bit of its payload inverted. */
static void put_corrupt_copy(const struct train *t)
{
	struct span fpdu = t->fpdus[1];
	size_t len = fpdu.to - fpdu.from;
	uint8_t *copy = memcpy(trial_alloc(len), t->c->out + fpdu.from, len);

	copy[len / 2] ^= 1;
	transcribe("note the next segment has one bit of its payload inverted");
	put_tcp_bytes(t->c, (int64_t)fpdu.from, copy, len, SOUND);
}

CASE("tcp-bad-crc-behind-hole", MUST, "A Write behind a hole is not placed if its CRC is wrong.")
{
	struct conn *c = open_controlled_stream();
	struct train t = queue_train(c);

	spoil_second_crc(c, &t);
	put_around(c, t.fpdus[0]);
	await_tcp_acks(c);
	put_span(c, t.fpdus[0]);
	mend(c);
	expect_mpa_error(c, BAD_CRC);
	expect_no_success(c, RECEIVE_QUEUE);
	expect_memory(t.target, TRAIN_PAYLOAD, NULL, TRAIN_PAYLOAD);
}

CASE("tcp-corrupt-copy-of-acked", MUST,
     "A corrupt copy of an FPDU that has been acknowledged changes nothing.")
{
	struct conn *c = open_controlled_stream();
	struct train t = queue_train(c);

	put_tcp(c, 0, t.fpdus[2].to);
	expect_tcp_ack(c, t.fpdus[2].to);
	put_corrupt_copy(&t);
	put_tcp(c, t.fpdus[2].to, t.len);
	expect_train_arrives(&t);
}

CASE("tcp-corrupt-copy-of-held", MUST,
     "A corrupt copy of an FPDU behind a hole is ignored or found out, and never delivered.")
{
	struct conn *c = open_controlled_stream();
	struct train t = queue_train(c);

	put_span(c, t.fpdus[1]);
	put_corrupt_copy(&t);
	put_tcp(c, t.fpdus[1].to, t.len);
	put_span(c, t.fpdus[0]);
	mend(c);
	/* TCP may keep either copy. */
	if (completion_or_flush(c, RECEIVE_QUEUE).ok)
		expect_memory(t.target, 0, t.write.data, t.write.len);
	else
		expect_terminate(c, NULL, BAD_CRC);
}
