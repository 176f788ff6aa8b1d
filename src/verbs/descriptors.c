/* SPDX-License-Identifier: BSD-2-Clause */
/* These calls set no rnic_last_error(), because a signal handler may make them. */
#include "os/descriptors.h"

#include <errno.h>
#include <softrnic/descriptors.h>

int rnic_lock_descriptors(void)
{
	return os_descriptors_lock();
}

void rnic_unlock_descriptors(void)
{
	os_descriptors_unlock();
}

int rnic_find_descriptor(unsigned int first, unsigned int last)
{
	int fd = os_descriptors_find(first, last);

	return fd < 0 ? -ENOENT : fd;
}
