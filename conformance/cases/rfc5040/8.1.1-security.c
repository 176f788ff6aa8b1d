/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 8.1.1: what an RNIC must keep safe. */
#define SECTION "5040/8.1.1"
#include "../case.h"

CASE("window-read-by-other-stream", MUST,
     "A window that is bound to one stream refuses the Reads of another in its domain.")
{
	struct region window = window_of(open_stream(), 16, READABLE);
	struct conn *c = open_stream();
	struct segment read = read_of(c, window, 0, 16);

	provoke(c, &read, FOREIGN_STAG, INVALID_STAG);
}

CASE("shared-stag-stays-valid", MUST,
     "A peer cannot invalidate a region that two streams are using.")
{
	struct conn *user = open_stream(), *other = open_stream();
	struct region r = region_of(16, WRITABLE);
	struct segment write = write_to(user, r, 0, 16), s = segment_of(other, SEND_INVALIDATE, 0);

	put(user, &write);
	expect_placed(user, r, &write);
	post_receive(other, 8);
	s.stag = r.stag;
	put(other, &s);
	if (completion_within(other, RECEIVE_QUEUE, patience()).ok)
		stop("invalidated", "a Terminate", "the Send with Invalidate was delivered");
	expect_terminate(other, &s, CANNOT_INVALIDATE, OPERATION_CANNOT_INVALIDATE);
	write = write_to(user, r, 0, 16);
	put(user, &write);
	expect_placed(user, r, &write);
}

CASE("stags-unpredictable", MUST,
     "The STags of regions that are registered one after another do not count in even steps.")
{
	enum {
		REGIONS = 16
	};
	uint32_t stags[REGIONS];
	unsigned int guessed = 0;

	for (size_t i = 0; i < REGIONS; i++)
		stags[i] = region_of(8, READ_WRITE).stag;
	for (size_t i = 2; i < REGIONS; i++)
		guessed += stags[i] - stags[i - 1] == stags[i - 1] - stags[i - 2];
	expect("stag.predictable", guessed < REGIONS / 4, "no even steps",
	       text("%u of %d follow from the two before", guessed, REGIONS - 2));
}

CASE("error-stays-in-stream", MUST,
     "An error on one stream leaves another in the same domain working.")
{
	struct conn *bystander = open_stream(), *c = open_stream();
	struct segment bad = write_to(c, region_of(8, WRITABLE), 8, 8);

	provoke(c, &bad, TAGGED_OUT_OF_BOUNDS);
	expect_alive(bystander);
	device_sends(bystander, 8);
}

CASE("overflow-stays-in-queue", MUST,
     "A completion queue that overflows leaves a stream that does not use it working.")
{
	struct conn *bystander = open_stream();
	struct conn *c = open_stream_for((struct application){ .receive_cq_size = 1 });
	struct region buffer = region_of(8, LOCAL_ONLY);
	unsigned int sends = c->app.receive_cq_size + 4;

	if (sends > 120)
		skip("the device's smallest completion queue is larger than the agent's receive queue");
	for (unsigned int i = 0; i < sends; i++) {
		struct segment s = send_of(c, 8);

		post_receive_into(c, buffer);
		queue(c, &s);
	}
	flush(c);
	link_wait(c->link, 1, trial_settings.quiet_ms);
	expect_alive(bystander);
	device_sends(bystander, 8);
}
