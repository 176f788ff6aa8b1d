/* SPDX-License-Identifier: BSD-2-Clause */
/* A stream with no socket, whose input a test writes and whose output it reads. */
#ifndef RDMAP_RIG_H
#define RDMAP_RIG_H

#include "rdmap/stream.h"
#include "support/raw.h"

/* STag 0x100 names `memory`, from TO 0. */
struct rig {
	struct rdmap_stream stream;
	struct rdmap_recv_queue receives;
	struct hash stags;
	struct ddp_tagged_buffer region;
	_Alignas(8) uint8_t memory[1024];
	struct rnic_wc wcs[8];
	int completions;
	/* What the peer has sent, and how much of it the stream has taken. */
	struct framing peer;
	uint8_t input[16384];
	size_t consumed;
	uint8_t output[RDMAP_TRANSMIT_SLACK + 1];
};

/* Its IRD and ORD are 4. It has four receives posted, each for the first 16 bytes of its memory. */
struct rig *open_rig(bool rfc7306);

void queue_segment(struct rig *rig, struct bytes ulpdu);
void receive_up_to(struct rig *rig, size_t arrived);
#define feed(rig, ...) \
	(queue_segment(rig, hex(__VA_ARGS__)), receive_up_to(rig, (rig)->peer.position))

/* Expects the stream's next FPDU, which may be its Terminate, to hold this. */
void expect_output(struct rig *rig, const char *ulpdu);

/* Posts a signalled operation on @length bytes of the rig's memory. */
void add_op(struct rig *rig, enum rnic_wr_opcode opcode, uint32_t at, uint32_t length);

#endif
