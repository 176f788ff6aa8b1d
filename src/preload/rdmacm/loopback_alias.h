/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Under QUIRK_LOOPBACK_HAS_AN_ALIAS, a library knows 127.0.0.1 and ::1 by other addresses too. No
 * socket ever has one of those. @caller is the address that the library's call returns to.
 */
#ifndef PRELOAD_RDMACM_LOOPBACK_ALIAS_H
#define PRELOAD_RDMACM_LOOPBACK_ALIAS_H

#include <sys/socket.h>

/* Changes a loopback address that has a port into its alias. @addr may be NULL. */
void loopback_to_alias(struct sockaddr *addr, const void *caller);
/* Returns @addr, which may be NULL, or for an alias the true address, which it puts in @room. */
struct sockaddr *loopback_from_alias(struct sockaddr *addr, struct sockaddr_storage *room,
				     const void *caller);

#endif
