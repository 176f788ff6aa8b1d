/* SPDX-License-Identifier: BSD-2-Clause */
/* Judging a Terminate, each field by itself (RFC 5040 4.8). */
#ifndef CONFORM_TERMINATION_H
#define CONFORM_TERMINATION_H

#include "segment.h"

/* Layer, error type and code, as the first two bytes of the Terminate hold them. */
enum cause {
	LOCAL_CATASTROPHIC = 0x0000, /* with any code */
	INVALID_STAG = 0x0100,
	OUT_OF_BOUNDS = 0x0101,
	NO_RIGHTS = 0x0102,
	FOREIGN_STAG = 0x0103,
	TO_WRAP = 0x0104,
	CANNOT_INVALIDATE = 0x0109,
	BAD_RDMAP_VERSION = 0x0205,
	UNEXPECTED_OPCODE = 0x0206,
	STREAM_CATASTROPHIC = 0x0207,
	OPERATION_CANNOT_INVALIDATE = 0x0209,
	OPERATION_UNSPECIFIED = 0x02ff,
	DDP_CATASTROPHIC = 0x1000,
	TAGGED_INVALID_STAG = 0x1100,
	TAGGED_OUT_OF_BOUNDS = 0x1101,
	TAGGED_FOREIGN_STAG = 0x1102,
	TAGGED_TO_WRAP = 0x1103,
	TAGGED_BAD_VERSION = 0x1104,
	BAD_QUEUE = 0x1201,
	NO_BUFFER = 0x1202,
	MSN_OUT_OF_RANGE = 0x1203,
	BAD_MO = 0x1204,
	TOO_LONG = 0x1205,
	UNTAGGED_BAD_VERSION = 0x1206,
	BAD_CRC = 0x2002,
	BAD_MARKER = 0x2003,
	STARTUP_CATASTROPHIC = 0x2005,
	INSUFFICIENT_IRD = 0x2006,
	NO_MATCHING_RTR = 0x2007,
};

/* Any of these causes fits a message of the wrong length, for which the RFCs have no code. */
#define MALFORMED                                                                         \
	OPERATION_UNSPECIFIED, STREAM_CATASTROPHIC, DDP_CATASTROPHIC, LOCAL_CATASTROPHIC, \
		TOO_LONG, BAD_MARKER

enum {
	TERMINATE_M = 0x80,
	TERMINATE_D = 0x40,
	TERMINATE_R = 0x20
};

struct causes {
	const enum cause *list;
	size_t count;
};

#define CAUSES(...)                                            \
	((struct causes){ (const enum cause[]){ __VA_ARGS__ }, \
			  sizeof((const enum cause[]){ __VA_ARGS__ }) / sizeof(enum cause) })

/*
 * The next segment must be a Terminate with one of these causes, which all fit the error.
 * `offender` is the segment that caused it, or NULL if none did.
 */
#define expect_terminate(c, offender, ...) await_terminate(c, offender, CAUSES(__VA_ARGS__))
/* Sends the offender, and then expects the Terminate. */
#define provoke(c, offender, ...) (put(c, offender), expect_terminate(c, offender, __VA_ARGS__))

bool await_terminate(struct conn *c, const struct segment *offender, struct causes causes);
void judge_terminate(const struct segment *terminate, const struct segment *offender,
		     struct causes causes);
/* If this is set, it hears the causes against which each Terminate is judged. */
extern void (*terminate_observer)(struct causes causes);
/* Returns whether the sender meant `cause`, whichever way round it put the nibbles. */
bool terminate_says(const struct segment *terminate, enum cause cause);

/*
 * Builds a Terminate for the tester to send. It quotes the header of `offender`, if there is one.
 */
struct segment terminate_of(struct conn *c, enum cause cause, const struct segment *offender);

#endif
