/* SPDX-License-Identifier: BSD-2-Clause */
/* For the receive target: one RDMAP stream, between a program and a peer that the input plays. */
#ifndef FUZZ_RIG_H
#define FUZZ_RIG_H

#include "holes.h"
#include "memory.h"
#include "rdmap/stream.h"

#define QUEUE_DEPTH 8
#define MAX_SGE 3
#define INLINE_SIZE (MAX_SGE * sizeof(struct ddp_sge))

struct program {
	struct rdmap_recv_queue receives;
	uint64_t ops_posted, ops_done, recvs_posted, recvs_done;
	bool signalled[1024];			/* by wr_id */
	uint32_t recv_lengths[QUEUE_DEPTH + 1]; /* by wr_id, round and round */
	uint64_t bytes_read;			/* by the Reads that have succeeded */
	bool op_failed, recv_failed;
	bool cq_full;
};

struct peer {
	struct mpa_framer framer;
	uint32_t msn[RDMAP_QUEUES], mo[RDMAP_QUEUES];
	uint8_t ulpdu[2048]; /* the next segment, which the input may yet damage */
	size_t ulpdu_length;
	bool has_ulpdu;
	/*
	 * What it has sent and the stream has not consumed, of which @arrived bytes have arrived.
	 */
	uint8_t wire[16384];
	size_t wire_length, arrived;

	struct mpa_deframer deframer;
	uint32_t heard_msn[RDMAP_QUEUES];
	bool heard_terminate;
	uint64_t requests_heard, requests_answered;
	struct heard_request {
		bool atomic;
		uint32_t id;
		struct rdmap_read_request read; /* what is left of it */
	} requests[QUEUE_DEPTH];
	uint8_t last_heard[DDP_UNTAGGED_HEADER_SIZE + RDMAP_READ_REQUEST_SIZE];
};

struct rig {
	struct input input;
	struct rdmap_stream stream;
	struct memory memory;
	struct program program;
	struct peer peer;
	struct holes holes;
};

/* The program posts, and checks that each request completes once and in order. */
void program_post_op(struct rig *rig);
void program_post_recv(struct rig *rig);
bool program_complete(struct rdmap_stream *stream, const struct rnic_wc *wc);
void program_finish(struct rig *rig);

/* Each of these makes a segment that is likely to be sound. */
void peer_say(struct rig *rig);
void peer_answer(struct rig *rig);
void peer_terminate(struct rig *rig);
/* Any bytes as a segment; and a change to the latest segment, which still gets a good CRC. */
void peer_babble(struct rig *rig);
void peer_damage_segment(struct rig *rig);
/* A change to the bytes on their way, under the CRC. */
void peer_damage_wire(struct rig *rig);
/* Puts the latest segment on the wire. */
void peer_frame(struct peer *peer);
/* Checks what the stream has sent. */
void peer_hear(struct rig *rig, uint8_t *data, size_t length);

#endif
