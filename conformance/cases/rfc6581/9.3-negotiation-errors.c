/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 6581 section 9.3: the flow of the negotiation. */
#define SECTION "6581/9.3"
#include "../case.h"

CASE("wrong-rtr", MUST,
     "A responder that ends the connection over a first message that is no RTR says why.")
{
	struct conn *c;
	struct segment s;

	agent();
	c = request(enhanced_request(RTR_WRITE | RTR_READ), DEFAULTS);
	s = send_of(c, 8);

	post_receive(c, 8);
	put(c, &s);
	if (completion_or_flush(c, RECEIVE_QUEUE).ok)
		skip("the device takes any first message as the RTR");
	expect_terminate(c, NULL, NO_MATCHING_RTR, STARTUP_CATASTROPHIC);
}
