/* SPDX-License-Identifier: BSD-2-Clause */
/* The preloaded library replaces these two functions of the C library. */
#include <dlfcn.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdbool.h>

#include "preload/abi.h"
#include "preload/loader.h"
#include "preload/quirks.h"

/*
 * dlopen() searches the RUNPATH of whichever object it returns to, so we must jump to it, not call
 * it. Where the compiler cannot be ordered to, the flags that this file is built with see to it.
 */
#if __has_attribute(musttail)
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL
#endif

EXPORT void *dlopen(const char *file, int mode)
{
	void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");

	if (is_rdma_library(file))
		return open_rdma_library(file, mode, __builtin_return_address(0));
	TAIL_CALL return next(file, mode);
}

static void swap_with_next(struct ifaddrs *entry)
{
	struct ifaddrs *second = entry->ifa_next;
	struct ifaddrs first = *entry;

	first.ifa_next = second->ifa_next;
	*entry = *second;
	entry->ifa_next = second;
	*second = first;
}

/* Moves the contents, not the nodes, because freeifaddrs() needs the first node back. */
static void put_loopback_last(struct ifaddrs *list)
{
	for (bool moved = true; moved;) {
		moved = false;
		for (struct ifaddrs *entry = list; entry && entry->ifa_next;
		     entry = entry->ifa_next) {
			if (entry->ifa_flags & ~entry->ifa_next->ifa_flags & IFF_LOOPBACK) {
				swap_with_next(entry);
				moved = true;
			}
		}
	}
}

EXPORT int getifaddrs(struct ifaddrs **ifap)
{
	int (*next)(struct ifaddrs **) = dlsym(RTLD_NEXT, "getifaddrs");
	const char *caller = file_that_holds(__builtin_return_address(0));
	int result = next(ifap);

	if (result || !library_has_quirk(caller, QUIRK_LOOPBACK_IS_ORDINARY))
		return result;
	put_loopback_last(*ifap);
	for (struct ifaddrs *entry = *ifap; entry; entry = entry->ifa_next)
		entry->ifa_flags &= ~IFF_LOOPBACK;
	return 0;
}
