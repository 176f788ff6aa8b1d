/* SPDX-License-Identifier: BSD-2-Clause */
/* The record of a message's bytes, against a map with one flag for each byte. */
#include "ddp/coverage.h"

#include "support/data.h"

#define SIZE 300

static uint32_t count_runs(const bool *map)
{
	uint32_t runs = 0;

	for (int i = 0; i < SIZE; i++)
		runs += map[i] && (!i || !map[i - 1]);
	return runs;
}

static const uint64_t origins[] = { 0, UINT32_MAX - SIZE / 2, UINT64_MAX - SIZE + 1 };

TEST_EACH(runs_match_a_byte_map, origins)
{
	uint64_t random = choose_seed(), origin = origins[row];
	int refusals = 0;

	for (int trial = 0; trial < 200; trial++) {
		struct ddp_coverage coverage = { 0 };
		bool map[SIZE] = { false };

		for (int step = 0; step < 200; step++) {
			uint32_t length = random_in(&random, 0, 1 + trial % 20);
			uint32_t at = random_in(&random, 0, SIZE - 1 - length + !!length);
			bool next[SIZE], recorded[SIZE] = { false }, fits;

			memcpy(next, map, sizeof(map));
			memset(next + at, true, length);
			fits = count_runs(next) <= 32;
			expect_eq(ddp_coverage_add(&coverage, origin + at, length), fits);
			refusals += !fits;
			if (fits)
				memcpy(map, next, sizeof(map));

			expect_eq(coverage.count ? coverage.count : !!coverage.extent,
				  count_runs(map));
			if (!coverage.count && coverage.extent)
				memset(recorded + (coverage.base - origin), true, coverage.extent);
			for (uint32_t i = 0; i < coverage.count; i++)
				memset(recorded + (coverage.base - origin) + coverage.runs[i].start,
				       true, coverage.runs[i].end - coverage.runs[i].start);
			expect_same(recorded, map, sizeof(map));
		}
		ddp_coverage_clear(&coverage);
	}
	expect(refusals);
}

/* RFC 5041 5.2 */
TEST(message_is_shorter_than_2_to_the_32)
{
	const uint64_t base = 1ULL << 40;
	struct ddp_coverage coverage = { 0 };

	expect(ddp_coverage_add(&coverage, base, UINT32_MAX - 2));
	expect(!ddp_coverage_add(&coverage, base + UINT32_MAX - 2, 3));
	expect(!ddp_coverage_add(&coverage, base - 3, 1));
	expect(!ddp_coverage_add(&coverage, base + (1ULL << 32), 1));
	expect(ddp_coverage_add(&coverage, base + UINT32_MAX - 2, 1));
	expect(ddp_coverage_add(&coverage, base - 1, 1));
	expect_eq(ddp_coverage_prefix(&coverage, base - 1), UINT32_MAX);
}
