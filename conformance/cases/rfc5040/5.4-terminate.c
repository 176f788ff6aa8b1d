/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 5.4: sending and receiving a Terminate. */
#define SECTION "5040/5.4"
#include "../case.h"

CASE("last-message", MUST,
     "After its Terminate a device sends nothing, whatever its application posts or its peer asks.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(8, READ_WRITE);
	struct segment bad = write_to(c, r, 8, 8), read = read_of(c, r, 0, 8);

	queue(c, &bad);
	put(c, &read);
	expect_terminate(c, &bad, TAGGED_OUT_OF_BOUNDS);
	try_post(c, (struct work){ .op = "send", .buffer = r });
	expect_silence(c, "after the Terminate");
}

CASE("reaches-application", MUST,
     "A Terminate ends the stream for the application, though it has posted no receive.")
{
	struct conn *c = open_stream();
	struct segment terminate = terminate_of(c, LOCAL_CATASTROPHIC, NULL);

	put(c, &terminate);
	expect_news(c, CM_ENDED);
}

CASE("not-a-send", MUST,
     "A Terminate has a queue of its own, and never lands in the application's receive.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 64);
	struct segment write = device_writes(c, 8).head,
		       terminate = terminate_of(c, TAGGED_INVALID_STAG, &write);

	put(c, &terminate);
	expect_error(c, RECEIVE_QUEUE);
	expect_untouched(buffer);
}

CASE("not-answered", SHOULD,
     "A valid Terminate, even with its reserved bits set, is not answered with another.")
{
	static const uint8_t control[] = { 0x02, 0xff, 0x1f, 0xff };
	struct conn *c = open_stream();
	struct segment terminate = terminate_of(c, OPERATION_UNSPECIFIED, NULL);

	terminate.data = control;
	put(c, &terminate);
	/* Section 6.2.1 lets the device close at once, but it may also leave that to its peer. */
	if (!link_wait(c->link, 1, trial_settings.quiet_ms) && !c->link->end)
		link_fin(c->link);
	expect_closed(c);
}

CASE("fails-outstanding-work", SHOULD,
     "A Terminate fails the Read that it names and the Send that waits behind it.")
{
	struct conn *c = open_stream();
	struct region r = region_of(8, WRITABLE);
	struct segment read = device_reads(c, r), terminate = terminate_of(c, INVALID_STAG, &read);

	post(c, (struct work){ .op = "send", .buffer = r, .fence = true });
	put(c, &terminate);
	expect_error(c, SEND_QUEUE);
	expect_error(c, SEND_QUEUE);
}

CASE("malformed", MUST, "A Terminate that is too short for its control word still ends the stream.")
{
	struct conn *c = open_stream();
	struct segment terminate = terminate_of(c, LOCAL_CATASTROPHIC, NULL);

	terminate.cut = 3;
	put(c, &terminate);
	expect_news(c, CM_ENDED);
}
