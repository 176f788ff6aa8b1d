/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/leniency.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
	const char *what, *mend;
} kinds[] = {
	[LENIENT_CONNECT_RESPONSE] = { "it gets CONNECT_RESPONSE, where iWARP on Linux gives ESTABLISHED",
				       "Take either event, and call rdma_establish only after the first" },
	[LENIENT_WILDCARD_DEVICE] = { "the program uses the device of an id on the wildcard address, "
				      "and on Linux id->verbs and id->pd are NULL there",
				      "Use those of the request's id, or call rdma_get_devices" },
	[LENIENT_MISSING_ATTRIBUTES] = { "its masks lack attributes that InfiniBand and RoCE require",
					 "Give all that ibv_modify_qp(3) lists for each state" },
	[LENIENT_NO_GRH] = { "its address has no GID, and RoCE has no LIDs",
			     "Set is_global and the GID; many programs take -g 0 or -x 0" },
	[LENIENT_RECEIVE_IN_RESET] = { "the QP is in RESET", "Move it to INIT first" },
	[LENIENT_LONG_PRIVATE_DATA] = { "RoCE carries only 56 bytes of private data in a request, "
					"196 in an accept and 148 in a reject",
					"Send the rest once connected" },
};

void leniency_warn(enum leniency kind, const char *format, ...)
{
	static unsigned int reported;
	char subject[80];
	va_list args;

	if (!(nic.limits.flags & RNIC_DEVICE_WARNS) || reported & 1U << kind)
		return;
	reported |= 1U << kind;
	va_start(args, format);
	vsnprintf(subject, sizeof(subject), format, args);
	va_end(args);
	nic_warn("not portable: %s: %s. %s.", subject, kinds[kind].what, kinds[kind].mend);
}

int leniency_check(enum leniency kind, const char *call)
{
	leniency_warn(kind, "%s", call);
	return nic_is_strict() ? -EINVAL : 0;
}
