/* SPDX-License-Identifier: BSD-2-Clause */
/* Protection domains, and the STags issued in them. */
#ifndef VERBS_PD_H
#define VERBS_PD_H

#include <softrnic/memory.h>

#include "ddp/stag.h"
#include "verbs/device.h"

#define REMOTE_ACCESS \
	(RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ | RNIC_ACCESS_REMOTE_ATOMIC)

_Static_assert((int)RNIC_ACCESS_LOCAL_WRITE == DDP_LOCAL_WRITE &&
		       (int)RNIC_ACCESS_REMOTE_WRITE == DDP_REMOTE_WRITE &&
		       (int)RNIC_ACCESS_REMOTE_READ == DDP_REMOTE_READ &&
		       (int)RNIC_ACCESS_REMOTE_ATOMIC == DDP_REMOTE_ATOMIC &&
		       (int)RNIC_ACCESS_MW_BIND == DDP_BIND,
	       "access flags serve as DDP's rights");

struct rnic_pd {
	struct rnic_device *device;
	uint32_t objects;
};

/* Picks an STag that is not in use. */
int stag_choose(struct rnic_device *device, uint32_t *stag);
/* Enters @buffer under @stag, as an object of @pd. Cannot fail right after stag_withdraw(). */
int stag_issue(struct rnic_pd *pd, struct ddp_tagged_buffer *buffer, uint32_t stag);
void stag_withdraw(struct rnic_pd *pd, struct ddp_tagged_buffer *buffer);

#endif
