/* SPDX-License-Identifier: BSD-2-Clause */
#include "rig.h"

static bool record(struct rdmap_stream *stream, const struct rnic_wc *wc)
{
	struct rig *rig = container_of(stream, struct rig, stream);

	expect(rig->completions < (int)ARRAY_SIZE(rig->wcs));
	rig->wcs[rig->completions++] = *wc;
	return true;
}

static void close_rig(void *object)
{
	struct rig *rig = object;

	rdmap_free(&rig->stream);
	ring_free(&rig->receives.ring);
	hash_free(&rig->stags);
}

struct rig *open_rig(bool rfc7306)
{
	struct rig *rig = scratch(sizeof(*rig));
	struct rdmap_config config = { .scope.stags = &rig->stags,
				       .receives = &rig->receives,
				       .complete = record,
				       .send_depth = 8,
				       .op_data_size = sizeof(struct ddp_sge),
				       .rfc7306 = rfc7306,
				       .send_with_imm = rfc7306 };
	struct mpa_mode mode = {
		.initiator = true, .crc = true, .receive_markers = true, .ird = 4, .ord = 4
	};

	rig->region = (struct ddp_tagged_buffer){ .stag = 0x100,
						  .valid = true,
						  .rights = ~0U,
						  .memory = rig->memory,
						  .length = sizeof(rig->memory) };
	rig->peer = (struct framing){ .crc = true, .markers = true };
	expect(hash_add(&rig->stags, &rig->region.node, 1));
	expect(rdmap_recv_queue_init(&rig->receives, NULL, 4, 1));
	expect(rdmap_init(&rig->stream, &config) && rdmap_reserve(&rig->stream, &mode));
	defer(close_rig, rig);
	rdmap_start(&rig->stream, &mode, false);
	for (int i = 0; i < 4; i++) {
		struct rdmap_recv *recv = ring_push(&rig->receives.ring);

		*recv = (struct rdmap_recv){ .wr_id = i, .length = 16, .sge_count = 1 };
		recv->sges[0] = (struct ddp_sge){ .length = 16, .stag = 0x100 };
	}
	return rig;
}

void queue_segment(struct rig *rig, struct bytes ulpdu)
{
	frame(&rig->peer, ulpdu.data, ulpdu.length, rig->input + rig->peer.position);
}

void receive_up_to(struct rig *rig, size_t arrived)
{
	rig->consumed +=
		rdmap_receive(&rig->stream, rig->input + rig->consumed, arrived - rig->consumed);
}

void expect_output(struct rig *rig, const char *ulpdu)
{
	size_t size = rdmap_transmit(&rig->stream, rig->output, 1);

	if (!size)
		size = rdmap_frame_terminate(&rig->stream, rig->output);
	expect(size);
	expect_hex(rig->output + 2, big_endian(rig->output, 2), "%s", ulpdu);
}

void add_op(struct rig *rig, enum rnic_wr_opcode opcode, uint32_t at, uint32_t length)
{
	struct rdmap_op *op = rdmap_add_op(&rig->stream);

	*op = (struct rdmap_op){
		.opcode = opcode, .flags = RNIC_SEND_SIGNALED, .length = length, .sge_count = 1
	};
	op->sges[0] = (struct ddp_sge){ .to = at, .length = length, .stag = 0x100 };
}
