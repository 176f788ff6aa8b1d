/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Granting and revoking STags (RFC 5041 8.3). A window is a separate STag for part of a region. A
 * call that can fail returns NULL on success, and otherwise the reason in words.
 */
#ifndef DDP_WINDOW_H
#define DDP_WINDOW_H

#include "ddp/stag.h"

struct ddp_binding {
	uint32_t window_stag; /* the window's STag, with its new key */
	uint32_t region_stag;
	uint64_t to; /* where in the region the window starts */
	uint64_t length;
	uint32_t rights;
	bool zero_based;
};

/* Binds a window to part of a region. A length of 0 unbinds a type 1 window. */
const char *ddp_bind_window(const struct ddp_scope *scope, const struct ddp_binding *binding);

/*
 * Checks that @stag may be invalidated, by the peer if @by_peer and otherwise by this end, and sets
 * *@buffer. It changes nothing: the caller goes on to call ddp_invalidate().
 */
const char *ddp_find_to_invalidate(const struct ddp_scope *scope, uint32_t stag, bool by_peer,
				   struct ddp_tagged_buffer **buffer);

/* Makes the buffer's STag invalid. If the buffer is a window, this also unbinds it. */
void ddp_invalidate(struct ddp_tagged_buffer *buffer);
/* Does both of those for the program itself. Returns NULL, or why it may not. */
const char *ddp_invalidate_own(const struct ddp_scope *scope, uint32_t stag);

#endif
