/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Granting and revoking STags (RFC 5041 8.3). A window is an STag of its own for part of a region.
 * Calls that can fail return NULL, or the reason.
 */
#ifndef DDP_WINDOW_H
#define DDP_WINDOW_H

#include "ddp/stag.h"

struct ddp_binding {
	uint32_t window_stag; /* with its new key */
	uint32_t region_stag;
	uint64_t to; /* in the region */
	uint64_t length;
	uint32_t rights;
	bool zero_based;
};

const char *ddp_bind_window(const struct ddp_scope *scope, const struct ddp_binding *binding);

/* Finds the buffer that this end, or else the peer, wants to invalidate, if it may. */
const char *ddp_find_to_invalidate(const struct ddp_scope *scope, uint32_t stag, bool by_peer,
				   struct ddp_tagged_buffer **buffer);

/* Unbinds a window, too. */
void ddp_invalidate(struct ddp_tagged_buffer *buffer);

#endif
