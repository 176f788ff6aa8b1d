/* SPDX-License-Identifier: BSD-2-Clause */
/* Decodes the port mapper's datagrams, and remembers which nominal ports they have moved. */
#ifndef DECODE_MAPPER_H
#define DECODE_MAPPER_H

#include "decode/report.h"

#ifdef FUZZING /* so that a short input fills the ring */
#define MAPPER_EXCHANGES 4
#else
#define MAPPER_EXCHANGES 4096
#endif

/* A Request and its answer. Both arrays are indexed by enum role; the initiator is the dialler. */
struct exchange {
	uint64_t handle;
	uint64_t request_packet, answer_packet; /* the second is 0 until an answer has come */
	struct endpoint nominal[2], real[2];
};

/* This holds only the latest exchanges, so its size is fixed. It starts as zeros. */
struct mapper {
	uint64_t count;
	struct exchange ring[MAPPER_EXCHANGES];
};

/* Reports @datagram if it is to or from the port mapper's port. */
void mapper_decode(struct mapper *mapper, struct report *report,
		   const struct tcp_segment *datagram);

/* Finds the ends of a TCP connection as its programs know them. Those not moved stay the same. */
void mapper_find_nominal(const struct mapper *mapper, const struct endpoint real[2],
			 struct endpoint nominal[2]);

#endif
