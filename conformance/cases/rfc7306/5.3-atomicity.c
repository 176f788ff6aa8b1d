/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 5.3: atomicity among streams. */
#define SECTION "7306/5.3"
#include "../case.h"

CASE("streams-share-counter", MUST,
     "When four streams add to one counter at once, no two of them fetch the same value.")
{
	enum {
		STREAMS = 4,
		AT_ONCE = STREAMS * DEFAULT_DEPTH,
		TOTAL = 50 * AT_ONCE
	};
	struct conn *streams[STREAMS];
	struct segment adds[AT_ONCE];
	bool fetched[TOTAL] = { false };
	struct region r;

	for (size_t i = 0; i < STREAMS; i++)
		streams[i] = open_stream_with_atomics();
	r = counter_of(0);
	for (size_t done = 0; done < TOTAL; done += AT_ONCE) {
		for (size_t i = 0; i < AT_ONCE; i++) {
			adds[i] = fetch_add_at(streams[i % STREAMS], r, 0, 1);
			put(streams[i % STREAMS], &adds[i]);
		}
		for (size_t i = 0; i < AT_ONCE; i++) {
			uint64_t value = expect_atomic_response(streams[i % STREAMS], &adds[i]);

			expect("atomic.original", value < TOTAL && !fetched[value],
			       "a value that no other request fetched", "one that was");
			fetched[value % TOTAL] = true;
		}
	}
	expect_equal("atomic.result", load_word(r, 0), TOTAL);
}
