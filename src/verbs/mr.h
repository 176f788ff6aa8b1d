/* SPDX-License-Identifier: BSD-2-Clause */
/* A memory region is a DDP tagged buffer that the program has registered. */
#ifndef VERBS_MR_H
#define VERBS_MR_H

#include "portability/buffer_use.h"
#include "verbs/pd.h"

struct rnic_mr {
	struct ddp_tagged_buffer buffer;
	struct rnic_device *device;
	struct rnic_pd *pd;
	uint32_t access;
	_Atomic uint32_t stag; /* a copy that needs no lock */
	struct buffer_use latest_use;
	atomic_flag is_recording; /* a QP on a worker loop is changing that */
};

#endif
