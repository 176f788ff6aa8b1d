/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The traffic that most packet-level cases reshape: a Write in several FPDUs, and a Send behind it.
 *
 * A device may place the Write in any order, or not until it is whole. Only the Send's delivery
 * says that all is in place (RFC 5040 5.5 rule 5), so the cases look at memory no earlier.
 */
#ifndef CONFORM_TRAIN_H
#define CONFORM_TRAIN_H

#include "../../tester/packets.h"
#include "../case.h"

enum {
	TRAIN_WRITES = 8,
	TRAIN_PAYLOAD = 100,
	TRAIN_FPDU = 2 + TAGGED_HEADER + TRAIN_PAYLOAD + CRC_LEN /* without a marker */
};

struct train {
	struct conn *c;
	struct region target, buffer;
	struct segment write, send;
	struct span fpdus[TRAIN_WRITES + 1]; /* the last is the Send's */
	size_t len;
};

/* Skips the case without --packets, and otherwise calls open_stream(). */
struct conn *open_controlled_stream(void);
struct train queue_train(struct conn *c);
struct train queue_train_framed(struct conn *c, struct framing framing);
/* Frames a segment as the next FPDU would be, but does not queue it. */
struct fpdu frame_aside(const struct conn *c, struct segment *s);

/* Sends all that is queued but the hole: what is before it, and then what is behind it. */
void put_around(struct conn *c, struct span hole);
/* Sends all that is queued in segments of `piece` bytes, the last first. */
void put_in_reverse(struct conn *c, size_t piece);

/* Nothing may complete with success while a hole is open. */
void expect_held(struct conn *c, enum work_queue queue);
/* The Send must be delivered, and the Write must then be in place. */
void expect_train_delivered(const struct train *t);
/* Calls mend() and then expect_train_delivered(). */
void expect_train_arrives(const struct train *t);
/* Sends the train around a hole, expects it to be held, fills the hole, and expects it. */
void lose_and_resend(const struct train *t, struct span hole);

/*
 * Opens a stream to a device that asks for markers, and sends a Write that ends `short_by` bytes
 * before one. Unless `wrap` is 0, the sequence number wraps that many bytes behind the Write.
 */
struct conn *open_short_of_marker(size_t short_by, size_t wrap);
/* Inverts the last bit of the CRC of the second FPDU, which must still be queued. */
void spoil_second_crc(struct conn *c, const struct train *t);

#endif
