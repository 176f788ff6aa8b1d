/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 8: errors that show when a hole closes. */
#define SECTION "5044/8"
#include "train.h"

CASE("tcp-bad-crc-fills-hole", MUST,
     "A Send behind a hole is not delivered if the FPDU that fills the hole is corrupt.")
{
	struct conn *c = open_controlled_stream();
	struct train t = queue_train(c);

	spoil_second_crc(c, &t);
	put_around(c, t.fpdus[1]);
	await_tcp_acks(c);
	put_span(c, t.fpdus[1]);
	mend(c);
	expect_mpa_error(c, BAD_CRC);
	expect_no_success(c, RECEIVE_QUEUE);
}

CASE("tcp-marker-disagrees", SHOULD,
     "A marker behind a hole that points elsewhere is reported as error 3 once the hole closes.")
{
	struct conn *c = open_short_of_marker(TRAIN_FPDU + 40, 0);
	struct train t = queue_train_framed(c, (struct framing){ .pointer_offset = 8 });

	put_around(c, t.fpdus[0]);
	await_tcp_acks(c);
	put_span(c, t.fpdus[0]);
	mend(c);
	if (completion_or_flush(c, RECEIVE_QUEUE).ok) {
		expect_memory(t.target, 0, t.write.data, t.write.len);
		skip("the device does not check markers, which is optional over a layered TCP");
	}
	/* A device that follows the marker finds no right CRC where it points. */
	expect_mpa_error(c, BAD_MARKER, BAD_CRC);
}
