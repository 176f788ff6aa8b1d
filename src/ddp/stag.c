/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/stag.h"

#include "util/macros.h"

struct ddp_tagged_buffer *ddp_stag_find(const struct hash *stags, uint32_t stag)
{
	struct hash_node *node = hash_find(stags, stag >> DDP_KEY_BITS);

	return node ? container_of(node, struct ddp_tagged_buffer, node) : NULL;
}

enum ddp_denial ddp_stag_lookup(const struct ddp_scope *scope, uint32_t stag,
				struct ddp_tagged_buffer **buffer)
{
	struct ddp_tagged_buffer *found = ddp_stag_find(scope->stags, stag);

	if (!found || found->stag != stag)
		return DDP_DENIED_UNKNOWN;
	if (!found->valid)
		return DDP_DENIED_INVALIDATED;
	/* RFC 5041 8.3.1 rules 1 and 2 */
	if (found->pd != scope->pd)
		return DDP_DENIED_OTHER_PD;
	if (found->stream && found->stream != scope->stream)
		return DDP_DENIED_OTHER_STREAM;
	*buffer = found;
	return DDP_ALLOWED;
}

enum ddp_denial ddp_stag_resolve(const struct ddp_scope *scope, uint32_t stag, uint32_t rights,
				 uint64_t to, uint64_t length, uint8_t **memory)
{
	struct ddp_tagged_buffer *buffer;
	enum ddp_denial denial = ddp_stag_lookup(scope, stag, &buffer);

	/* These are the tagged checks of RFC 5041 7.1, in the order 1, 2, 5, 3, 4. */
	if (denial)
		return denial;
	if ((buffer->rights & rights) != rights)
		return DDP_DENIED_RIGHTS;
	if (to + length < to)
		return DDP_DENIED_WRAP;
	if (to < buffer->base || to + length - buffer->base > buffer->length)
		return DDP_DENIED_BOUNDS;
	*memory = buffer->memory + (to - buffer->base);
	return DDP_ALLOWED;
}

const char *ddp_denial_text(enum ddp_denial denial)
{
	static const char *const texts[] = {
		[DDP_DENIED_UNKNOWN] = "no region or window has that STag",
		[DDP_DENIED_INVALIDATED] = "the STag is invalidated or not bound",
		[DDP_DENIED_OTHER_PD] = "the STag belongs to another protection domain",
		[DDP_DENIED_OTHER_STREAM] = "the STag belongs to another connection",
		[DDP_DENIED_RIGHTS] = "the STag does not grant that access",
		[DDP_DENIED_WRAP] = "the offset plus the length passes 2^64",
		[DDP_DENIED_BOUNDS] = "the bytes lie outside the STag's range",
		[DDP_DENIED_FAULT] = "the region's memory was unmapped, protected or truncated",
	};

	return texts[denial];
}
