/* SPDX-License-Identifier: BSD-2-Clause */
/* Whole RDMAP messages in both directions: the steps that cases are made of. */
#ifndef CONFORM_MESSAGE_H
#define CONFORM_MESSAGE_H

#include "device.h"
#include "startup.h"
#include "termination.h"

/*
 * The device's Writes, Reads and Responses name this STag and TO. The tester has no memory behind
 * them, and needs none.
 */
#define TESTER_STAG 0x8a5b3c1dU
#define TESTER_TO 0x0123456789abcd00U

/* These build a message for the tester to send. They do not send it. */
struct segment send_of(struct conn *c, size_t len);
struct segment write_to(struct conn *c, struct region r, int64_t offset, size_t len);
struct segment read_of(struct conn *c, struct region r, int64_t offset, uint32_t size);
struct segment response_to(struct conn *c, const struct segment *read);
struct segment fetch_add_at(struct conn *c, struct region r, int64_t offset, uint64_t addend);
struct segment compare_swap_at(struct conn *c, struct region r, int64_t offset, uint64_t compare,
			       uint64_t swap);
/* Sends the Response to a Read of the device's, which makes room in its ORD. */
void answer_read(struct conn *c, const struct segment *read);
/* Returns an STag that differs from the region's in its index, and not just in its key. */
uint32_t unknown_stag(struct region r);

/* A whole message from the device: the first segment's headers, with all the data. */
struct message {
	struct segment head;
	const uint8_t *data;
	size_t len;
	struct segment *segments;
	size_t count;
};

/* Reads the next message, which must have this opcode, or the case ends. */
struct message get_message(struct conn *c, enum opcode opcode);
void expect_payload(const struct message *m, const uint8_t *data, size_t len);

/* The next receive must complete with this Send in `buffer`. */
struct completion expect_delivered(struct conn *c, struct region buffer,
				   const struct segment *send);
/* Posts a receive, sends this Send into it, and expects it there. */
struct completion deliver(struct conn *c, struct segment *send);
/* A Send must still get through. All that was sent before it has then been placed. */
void expect_alive(struct conn *c);
/* Calls expect_alive(), and then expects the Write's payload in `r`. */
void expect_placed(struct conn *c, struct region r, const struct segment *write);
/* The next message must be the Response to this Read of `r`. */
struct message expect_response(struct conn *c, const struct segment *read, struct region r);
/* Returns the original value from the Response to this atomic. */
uint64_t expect_atomic_response(struct conn *c, const struct segment *atomic);
/* Sends an atomic on the first word of `r`, which must return `before` and leave `after`. */
void expect_atomic(struct conn *c, struct segment *atomic, struct region r, uint64_t before,
		   uint64_t after);

/* Has the device post a Send or a Write of fresh bytes, and expects them. */
struct message device_sends(struct conn *c, size_t len);
struct message device_writes(struct conn *c, size_t len);
/*
 * Has the device send short Writes until its stream is `offset` bytes past a place for a marker.
 * They fit the smallest MULPDU, and leave the MSNs alone.
 */
void device_fills_to(struct conn *c, size_t offset);
/* A Send of the device's must come next, so nothing has come that the case did not expect. */
void expect_nothing_more(struct conn *c);
/* Has the device post a Read into `sink`. The case must then read the Request itself. */
uint64_t post_read(struct conn *c, struct region sink);
struct segment device_reads(struct conn *c, struct region sink);
/*
 * Has the device post an atomic, and returns its Request. This fills in the target, and a place for
 * the result if `work` has none.
 */
struct segment device_requests_atomic(struct conn *c, struct work work);
/* Posts more Reads than `depth`, and expects exactly that many Requests until one is answered. */
void expect_read_depth(struct conn *c, unsigned int depth);
/* Does the same where the device may choose any ORD from 1 to `depth`. */
void expect_read_depth_at_most(struct conn *c, unsigned int depth);
/* Sends `depth` Reads at once, and expects every Response. */
void expect_reads_served(struct conn *c, unsigned int depth);

/*
 * Sends a message for which no receive is posted. RFC 5041 7.1 lets a device refuse it, or wait for
 * one. Returns true if the device has waited, and `buffer` has now been posted for it.
 */
bool waits_for_buffer(struct conn *c, struct segment *s, struct region buffer);
/* Does the same, and expects either the Terminate or a completion, which it returns. */
struct completion expect_refused_or_held(struct conn *c, struct segment *s, struct region buffer);

/* Returns memory whose STag the tester may invalidate: a window or, failing that, a region. */
struct region revocable_region(struct conn *c, size_t len);
/* Sends a Send of `len` bytes that invalidates the STag of `r`, and returns its completion. */
struct completion invalidate(struct conn *c, struct region r, enum opcode opcode, size_t len);

#endif
