/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 6.1: the limits on outstanding Reads. */
#define SECTION "5040/6.1"
#include "../case.h"

CASE("ord-kept", MUST, "A device has as many Reads outstanding as its ORD, and no more.")
{
	struct conn *c = open_stream_for((struct application){ .ord = ord_up_to(3) });

	expect_read_depth(c, ord_of(c));
}

CASE("ord-holds-queue", MUST, "A Send behind a Read that waits for the ORD waits too.")
{
	struct conn *c = open_stream_for((struct application){ .ord = 1 });
	struct region r = region_of(8, WRITABLE);
	struct segment read = device_reads(c, r), response = response_to(c, &read);

	post_read(c, r);
	post(c, (struct work){ .op = "send", .buffer = r });
	expect_silence(c, "while the one Read allowed is outstanding");
	put(c, &response);
	get_message(c, READ_REQUEST);
	get_message(c, SEND);
}

CASE("ird-provided", MUST, "A device serves as many Reads at once as its IRD.")
{
	struct conn *c = open_stream_for((struct application){ .ird = ird_up_to(8) });

	expect_reads_served(c, ird_of(c));
}

CASE("ird-reused", MUST,
     "A Read's place in the IRD is free again as soon as its Response has been sent.")
{
	struct conn *c = open_stream_for((struct application){ .ird = 1 });

	for (int i = 0; i < 20; i++)
		expect_reads_served(c, 1);
}

CASE("ird-exceeded", MUST,
     "A device takes on no more Reads than its IRD: it refuses the one too many.")
{
	enum {
		READS = 24,
		SIZE = 1 << 20
	};
	const unsigned int ird = ird_up_to(2);
	struct conn *c =
		open_stream_for((struct application){ .ird = ird, .tcp.receive_buffer = 8192 });
	struct region r = region_of(SIZE, READABLE);
	struct segment reads[READS], witness = send_of(c, 4), s;
	size_t answered = 0, blamed = ird;

	/* The Responses are too long for TCP's buffers, so the Reads stay outstanding. */
	for (size_t i = 0; i < READS; i++) {
		reads[i] = read_of(c, r, 0, SIZE);
		queue(c, &reads[i]);
	}
	/* A device that makes the Reads wait cannot get as far as a Send behind them. */
	post_receive(c, witness.len);
	put(c, &witness);
	if (completion_within(c, RECEIVE_QUEUE, trial_settings.quiet_ms).ok)
		stop("ird.exceeded",
		     text("that an IRD of %u does not take all of %d Reads", ird, READS),
		     "the Send behind them was delivered before any Response was read");
	while (get_segment(c, &s, patience()) && s.opcode == READ_RESPONSE) {
		answered += s.last;
		if (answered == READS)
			skip("the device makes the Reads beyond its IRD wait");
	}
	if (s.opcode != TERMINATE)
		stop("terminate.sent", "a Terminate", link_silence(c->link));
	/* Which one was too many depends on timing, so go by the MSN in the returned header. */
	for (size_t i = ird; i < READS; i++)
		if (s.len >= 24 && unpack(s.data + 16, 4) == reads[i].msn)
			blamed = i;
	/* The RFC does not say whether the Read that is being answered still counts. */
	expect("ird.exceeded", blamed <= answered + ird + 1,
	       text("that an IRD of %u takes at most %u Reads", ird, ird + 1),
	       text("%zu unanswered Reads ahead of the one that it refused", blamed - answered));
	judge_terminate(&s, &reads[blamed],
			CAUSES(NO_BUFFER, MSN_OUT_OF_RANGE, STREAM_CATASTROPHIC));
}
