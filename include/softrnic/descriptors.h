/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The library's private descriptors are all but those of channels. A program must not close them
 * while their device is open. These calls are for code that closes or replaces descriptors
 * wholesale, and has to leave those out. They need the "high-descriptors" setting. A signal handler
 * and a child of vfork() may use them.
 */
#ifndef SOFTRNIC_DESCRIPTORS_H
#define SOFTRNIC_DESCRIPTORS_H

#include <softrnic/base.h>

/*
 * Keeps the library from opening or closing a private descriptor, blocks the thread's signals, and
 * returns 1. It does nothing and returns 0 if the process keeps no high descriptors, or if the
 * thread has the lock already. The holder may call nothing of the library's but the next two.
 */
RNIC_API int rnic_lock_descriptors(void);

/* Undoes a call of rnic_lock_descriptors() that returned 1. */
RNIC_API void rnic_unlock_descriptors(void);

/* Gives the lowest private descriptor from @first to @last. -ENOENT: there is none, or no lock. */
RNIC_API int rnic_find_descriptor(unsigned int first, unsigned int last);

#endif
