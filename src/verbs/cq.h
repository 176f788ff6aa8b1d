/* SPDX-License-Identifier: BSD-2-Clause */
/* A completion queue holds only completions that the program may see. */
#ifndef VERBS_CQ_H
#define VERBS_CQ_H

#include "verbs/cq_entries.h"
#include "verbs/device.h"

enum cq_arming {
	CQ_UNARMED,
	CQ_ARMED_FOR_SOLICITED,
	CQ_ARMED,
};

/* This says which of a work queue's completions are taken out as its QP is reset or destroyed. */
enum cq_purge {
	CQ_PURGE_NONE,
	CQ_PURGE_FLUSHED, /* and receives that failed in any other way */
	CQ_PURGE_ALL,
};

struct rnic_cq {
	struct rnic_device *device;
	struct group_member member;
	struct cq_entries entries;
	atomic_bool has_result; /* a poller reads this when it finds the lock taken */
	bool overflowed;
	enum cq_arming arming;
	uint64_t vain_polls; /* so many polls in a row have found nothing */
	uint32_t sleepers;
	uint32_t users;
	struct os_condition added;

	struct rnic_channel *channel, *async_channel; /* as the program chose them, or NULL */
	void *context;
	struct event_source events;
	struct event notification, overflow;
	struct io_timer delay; /* for the "delay" fault */

	struct list link; /* among the device's */
	uint64_t number;
	struct stat_cq stat;
};

/* Adds a completion of @source. Returns false if the queue has overflowed. */
bool cq_add(struct rnic_cq *cq, const struct rnic_wc *wc, struct cq_source *source);
/* Tells those who wait that @wc may now be polled. */
void cq_announce(struct rnic_cq *cq, const struct rnic_wc *wc);

/* Purges completions of @source. Those that stay no longer take up places in their work queue. */
void cq_reset_source(struct rnic_cq *cq, struct cq_source *source, enum cq_purge purge);
/* Does the same for a source that is about to be freed. */
void cq_remove_source(struct rnic_cq *cq, struct cq_source *source, enum cq_purge purge);

#endif
