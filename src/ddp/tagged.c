/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/tagged.h"

#include "ddp/buffer.h"

enum ddp_fault ddp_place_tagged(const struct ddp_scope *scope, const struct ddp_segment *segment)
{
	enum ddp_fault fault;
	uint8_t *memory;

	/* RFC 5041 5.2: a zero-length segment's STag and TO are not checked. */
	if (!segment->payload.length)
		return DDP_NO_FAULT;
	fault = ddp_stag_resolve(scope, segment->header.stag, DDP_REMOTE_WRITE, segment->header.to,
				 segment->payload.length, &memory);
	if (!fault)
		ddp_place(memory, segment->payload);
	return fault;
}

enum ddp_error ddp_tagged_error(enum ddp_fault fault)
{
	static const enum ddp_error errors[] = {
		[DDP_FAULT_UNKNOWN] = DDP_ERR_STAG,
		[DDP_FAULT_INVALIDATED] = DDP_ERR_STAG,
		[DDP_FAULT_OTHER_PD] = DDP_ERR_STREAM,
		[DDP_FAULT_OTHER_STREAM] = DDP_ERR_STREAM,
		/* RFC 5041 7.2 has no code for a missing right. */
		[DDP_FAULT_RIGHTS] = DDP_ERR_STAG,
		[DDP_FAULT_WRAP] = DDP_ERR_TO_WRAP,
		[DDP_FAULT_BOUNDS] = DDP_ERR_BOUNDS,
	};

	return errors[fault];
}
