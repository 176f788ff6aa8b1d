/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 8.3: the application's control over an STag. */
#define SECTION "5041/8.3"
#include "../case.h"

CASE("deregistered", MUST, "A region that has taken a Write takes none after it is deregistered.")
{
	struct conn *c = open_stream();
	struct region r = region_of(16, WRITABLE);
	struct segment before = write_to(c, r, 0, 16), after = write_to(c, r, 0, 16);

	put(c, &before);
	expect_alive(c);
	deregister(r);
	provoke(c, &after, TAGGED_INVALID_STAG);
	expect_memory(r, 0, before.data, 16);
}

CASE("deregistered-within-write", MUST,
     "Deregistration also stops the rest of a Write that has begun.")
{
	struct conn *c = open_stream();
	struct region r = region_of(64, WRITABLE);
	struct segment write = write_to(c, r, 0, 64), first = part_of(&write, 0, 32),
		       second = part_of(&write, 32, 32);

	put(c, &first);
	/* RFC 5040 5.5 rule 5: nothing says how soon a segment is placed. */
	if (!placement_begins(c, r) && !c->link->in_len && !c->link->end)
		skip("the device places none of a Write before its last segment");
	deregister(r);
	provoke(c, &second, TAGGED_INVALID_STAG);
	expect_memory(r, 32, NULL, 32);
}

CASE("locally-invalidated", MUST,
     "A window takes no Write after the application has invalidated it.")
{
	struct conn *c = open_stream();
	struct region window = window_of(c, 16, WRITABLE);
	struct segment write = write_to(c, window, 0, 16);

	post(c, (struct work){ .op = "invalidate", .stag = window.stag });
	expect_success(c, SEND_QUEUE);
	provoke(c, &write, TAGGED_INVALID_STAG);
	expect_untouched(window);
}

CASE("window-bounds", MUST,
     "A window gives access to its own bytes, and not to the rest of the region under it.")
{
	struct conn *c = open_stream();
	struct region window = window_of(c, 16, WRITABLE);
	struct segment write = write_to(c, window, 1, 16);

	provoke(c, &write, TAGGED_OUT_OF_BOUNDS);
	expect_untouched(window);
}

CASE("window-rights", MUST, "A window that is bound for reading refuses a Write.")
{
	struct conn *c = open_stream();
	struct region window = window_of(c, 16, READABLE);
	struct segment write = write_to(c, window, 0, 16);

	provoke(c, &write, TAGGED_INVALID_STAG, NO_RIGHTS);
	expect_untouched(window);
}
