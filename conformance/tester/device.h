/* SPDX-License-Identifier: BSD-2-Clause */
/* The device's memory and work queues, reached through the agent. */
#ifndef CONFORM_DEVICE_H
#define CONFORM_DEVICE_H

#include "conn.h"

enum rights {
	LOCAL_ONLY = 0,
	READABLE = 1,
	WRITABLE = 2,
	READ_WRITE = READABLE | WRITABLE,
	ATOMIC = 4,
	BINDABLE = 8,
	OTHER_PD = 16,
};

/* Registered memory, zero at first, with zeroed memory on both sides that is not registered. */
struct region {
	size_t offset, len; /* within the agent's memory */
	uint64_t to;
	uint32_t lkey, stag;
	unsigned int handle;
	bool window;
	const uint8_t *content; /* what the tester last stored there */
};

/* Has the device register `len` bytes with these rights. */
struct region region_of(size_t len, unsigned int rights);
/* Does the same, and fills the region from fresh_bytes(). */
struct region filled_region(size_t len, unsigned int rights);
/* Returns a part of a region, under the same keys. */
struct region slice_of(struct region r, size_t offset, size_t len);
/*
 * Binds a type 2 window, which only this connection may use. Its len is 0 if the device has no
 * windows.
 */
struct region try_window(struct conn *c, size_t len, unsigned int rights);
/* Does the same, but skips the case if the device has no windows. */
struct region window_of(struct conn *c, size_t len, unsigned int rights);
void deregister(struct region r);

void store(struct region *r, const uint8_t *bytes);
/* The region must hold `bytes` at `offset`. NULL stands for zeros. */
void expect_memory(struct region r, size_t offset, const uint8_t *bytes, size_t len);
/* The region and its surroundings must be as the tester left them. */
void expect_untouched(struct region r);
void expect_surroundings_untouched(struct region r);
/* Watches for the first word of `r` to be written, until the device sends anything or closes. */
bool placement_begins(struct conn *c, struct region r);
/* These make and read a 64-bit number in the byte order of the device's host. */
struct region counter_of(uint64_t value);
uint64_t load_word(struct region r, size_t offset);

struct work {
	const char *op; /* as the agent names it */
	struct region buffer;
	uint32_t stag;
	uint64_t to, operand, swap;
	bool solicited, fence;
};

struct completion {
	bool found, ok;
	uint64_t id;
	size_t len;
	struct answer answer;
};

/*
 * Each returns the request's id. try_post() returns 0 if the device refuses the request. A case
 * that posts more than the device's queue holds is skipped.
 */
uint64_t try_post(struct conn *c, struct work work);
uint64_t post(struct conn *c, struct work work);
uint64_t post_receive_into(struct conn *c, struct region buffer);
struct region post_receive(struct conn *c, size_t len);
bool try_post_receive_into(struct conn *c, struct region buffer);

enum work_queue {
	SEND_QUEUE,
	RECEIVE_QUEUE
};

/* Waits up to `ms` for a completion. Its `found` says whether one came. */
struct completion completion_within(struct conn *c, enum work_queue queue, unsigned int ms);
/* Waits for a completion that may be a flush, and follows the device if it closes meanwhile. */
struct completion completion_or_flush(struct conn *c, enum work_queue queue);
/* The next completion must be a success, or the case ends. */
struct completion expect_success(struct conn *c, enum work_queue queue);
/* The next completion must be an error. */
void expect_error(struct conn *c, enum work_queue queue);
/* For the quiet time there must be no completion but an error. */
void expect_no_success(struct conn *c, enum work_queue queue);

void arm_for_solicited(struct conn *c);
void expect_notified(bool wanted);
void disconnect(struct conn *c);

#endif
