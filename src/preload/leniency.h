/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * These are the calls in which the device is kinder than Linux, unless it is strict. The library's
 * portability/ has the same kind of check for what happens on a connection.
 */
#ifndef PRELOAD_LENIENCY_H
#define PRELOAD_LENIENCY_H

#include "preload/nic.h"

enum leniency {
	LENIENT_CONNECT_RESPONSE,
	LENIENT_WILDCARD_DEVICE,
	LENIENT_MISSING_ATTRIBUTES,
	LENIENT_NO_GRH,
	LENIENT_RECEIVE_IN_RESET,
	LENIENT_LONG_PRIVATE_DATA,
};

/* The device must be open. */
static inline bool nic_is_strict(void)
{
	return nic.limits.flags & RNIC_DEVICE_STRICT;
}

/* Warns of each kind once. The format names the call that relies on it. This needs the lock. */
void leniency_warn(enum leniency kind, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns -EINVAL on a strict device, and otherwise 0. Either way it warns as above. */
int leniency_check(enum leniency kind, const char *call);

#endif
