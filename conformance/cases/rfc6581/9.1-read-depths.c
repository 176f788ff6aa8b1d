/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 6581 section 9.1: negotiating IRD and ORD. */
#define SECTION "6581/9.1"
#include "../case.h"

static struct conn *request_depths(unsigned int ird, unsigned int ord)
{
	struct frame frame = enhanced_request(0);

	frame.ird = ird;
	frame.ord = ord;
	return request(frame, DEFAULTS);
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
	struct conn *c = be_dialled_enhanced((struct application){ .ird = 3, .ord = 2 }, 0);

	expect_equal("startup.ird", c->theirs.ird, 3);
	expect_equal("startup.ord", c->theirs.ord, 2);
}

CASE("responder-ord-within-ird", MUST,
     "The ORD in an accepting Reply is at most the initiator's IRD.")
{
	struct frame frame = enhanced_request(0);
	struct conn *c;

	frame.ird = 1;
	c = request_or_skip(frame, DEFAULTS, "the device refuses the Request, as it may");
	expect_at_most("startup.ord", c->theirs.ord, 1);
}

CASE("responder-keeps-ord", MUST,
     "A responder has no more Reads outstanding than the initiator's IRD.")
{
	expect_read_depth(begin_as_initiator(request_depths(2, 4)), 2);
}

CASE("responder-keeps-ird", MUST,
     "A responder serves as many Reads at once as the IRD in its Reply.")
{
	struct conn *c = begin_as_initiator(request_depths(4, 4));

	expect_equal("startup.ird", smaller(c->theirs.ird, 4), 4);
	expect_reads_served(c, (unsigned int)smaller(c->theirs.ird, 64));
}

CASE("responder-tells-depths", MUST,
     "The responder's application learns the initiator's IRD and ORD.")
{
	agent();
	expect_depths_told(request_depths(5, 3)->news[CM_REQUESTED], 5, 3);
}

CASE("unmanaged-ord", MUST, "A Request with an ORD of 0x3FFF gets a Reply with an IRD of 0x3FFF.")
{
	expect_equal("startup.ird", request_depths(4, DEPTH_UNMANAGED)->theirs.ird,
		     DEPTH_UNMANAGED);
}

CASE("unmanaged-ird", MUST, "A Request with an IRD of 0x3FFF gets a Reply with an ORD of 0x3FFF.")
{
	expect_equal("startup.ord", request_depths(DEPTH_UNMANAGED, 4)->theirs.ord,
		     DEPTH_UNMANAGED);
}

CASE("unmanaged-keeps-responder-ord", MUST,
     "After an IRD of 0x3FFF, a responder keeps the ORD that its application set.")
{
	expect_read_depth(begin_as_initiator(request_depths(DEPTH_UNMANAGED, 4)), DEFAULT_DEPTH);
}

CASE("initiator-lowers-ord", MUST, "An initiator lowers its ORD to the IRD in the Reply.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	expect_read_depth(begin_as_responder(c, reply_depths(c, 2, 4)), 2);
}

CASE("initiator-raises-ird", MUST,
     "An initiator raises its IRD to the ORD in the Reply, or ends with error 6.")
{
	struct conn *c = be_dialled_enhanced((struct application){ .ird = 2 }, 0);
	struct frame reply = reply_depths(c, 4, 4);

	put_frame(c, reply);
	if (!hear(c, CM_ESTABLISHED, patience()).ok) {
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
	put_frame(c, reply_depths(c, 4, DEPTH_UNMANAGED - 1));
	expect_terminate(c, NULL, INSUFFICIENT_IRD);
}

CASE("unmanaged-keeps-initiator-ord", MUST,
     "After a Reply with an IRD of 0x3FFF, an initiator keeps its own ORD.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	expect_read_depth(begin_as_responder(c, reply_depths(c, DEPTH_UNMANAGED, 4)),
			  DEFAULT_DEPTH);
}

CASE("unmanaged-keeps-initiator-ird", MUST,
     "After a Reply with an ORD of 0x3FFF, an initiator goes on with its own IRD.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	expect_reads_served(begin_as_responder(c, reply_depths(c, 4, DEPTH_UNMANAGED)),
			    DEFAULT_DEPTH);
}

CASE("initiator-tells-depths", MUST,
     "The initiator's application learns the IRD and ORD of an accepting Reply.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	expect_depths_told(begin_as_responder(c, reply_depths(c, 3, 2))->news[CM_ESTABLISHED], 3,
			   2);
}

CASE("rejection-tells-depths", MUST,
     "The initiator's application learns the IRD and ORD of a rejecting Reply.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);
	struct frame reply = reply_depths(c, 3, 9);

	reply.flags |= FLAG_R;
	put_frame(c, reply);
	expect_depths_told(expect_news(c, CM_ENDED), 3, 9);
}
