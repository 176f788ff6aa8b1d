/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef SOAK_SESSION_H
#define SOAK_SESSION_H

#include "soak.h"

#define MAX_STEPS 64
#define PATTERN_SIZE (1 << 20)

/* What each end tells the other, as private data. Both are the same program on one machine. */
struct greeting {
	uint64_t seed; /* of its plan */
	uint32_t pattern_stag, inbox_stag;
	/* Nothing is set to go wrong, and neither end will be killed, so all must succeed. */
	uint64_t calm;
};

/* One end's requests. The other makes the same plan from the seed, and so knows what to expect. */
struct plan {
	uint32_t count, size;
	struct step {
		enum rnic_wr_opcode opcode;
		uint32_t flags;
		uint32_t from, length; /* in the pattern */
		uint32_t to;  /* in the peer's inbox, or for a Read or atomic in our own sink */
		uint64_t sum; /* of the FetchAdds before it */
	} steps[MAX_STEPS];
};

/* Each wr_id is the number of a step. The steps before a count are those that it is true of. */
struct queue {
	struct plan plan;
	uint32_t posted, completed;
	bool failed, drained;
};

struct session {
	struct rnic_device *device;
	uint64_t random;
	struct greeting ours, theirs;
	bool acked;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct rnic_qp *qp;
	struct rnic_id *id;
	struct rnic_mr *pattern_mr, *inbox_mr, *sink_mrs[MAX_STEPS];
	uint8_t *inbox, *sink;
	struct queue sends, receives;
};

/* The source of all data. It is the same in every process. */
extern uint8_t pattern[PATTERN_SIZE];

/* @faultless: the device has no faults. */
void session_connect(struct rnic_device *device, bool faultless, int node, uint64_t seed);
void session_accept(struct rnic_device *device, struct rnic_id *id, uint64_t seed);

void plan_make(struct plan *plan, uint64_t seed);
/* Returns false if an injected fault refuses it. */
bool work_register(struct session *session, void *memory, size_t length, uint32_t access,
		   struct rnic_mr **mr);
/* Posts until @depth steps of each queue are outstanding. Returns false if it could not. */
bool work_post(struct session *session, uint32_t depth);
/* Waits for some completions, and checks them. */
void work_complete(struct session *session);
/* Ends the connection, and checks that all that was posted has completed, and only once. */
void work_drain(struct session *session);

#endif
