/* SPDX-License-Identifier: BSD-2-Clause */
/* The objects that a script can name, and their fields and properties. */
#ifndef CONFORM_SCRIPT_OBJECTS_H
#define CONFORM_SCRIPT_OBJECTS_H

#include "../tester/stream.h"
#include "language.h"

/* The device keeps each of these in order. No RFC says how it interleaves them. */
enum lane {
	POSTED_WORK,
	READ_RESPONSES,
	ATOMIC_RESPONSES,
	LANES
};

/* A CONNECTION. */
struct peer {
	struct conn *conn;
	bool sent_ahead; /* some of the held bytes have gone out in segments of the script's own */
	struct inbox {
		uint64_t owed; /* the messages that the script has asked for, and that have not come
				*/
		struct early_message *first, *last;
	} inbox[LANES];
};

/* A REGION. */
struct area {
	struct region region;
	uint8_t *content;     /* what the script last stored or expected there */
	unsigned int ordinal; /* how many objects the agent had been given by then */
};

/* A WORK request. Its data is what its buffer held when it was posted. */
struct posted {
	struct conn *conn;
	enum work_queue queue;
	uint64_t id;
	struct work work;
	struct area *area;
	size_t at;
	struct value data;
};

/*
 * A MESSAGE, sent or received. `head` has its first segment's fields and all its data, and an
 * Atomic Response keeps its identifier and original value in `head.atomic`.
 */
struct exchanged {
	struct segment head;
	size_t segments;
	struct area *target; /* the region that the tester aimed it at, if any */
	/* If the tester sent it, its FPDUs are these bytes of that connection's stream. */
	const struct conn *sent_on;
	uint64_t begin, end;
};

enum {
	PROPERTY_LISTS = 6,
	ATOMIC_RESPONSE_LEN = 12
};

extern const struct param frame_fields[], segment_fields[], read_fields[], atomic_fields[],
	fetch_add_fields[], compare_swap_fields[], atomic_response_fields[];

/* Returns PROPERTY_LISTS lists, of which any may be NULL. */
const struct param *const *properties_of(enum type type);
struct value property_of(const void *object, const struct param *property);
void set_field(void *object, const struct param *field, uint64_t value);

/* Reads a Terminate's causes, with commas. The value's object is an array of `len` of them. */
struct value read_causes(const char *word);

/* The region must hold these bytes, and from now on the script takes it that it does. */
void expect_content(struct area *area, size_t at, struct value data);

#endif
