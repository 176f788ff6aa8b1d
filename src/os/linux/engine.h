/* SPDX-License-Identifier: BSD-2-Clause */
/* Both engines give the kernel the same flags. */
#ifndef OS_LINUX_ENGINE_H
#define OS_LINUX_ENGINE_H

#include <sys/socket.h>

#include "os/engine.h"

/* Returns the flags of send(2) or recv(2) for @transfer. */
static inline int transfer_flags(const struct os_transfer *transfer)
{
	static const int flags[] = {
		[OS_RECEIVE] = MSG_DONTWAIT,
		[OS_SEND] = MSG_DONTWAIT | MSG_NOSIGNAL,
		[OS_SEND_MORE] = MSG_DONTWAIT | MSG_NOSIGNAL | MSG_MORE,
		[OS_SEND_RECORD] = MSG_DONTWAIT | MSG_NOSIGNAL | MSG_EOR,
	};

	return flags[transfer->kind];
}

#endif
