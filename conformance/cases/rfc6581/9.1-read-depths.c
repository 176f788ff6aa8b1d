/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 6581 section 9.1: negotiating IRD and ORD. */
#define SECTION "6581/9.1"
#include "../case.h"

/* This is the device's IRD by default. The tester's ORD must not be more. */
#define ITS_IRD ird_up_to(DEFAULT_DEPTH)

static struct frame stating(unsigned int ird, unsigned int ord)
{
	struct frame frame = enhanced_request(0);

	frame.ird = ird;
	frame.ord = ord;
	return frame;
}

static struct conn *request_depths(unsigned int ird, unsigned int ord)
{
	return request(stating(ird, ord), DEFAULTS);
}

/* A responder may reject a Request whose IRD is below the ORD that its application wants. */
static struct conn *request_low_ird(unsigned int ird)
{
	return request_or_skip(stating(ird, ITS_IRD), DEFAULTS,
			       "the device refuses the Request, as it may");
}

/* Returns an IRD that is too low for the ORD that the application asks for by default. */
static unsigned int low_ird(void)
{
	if (agent()->max_ord < 2)
		skip("needs an ORD of 2");
	return ord_up_to(DEFAULT_DEPTH) / 2;
}

static struct frame reply_depths(const struct conn *c, unsigned int ird, unsigned int ord)
{
	struct frame reply = reply_to(c);

	reply.ird = ird;
	reply.ord = ord;
	return reply;
}

/* Drivers differ over which of rdma_cm's two fields gets which number, and the RFC does not say. */
static void expect_depths_told(struct answer news, unsigned int ird, unsigned int ord)
{
	uint64_t a = answer_number(news, "initiator_depth"),
		 b = answer_number(news, "responder_resources");

	expect("application.depths", (a == ird && b == ord) || (a == ord && b == ird),
	       text("%u and %u", ird, ord), text("%u and %u", (unsigned int)a, (unsigned int)b));
}

CASE("request-states-depths", MUST,
     "A Request holds the application's IRD and then its ORD, in network byte order.")
{
	const struct application app = { .ird = ird_up_to(3), .ord = ord_up_to(2) };
	struct conn *c = be_dialled_enhanced(app, 0);

	expect_equal("startup.ird", c->theirs.ird, app.ird);
	/* The device may choose a lower ORD, but 0 would leave its application no Read. */
	expect("startup.ord", c->theirs.ord <= app.ord && (c->theirs.ord || !app.ord),
	       text("%u, or less but not 0", app.ord), text("%u", c->theirs.ord));
}

CASE("responder-ord-within-ird", MUST,
     "The ORD in an accepting Reply is at most the initiator's IRD.")
{
	expect_at_most("startup.ord", request_low_ird(1)->theirs.ord, 1);
}

CASE("responder-keeps-ord", MUST,
     "A responder has no more Reads outstanding than the initiator's IRD.")
{
	struct conn *c = begin_as_initiator(request_low_ird(low_ird()));

	expect_read_depth_at_most(c, ord_of(c));
}

CASE("responder-keeps-ird", MUST,
     "A responder serves as many Reads at once as the IRD in its Reply.")
{
	struct conn *c = begin_as_initiator(request_depths(DEFAULT_DEPTH, ITS_IRD));

	expect_equal("startup.ird", smaller(c->theirs.ird, ITS_IRD), ITS_IRD);
	expect_reads_served(c, (unsigned int)smaller(c->theirs.ird, 64));
}

CASE("responder-tells-depths", MUST,
     "The responder's application learns the initiator's IRD and ORD.")
{
	unsigned int ird, ord;

	/* A driver may cap these at its limits, so that rdma_accept() takes them as they are. */
	agent();
	ird = ord_up_to(5);
	ord = ird_up_to(3);
	expect_depths_told(request_depths(ird, ord)->news[CM_REQUESTED], ird, ord);
}

CASE("unmanaged-ord", MUST, "A Request with an ORD of 0x3FFF gets a Reply with an IRD of 0x3FFF.")
{
	expect_equal("startup.ird", request_depths(DEFAULT_DEPTH, DEPTH_UNMANAGED)->theirs.ird,
		     DEPTH_UNMANAGED);
}

CASE("unmanaged-ird", MUST, "A Request with an IRD of 0x3FFF gets a Reply with an ORD of 0x3FFF.")
{
	expect_equal("startup.ord", request_depths(DEPTH_UNMANAGED, ITS_IRD)->theirs.ord,
		     DEPTH_UNMANAGED);
}

CASE("unmanaged-keeps-responder-ord", MUST,
     "After an IRD of 0x3FFF, a responder keeps the ORD that its application set.")
{
	/* This Reply will not state the ORD, so another connection shows what the device picks. */
	unsigned int ord = ord_of(begin_as_initiator(request_depths(DEFAULT_DEPTH, ITS_IRD)));

	expect_read_depth(begin_as_initiator(request_depths(DEPTH_UNMANAGED, ITS_IRD)), ord);
}

CASE("initiator-lowers-ord", MUST, "An initiator lowers its ORD to the IRD in the Reply.")
{
	unsigned int ird = low_ird();
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	expect_read_depth_at_most(begin_as_responder(c, reply_depths(c, ird, c->theirs.ird)), ird);
}

CASE("initiator-raises-ird", MUST,
     "An initiator raises its IRD to the ORD in the Reply, or ends with error 6.")
{
	struct conn *c = be_dialled_enhanced((struct application){ .ird = ird_up_to(2) }, 0);
	struct frame reply = reply_depths(c, c->theirs.ord, 4);

	put_frame(c, reply);
	if (initiator_gives_up(c)) {
		expect_terminate(c, NULL, INSUFFICIENT_IRD);
		return;
	}
	expect_reads_served(continue_as_responder(c), 4);
}

CASE("initiator-lacks-ird", MUST,
     "An initiator that cannot serve the ORD in the Reply ends with error 6.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	if (agent()->max_ird >= DEPTH_UNMANAGED - 1)
		skip("the device can serve any ORD");
	put_frame(c, reply_depths(c, c->theirs.ord, DEPTH_UNMANAGED - 1));
	expect_terminate(c, NULL, INSUFFICIENT_IRD);
}

CASE("unmanaged-keeps-initiator-ord", MUST,
     "After a Reply with an IRD of 0x3FFF, an initiator keeps its own ORD.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	begin_as_responder(c, reply_depths(c, DEPTH_UNMANAGED, c->theirs.ird));
	expect_read_depth(c, ord_of(c));
}

CASE("unmanaged-keeps-initiator-ird", MUST,
     "After a Reply with an ORD of 0x3FFF, an initiator goes on with its own IRD.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	begin_as_responder(c, reply_depths(c, c->theirs.ord, DEPTH_UNMANAGED));
	expect_reads_served(c, ird_of(c));
}

CASE("initiator-tells-depths", MUST,
     "The initiator's application learns the IRD and ORD of an accepting Reply.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	begin_as_responder(c, reply_depths(c, 3, ird_up_to(2)));
	expect_depths_told(c->news[CM_ESTABLISHED], c->ours.ird, c->ours.ord);
}

CASE("rejection-tells-depths", MUST,
     "The initiator's application learns the IRD and ORD of a rejecting Reply.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);
	struct frame reply = reply_depths(c, 3, 9);

	reply.flags |= FLAG_R;
	put_frame(c, reply);
	expect_depths_told(expect_news(c, CM_ENDED), reply.ird, reply.ord);
}
