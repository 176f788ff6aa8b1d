/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 6.2.1: graceful teardown. */
#define SECTION "5041/6.2.1"
#include "../case.h"

CASE("sent-data-arrives", SHOULD,
     "A Send that has completed still arrives when the application closes at once.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(8000, LOCAL_ONLY);
	struct message m;

	post(c, (struct work){ .op = "send", .buffer = r });
	expect_success(c, SEND_QUEUE);
	disconnect(c);
	m = get_message(c, SEND);
	expect_payload(&m, r.content, r.len);
}

CASE("no-work-after-close", MUST,
     "A Send posted after the application has closed gets an error, and is not sent.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(8, LOCAL_ONLY);

	disconnect(c);
	expect_closed(c);
	link_fin(c->link);
	if (try_post(c, (struct work){ .op = "send", .buffer = r }))
		expect_error(c, SEND_QUEUE);
}

CASE("data-before-fin", MUST, "A Send that the peer's FIN follows at once is still delivered.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 2000);
	struct segment s = send_of(c, 2000);

	put_message(c, &s);
	link_fin(c->link);
	expect_delivered(c, buffer, &s);
}

CASE("other-half-closed", MUST,
     "When the peer has closed its half and the application closes too, the connection ends.")
{
	struct conn *c = open_stream();

	link_fin(c->link);
	expect_news(c, CM_ENDED);
	disconnect(c);
	expect_closed(c);
}
