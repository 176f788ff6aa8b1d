/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 8.2: which streams may use an STag. */
#define SECTION "5041/8.2"
#include "../case.h"

static void refuse_foreign_write(struct conn *c, struct region r)
{
	struct segment write = write_to(c, r, 0, 16);

	provoke(c, &write, TAGGED_FOREIGN_STAG, TAGGED_INVALID_STAG);
	expect_untouched(r);
}

CASE("other-domain", MUST, "A Write to a region of another protection domain is refused.")
{
	struct conn *c = open_stream();

	refuse_foreign_write(c, region_of(16, WRITABLE | OTHER_PD));
}

CASE("same-domain", MUST, "Every stream of a protection domain may write to its regions.")
{
	struct region r = region_of(32, WRITABLE);

	for (int64_t offset = 0; offset < 32; offset += 16) {
		struct conn *c = open_stream();
		struct segment write = write_to(c, r, offset, 16);

		put(c, &write);
		expect_placed(c, r, &write);
	}
}

CASE("own-stream", MUST, "A window that is bound to a stream takes that stream's Writes.")
{
	struct conn *c = open_stream();
	struct region window = window_of(c, 16, WRITABLE);
	struct segment write = write_to(c, window, 0, 16);

	put(c, &write);
	expect_placed(c, window, &write);
}

CASE("other-stream", MUST,
     "A window that is bound to one stream refuses the Writes of another in its domain.")
{
	struct region window = window_of(open_stream(), 16, WRITABLE);

	refuse_foreign_write(open_stream(), window);
}
