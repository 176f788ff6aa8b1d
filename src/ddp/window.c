/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/window.h"

static void attach(const struct ddp_scope *scope, struct ddp_tagged_buffer *window,
		   const struct ddp_binding *binding, uint8_t *memory)
{
	window->valid = true;
	window->rights = binding->rights;
	window->stream = window->kind == DDP_WINDOW_2 ? scope->stream : 0;
	window->memory = memory;
	window->base = binding->zero_based ? 0 : binding->to;
	window->length = binding->length;
	window->region = ddp_stag_find(scope->stags, binding->region_stag);
	window->region->windows++;
}

static const char *bind_window(const struct ddp_scope *scope, const struct ddp_binding *binding)
{
	struct ddp_tagged_buffer *window = ddp_stag_find(scope->stags, binding->window_stag);
	bool writes = binding->rights & (DDP_REMOTE_WRITE | DDP_REMOTE_ATOMIC);
	enum ddp_denial denial;
	uint8_t *memory = NULL;

	if (!window || window->kind == DDP_REGION || window->pd != scope->pd)
		return "the STag to bind is not a window of this protection domain";
	if (window->kind == DDP_WINDOW_2 && window->valid)
		return "the type 2 window is still bound";
	if (window->kind == DDP_WINDOW_2 && !binding->length)
		return "a type 2 window cannot be bound to zero bytes";
	if (binding->length) {
		denial = ddp_stag_resolve(scope, binding->region_stag,
					  DDP_BIND | (writes ? DDP_LOCAL_WRITE : 0), binding->to,
					  binding->length, &memory);
		if (denial)
			return ddp_denial_text(denial);
	}

	ddp_invalidate(window);
	window->stag = binding->window_stag;
	if (binding->length)
		attach(scope, window, binding, memory);
	return NULL;
}

const char *ddp_bind_window(const struct ddp_scope *scope, const struct ddp_binding *binding)
{
	const char *problem;

	ddp_change_stags(scope, true);
	problem = bind_window(scope, binding);
	ddp_change_stags(scope, false);
	return problem;
}

const char *ddp_find_to_invalidate(const struct ddp_scope *scope, uint32_t stag, bool by_peer,
				   struct ddp_tagged_buffer **buffer)
{
	struct ddp_tagged_buffer *found = ddp_stag_find(scope->stags, stag);
	struct ddp_scope asker = *scope;
	enum ddp_denial denial;

	/* The program owns the whole PD, so it may revoke what it gave to another stream. */
	if (found && !by_peer)
		asker.stream = found->stream;
	denial = ddp_stag_lookup(&asker, stag, buffer);
	if (denial)
		return ddp_denial_text(denial);
	/* RFC 5040 8.1.1 rule 7 */
	if (by_peer && !(*buffer)->stream)
		return "the STag is shared by all connections of its protection domain";
	if ((*buffer)->kind == DDP_WINDOW_1)
		return "a type 1 window is revoked by binding it again";
	if ((*buffer)->windows)
		return "a window is bound to the region";
	return NULL;
}

void ddp_invalidate(struct ddp_tagged_buffer *buffer)
{
	buffer->valid = false;
	if (buffer->region)
		buffer->region->windows--;
	buffer->region = NULL;
}

const char *ddp_invalidate_own(const struct ddp_scope *scope, uint32_t stag)
{
	struct ddp_tagged_buffer *buffer;
	const char *problem;

	ddp_change_stags(scope, true);
	problem = ddp_find_to_invalidate(scope, stag, false, &buffer);
	if (!problem)
		ddp_invalidate(buffer);
	ddp_change_stags(scope, false);
	return problem;
}
