/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 8.1.1: what an RNIC must keep safe. */
#define SECTION "5040/8.1.1"
#include <stdlib.h>

#include "../case.h"

enum {
	SAMPLED_STAGS = 32,
	STEPS = SAMPLED_STAGS - 1,
	FEW_GUESSES = 1024
};

static uint32_t rotated(uint32_t value, unsigned int bits)
{
	return bits ? value >> bits | value << (32 - bits) : value;
}

static int compare_steps(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

/*
 * Returns how many guesses would find the next STag half of the time, for a peer who tries the
 * usual steps from the last one. A few random bits may stand anywhere beside a counter, so each
 * rotation is tried: one of them puts those bits lowest, where they hardly change the step.
 */
static uint64_t guesses_needed(const uint32_t *stags)
{
	uint32_t narrowest = UINT32_MAX, steps[STEPS];

	for (unsigned int bits = 0; bits < 32; bits++) {
		for (size_t i = 0; i < STEPS; i++)
			steps[i] = rotated(stags[i + 1], bits) - rotated(stags[i], bits);
		qsort(steps, STEPS, sizeof(steps[0]), compare_steps);
		for (size_t i = 0; i < STEPS; i++) {
			uint32_t width = steps[(i + STEPS / 2) % STEPS] - steps[i];

			narrowest = width < narrowest ? width : narrowest;
		}
	}
	return (uint64_t)narrowest + 1;
}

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
	if (completion_or_flush(other, RECEIVE_QUEUE).ok)
		stop("invalidated", "a Terminate", "the Send with Invalidate was delivered");
	expect_terminate(other, &s, CANNOT_INVALIDATE, OPERATION_CANNOT_INVALIDATE);
	write = write_to(user, r, 0, 16);
	put(user, &write);
	expect_placed(user, r, &write);
}

CASE("stags-unpredictable", MUST,
     "The STags of regions that are registered one after another do not follow from each other.")
{
	uint32_t stags[SAMPLED_STAGS];
	unsigned int guessed = 0, tries;

	for (size_t i = 0; i < SAMPLED_STAGS; i++)
		stags[i] = region_of(8, READ_WRITE).stag;
	for (size_t i = 2; i < SAMPLED_STAGS; i++)
		guessed += stags[i] - stags[i - 1] == stags[i - 1] - stags[i - 2];
	expect("stag.predictable", guessed < 4, "no even steps",
	       text("%u of %d follow from the two before", guessed, SAMPLED_STAGS - 2));
	tries = (unsigned int)smaller(guesses_needed(stags), FEW_GUESSES + 1);
	expect("stag.predictable", tries > FEW_GUESSES,
	       text("that %d guesses do not find the next STag half of the time", FEW_GUESSES),
	       text("%u do, as in %#x, %#x, %#x", tries, stags[0], stags[1], stags[2]));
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

	if (sends > agent()->depth)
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
