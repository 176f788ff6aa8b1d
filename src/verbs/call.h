/* SPDX-License-Identifier: BSD-2-Clause */
/* A public call begins with one of these, which protects it from the program's own threads. */
#ifndef VERBS_CALL_H
#define VERBS_CALL_H

#include <softrnic/process.h>

#include "io/lock.h"
#include "util/error.h"
#include "util/macros.h"

#define fail_interrupted() \
	fail(-EDEADLK, "a signal handler has interrupted another call of the library")

/* This is enough for a call that allocates nothing, since the device's lock protects the rest. */
#define REFUSE_REENTRY()                           \
	do {                                       \
		if (io_lock_entered())             \
			return fail_interrupted(); \
	} while (0)

static inline void end_call_if_begun(const int *err)
{
	if (!*err)
		rnic_end_call();
}

/* Protects the rest of the function, as rnic_begin_call() does with @flags. */
#define BEGIN_CALL_WITH(flags)                                                      \
	const int call_error ON_RETURN(end_call_if_begun) = rnic_begin_call(flags); \
	if (call_error)                                                             \
	return call_error

/* A call that allocates must hold off every handler, since fork() takes the allocator's locks. */
#define BEGIN_CALL() BEGIN_CALL_WITH(RNIC_CALL_BLOCK_SIGNALS)

#endif
