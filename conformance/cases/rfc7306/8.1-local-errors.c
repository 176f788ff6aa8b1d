/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 8.1: errors that the local peer detects. */
#define SECTION "7306/8.1"
#include "../case.h"

CASE("local-error", MUST,
     "A Write with Immediate that cannot be built is replaced, both messages of it, by a Terminate.")
{
	struct conn *c = open_stream_with_immediates();
	struct region r = filled_region(1000, LOCAL_ONLY);

	r.lkey = unknown_stag(r);
	if (!try_post(c,
		      (struct work){ .op = "write-immediate", .buffer = r, .stag = TESTER_STAG }))
		skip("the device checks local keys when a request is posted");
	expect_terminate(c, NULL, LOCAL_CATASTROPHIC, DDP_CATASTROPHIC);
	expect_silence(c, "after the Terminate");
}
