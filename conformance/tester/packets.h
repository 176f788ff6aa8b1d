/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The steps by which a case controls TCP segments. Without --packets, each of them skips the case.
 *
 * A case frames its FPDUs with queue(), sends any parts of them in any order with put_tcp(), and
 * then calls mend(). Offsets count from the first byte that is queued and not yet flushed:
 *
 *	queue(c, &first);
 *	queue(c, &second);
 *	put_span(c, span_of(c, &second));	the first is lost
 *	await_tcp_acks(c);
 *	expect_no_success(c, RECEIVE_QUEUE);
 *	put_span(c, span_of(c, &first));	and is sent again
 *	mend(c);
 */
#ifndef CONFORM_PACKETS_H
#define CONFORM_PACKETS_H

#include "flow.h"
#include "segment.h"

struct span {
	size_t from, to;
};

/* A case calls this first, so that it is skipped before it has opened anything. */
void need_packets(void);

/* These two hold for the connections that the case opens afterwards. */
/* The tester's sequence number wraps after this many bytes, its startup frame included. */
void wrap_after(uint32_t bytes);
/* The tester never offers a larger TCP window than this. */
void limit_window(uint16_t bytes);
/* Returns the offset of the byte whose sequence number is 0. */
size_t wrap_offset(const struct conn *c);

/* Returns where the FPDU of a queued segment is, with its markers. */
struct span span_of(const struct conn *c, const struct segment *s);

/*
 * These send queued bytes as one TCP segment, or as several if they exceed the MSS. The bytes stay
 * queued, so they can be sent again.
 */
void put_tcp(struct conn *c, size_t from, size_t to);
void put_span(struct conn *c, struct span span);
/* Sends any bytes in the place of those at `offset`, which is negative for what is flushed. */
void put_tcp_bytes(struct conn *c, int64_t offset, const uint8_t *bytes, size_t len,
		   enum oddity oddity);
/* Sends a FIN behind all that is queued. link_fin() must follow mend(). */
void put_tcp_fin(struct conn *c);

/*
 * Gives the device the quiet time to acknowledge all that it can, and to answer each segment
 * behind a hole. So on a slow link, a watch that follows begins once the segments have arrived.
 */
void await_tcp_acks(struct conn *c);
/* The device must acknowledge all the bytes before `offset`, or the case ends. */
void expect_tcp_ack(struct conn *c, size_t offset);
/*
 * Flushes what is queued. TCP sends only what the device has not acknowledged: what the case has
 * left out, and what the device has dropped, as it may drop anything behind a hole.
 */
void mend(struct conn *c);

/*
 * Loses the bytes `from` to `to` of what the device sends from now on, each time that they come.
 * The bytes around them get through.
 */
void lose_incoming(struct conn *c, size_t from, size_t to);
/* Waits until some of those bytes have been lost, or the case ends. */
void await_loss(struct conn *c);
/* Calls await_loss(), and then lets the bytes through. */
void stop_losing(struct conn *c);
/* Whatever the device has sent more than once must have been the same each time. */
void expect_resent_alike(struct conn *c);
/*
 * The TCP segments that carried the latest FPDUs must each have begun with one. This skips the case
 * if the tester's host has handed over several segments in one, which is then longer than `mss`.
 */
void expect_aligned(struct conn *c, const struct segment *segments, size_t count, size_t mss);

#endif
