/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 5.3: atomicity among streams. */
#define SECTION "7306/5.3"
#include "../case.h"

CASE("streams-share-counter", MUST,
     "When four streams add to one counter at once, no two of them fetch the same value.")
{
	enum {
		STREAMS = 4,
		TOTAL = 800
	};
	struct conn *streams[STREAMS];
	struct segment adds[STREAMS * DEFAULT_DEPTH];
	bool fetched[TOTAL] = { false };
	struct region r;
	size_t at_once;

	for (size_t i = 0; i < STREAMS; i++)
		streams[i] = open_stream_with_atomics();
	r = counter_of(0);
	need_ird(streams[0], 1);
	for (size_t done = 0; done < TOTAL; done += at_once) {
		at_once = smaller(STREAMS * (size_t)ird_of(streams[0]), TOTAL - done);
		for (size_t i = 0; i < at_once; i++) {
			adds[i] = fetch_add_at(streams[i % STREAMS], r, 0, 1);
			put(streams[i % STREAMS], &adds[i]);
		}
		for (size_t i = 0; i < at_once; i++) {
			uint64_t value = expect_atomic_response(streams[i % STREAMS], &adds[i]);

			expect("atomic.original", value < TOTAL && !fetched[value],
			       "a value that no other request fetched", "one that was");
			fetched[value % TOTAL] = true;
		}
	}
	expect_equal("atomic.result", load_word(r, 0), TOTAL);
}
