/* SPDX-License-Identifier: BSD-2-Clause */
#include "rig.h"

/* Most lie in the first half of a region. The others are out of its bounds. */
static struct ddp_sge take_sge(struct rig *rig, uint32_t length)
{
	uint8_t choice = take(&rig->input, 1);
	const struct ddp_tagged_buffer *buffer = &rig->memory.buffers[choice % (READ_ONLY + 1)];
	uint32_t offset = choice == 0xff ? REGION_SIZE : choice;

	return (struct ddp_sge){ buffer->base + offset, length, buffer->stag };
}

static uint32_t take_sges(struct rig *rig, struct ddp_sge *sges, uint32_t *length)
{
	uint32_t count = take(&rig->input, 1) % (MAX_SGE + 1);

	*length = 0;
	for (uint32_t i = 0; i < count; i++) {
		sges[i] = take_sge(rig, 1 + take(&rig->input, 1));
		*length += sges[i].length;
	}
	return count;
}

static uint32_t take_stag(struct rig *rig)
{
	return rig->memory.buffers[take(&rig->input, 1) % BUFFERS].stag;
}

static void take_binding(struct rig *rig, struct ddp_binding *binding)
{
	uint8_t flags = take(&rig->input, 1);

	binding->window_stag = take_stag(rig) ^ (flags >> 7);
	binding->region_stag = take_stag(rig);
	binding->to = rig->memory.buffers[WINDOWED].base + take(&rig->input, 1);
	binding->length = take(&rig->input, 1);
	binding->rights = flags & (DDP_REMOTE_WRITE | DDP_REMOTE_READ | DDP_REMOTE_ATOMIC);
	binding->zero_based = flags & 1;
}

static void take_data(struct rig *rig, struct rdmap_op *op, bool inline_data)
{
	const struct rdmap_op_info *info = &rdmap_ops[op->opcode];

	if (info->kind == RDMAP_OP_REQUEST && info->rfc7306) {
		op->sges[op->sge_count++] = take_sge(rig, op->length = sizeof(uint64_t));
	} else if (info->kind == RDMAP_OP_ONE_WAY && inline_data) {
		op->flags |= RNIC_SEND_INLINE;
		op->length = take(&rig->input, 1) % (INLINE_SIZE + 1);
		memset(op->sges, 0, op->length);
	} else {
		op->sge_count = take_sges(rig, op->sges, &op->length);
		op->invalidate_stag = op->sge_count ? op->sges[0].stag : 0;
	}
}

void program_post_op(struct rig *rig)
{
	struct program *program = &rig->program;
	enum rnic_wr_opcode opcode = take(&rig->input, 1) % RDMAP_OP_OPCODES;
	uint8_t flags = take(&rig->input, 1);
	struct rdmap_op *op;

	if (ring_full(&rig->stream.sq.ring) ||
	    program->ops_posted == ARRAY_SIZE(program->signalled) ||
	    (rdmap_ops[opcode].rfc7306 && !rig->stream.config.rfc7306))
		return;
	program->signalled[program->ops_posted] = flags & RNIC_SEND_SIGNALED;
	op = ring_push(&rig->stream.sq.ring);
	*op = (struct rdmap_op){
		.wr_id = program->ops_posted++,
		.opcode = opcode,
		.flags = flags & (RNIC_SEND_FENCE | RNIC_SEND_SIGNALED | RNIC_SEND_SOLICITED |
				  RNIC_SEND_MASKED),
		.remote_stag = 0x7700 | flags >> 6,
		.remote_to = flags & 0x20 ? 0x2000 : 0,
	};
	if (opcode == RNIC_WR_BIND_MW)
		take_binding(rig, &op->binding);
	else if (opcode == RNIC_WR_LOCAL_INV)
		op->invalidate_stag = take_stag(rig);
	else if (rdmap_ops[opcode].takes_data)
		take_data(rig, op, flags & RNIC_SEND_INLINE);
}

void program_post_recv(struct rig *rig)
{
	struct program *program = &rig->program;
	struct rdmap_recv *recv;

	if (ring_full(&program->receives.ring))
		return;
	recv = ring_push(&program->receives.ring);
	recv->wr_id = program->recvs_posted++;
	recv->sge_count = take_sges(rig, recv->sges, &recv->length);
	program->recv_lengths[recv->wr_id % ARRAY_SIZE(program->recv_lengths)] = recv->length;
}

/* The operations before @end that have not completed must be those that asked not to. */
static void pass_unsignalled(struct program *program, uint64_t end)
{
	require(end >= program->ops_done && end <= program->ops_posted);
	for (; program->ops_done < end; program->ops_done++)
		require(!program->signalled[program->ops_done] && !program->op_failed);
}

static void complete_op(struct program *program, const struct rnic_wc *wc)
{
	pass_unsignalled(program, wc->wr_id);
	require(program->ops_done++ < program->ops_posted);
	require(wc->status || (program->signalled[wc->wr_id] && !program->op_failed));
	if (!wc->status && wc->opcode == RNIC_WC_RDMA_READ)
		program->bytes_read += wc->byte_len;
	program->op_failed |= wc->status != RNIC_WC_SUCCESS;
}

static void complete_recv(struct program *program, const struct rnic_wc *wc)
{
	uint32_t room = program->recv_lengths[wc->wr_id % ARRAY_SIZE(program->recv_lengths)];

	require(wc->wr_id == program->recvs_done++ && wc->wr_id < program->recvs_posted);
	require(wc->opcode != RNIC_WC_RECV || wc->byte_len <= room);
	require(wc->status || !program->recv_failed);
	program->recv_failed |= wc->status != RNIC_WC_SUCCESS;
}

bool program_complete(struct rdmap_stream *stream, const struct rnic_wc *wc)
{
	struct program *program = &container_of(stream, struct rig, stream)->program;

	require(!wc->status || stream->state == RDMAP_ENDED);
	(wc->opcode & RNIC_WC_RECV ? complete_recv : complete_op)(program, wc);
	return !program->cq_full;
}

void program_finish(struct rig *rig)
{
	pass_unsignalled(&rig->program, rig->program.ops_posted);
	require(rig->program.recvs_done == rig->program.recvs_posted);
}
