/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A ring of shared memory, whose other end does as it likes. Each five bytes of input are a step
 * and its number. Until the peer meddles, every byte must come out as it went in.
 */
#include <errno.h>

#include "fuzz.h"
#include "io/shm_ring.h"
#include "util/bytes.h"

#define STEP_SIZE 5
#define MOST_STEPS 24
#define MOST_BYTES (SHM_RING_SIZE / 3)
#define PERIOD 251

enum step {
	WRITE,
	READ,
	CHANGE_WRITTEN,
	CHANGE_READ,
	STEPS,
};

static uint8_t pattern[MOST_BYTES + PERIOD];

/* Returns how many bytes have moved. The buffer has their exact size, so an overrun shows. */
static size_t move(struct shm_end *end, bool writes, size_t length, uint64_t total, bool is_honest)
{
	const uint8_t *wanted = pattern + total % PERIOD;
	uint8_t *buffer = exact_copy(wanted + !writes, length);
	bool is_ready = writes ? shm_ring_is_writable(end) : shm_ring_is_readable(end);
	ptrdiff_t count =
		writes ? shm_ring_write(end, buffer, length) : shm_ring_read(end, buffer, length);

	require(count <= (ptrdiff_t)length && (count >= 0 || (count == -EPROTO && !is_honest)));
	/* A ring that is ready and moves nothing would keep its loop spinning. */
	require(count || !is_ready);
	require(!is_honest || !memcmp(buffer, wanted, (size_t)count));
	free(buffer);
	return count > 0 ? (size_t)count : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct shm_ring ring;
	uint32_t start = size >= 4 ? load_be32(data) : 0;
	struct shm_end writer = { &ring, start, start }, reader = writer;
	uint64_t written = 0, read = 0;
	bool is_honest = true;

	for (size_t i = 0; !pattern[sizeof(pattern) - 1] && i < sizeof(pattern); i++)
		pattern[i] = (uint8_t)(1 + i % PERIOD);
	ring.written = ring.read = start;
	for (size_t at = 4; at + STEP_SIZE <= size && at < MOST_STEPS * STEP_SIZE;
	     at += STEP_SIZE) {
		uint32_t number = load_be32(data + at + 1);
		enum step step = data[at] % STEPS;

		if (step == WRITE)
			written += move(&writer, true, 1 + number % MOST_BYTES, written, is_honest);
		else if (step == READ)
			read += move(&reader, false, 1 + number % MOST_BYTES, read, is_honest);
		else
			*(step == CHANGE_READ ? &ring.read : &ring.written) += number;
		is_honest &= step <= READ;
		require(!is_honest || written - read <= SHM_RING_SIZE);
	}
	return 0;
}
