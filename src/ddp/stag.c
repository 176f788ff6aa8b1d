/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/stag.h"

#include "util/macros.h"

struct ddp_tagged_buffer *ddp_stag_find(const struct hash *stags, uint32_t stag)
{
	struct hash_node *node = hash_find(stags, stag >> DDP_KEY_BITS);

	return node ? container_of(node, struct ddp_tagged_buffer, node) : NULL;
}

enum ddp_fault ddp_stag_lookup(const struct ddp_scope *scope, uint32_t stag,
			       struct ddp_tagged_buffer **buffer)
{
	struct ddp_tagged_buffer *found = ddp_stag_find(scope->stags, stag);

	if (!found || found->stag != stag)
		return DDP_FAULT_UNKNOWN;
	if (!found->valid)
		return DDP_FAULT_INVALIDATED;
	/* RFC 5041 8.3.1 rules 1 and 2 */
	if (found->pd != scope->pd)
		return DDP_FAULT_OTHER_PD;
	if (found->stream && found->stream != scope->stream)
		return DDP_FAULT_OTHER_STREAM;
	*buffer = found;
	return DDP_NO_FAULT;
}

enum ddp_fault ddp_stag_resolve(const struct ddp_scope *scope, uint32_t stag, uint32_t rights,
				uint64_t to, uint64_t length, uint8_t **memory)
{
	struct ddp_tagged_buffer *buffer;
	enum ddp_fault fault = ddp_stag_lookup(scope, stag, &buffer);

	/* RFC 5041 7.1, tagged checks 1, 2, 5, and then 3 and 4 */
	if (fault)
		return fault;
	if ((buffer->rights & rights) != rights)
		return DDP_FAULT_RIGHTS;
	if (to + length < to)
		return DDP_FAULT_WRAP;
	if (to < buffer->base || to + length - buffer->base > buffer->length)
		return DDP_FAULT_BOUNDS;
	*memory = buffer->memory + (to - buffer->base);
	return DDP_NO_FAULT;
}

const char *ddp_fault_text(enum ddp_fault fault)
{
	static const char *const texts[] = {
		[DDP_FAULT_UNKNOWN] = "no region or window has that STag",
		[DDP_FAULT_INVALIDATED] = "the STag is invalidated or not bound",
		[DDP_FAULT_OTHER_PD] = "the STag belongs to another protection domain",
		[DDP_FAULT_OTHER_STREAM] = "the STag belongs to another connection",
		[DDP_FAULT_RIGHTS] = "the STag does not grant that access",
		[DDP_FAULT_WRAP] = "the offset plus the length passes 2^64",
		[DDP_FAULT_BOUNDS] = "the bytes lie outside the STag's range",
	};

	return texts[fault];
}
