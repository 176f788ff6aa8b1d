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

/* A send queue. Each of its completions holds a place in it until it is polled. */
struct cq_source {
	uint32_t unpolled;
	uint64_t polled;
	/* Optional: sees each completion as it is polled, and may change it. */
	void (*judge)(struct cq_source *source, struct rnic_wc *wc);
};

struct cq_entry {
	struct rnic_wc wc;
	struct cq_source *source; /* or NULL */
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
	struct os_condition added;
	struct event notification, overflow;

	/* Under the "delay" fault, entries wait here first. Otherwise its depth is 0. */
	struct ring delayed;
	struct io_timer delay;
};

/* Returns false if the queue has overflowed. @source may be NULL. */
bool cq_add(struct rnic_cq *cq, const struct rnic_wc *wc, struct cq_source *source);
/* Makes an entry, for which there is room, visible. */
void cq_publish(struct rnic_cq *cq, const struct cq_entry *entry);
/* The entries of @source stay, but are no longer its. */
void cq_forget(struct rnic_cq *cq, struct cq_source *source);

/* cq_delay.c */
/* Makes room for @depth entries, if the device has that fault. Fails only for lack of memory. */
bool cq_delay_init(struct rnic_cq *cq, uint32_t depth);
void cq_delay(struct rnic_cq *cq, const struct cq_entry *entry);
/* Publishes every entry that waits. */
void cq_delay_end(struct rnic_cq *cq);

#endif
