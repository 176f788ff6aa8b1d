/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef VERBS_CQ_H
#define VERBS_CQ_H

#include <softrnic/cq.h>

#include "util/ring.h"
#include "verbs/device.h"

enum cq_arming {
	CQ_UNARMED,
	CQ_ARMED_FOR_SOLICITED,
	CQ_ARMED,
};

struct rnic_cq {
	struct rnic_device *device;
	struct rnic_channel *channel;
	void *context;
	struct ring ring;
	atomic_bool has_entries; /* for a poller that finds the lock taken */
	bool overflowed;
	enum cq_arming arming;
	uint32_t users;
	uint32_t sleepers;
	pthread_cond_t added;
	struct event notification, overflow;
};

/*
 * Returns false if the queue has overflowed. If @unpolled is not NULL, it counts the entry until
 * that is polled.
 */
bool cq_add(struct rnic_cq *cq, const struct rnic_wc *wc, uint32_t *unpolled);

/* Sets that counter to 0, and lets go of it. */
void cq_forget(struct rnic_cq *cq, uint32_t *unpolled);

#endif
