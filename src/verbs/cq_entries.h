/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * This is the storage of a completion queue. Each entry is on two lists: that of the whole queue,
 * and that of the work queue that it came from. So a QP's completions can be found and taken out
 * in a time that does not depend on how many other QPs have.
 */
#ifndef VERBS_CQ_ENTRIES_H
#define VERBS_CQ_ENTRIES_H

#include <softrnic/cq.h>

#include "util/list.h"

/* A work queue has one of these, for its completions that have not been polled. */
struct cq_source {
	struct list entries; /* oldest first */
	/* This counts the completions that keep a place in the send queue until they are polled. */
	uint32_t places_taken;
	uint64_t polled;
	/* Each of these is the position in a send queue just after the latest request that: */
	uint64_t signalled; /* asked for a completion; only portability/ needs this */
	uint64_t completed; /* has given a completion */
	uint64_t retired;   /* has had its completion polled */
	/* If this is set, it sees each completion as it is polled, and may change it. */
	void (*check)(struct cq_source *source, struct rnic_wc *wc);
};

struct cq_entry {
	struct list link, source_link;
	struct cq_source *source; /* NULL once its QP has been destroyed */
	bool takes_place;	  /* it counts in its source's places_taken */
	uint64_t due;		  /* when the "delay" fault lets it be polled; 0 once it may be */
	uint64_t position;	  /* its source's "completed" when it was added */
	struct rnic_wc wc;
};

struct cq_entries {
	struct list ready;   /* these may be polled, oldest first */
	struct list delayed; /* the "delay" fault holds these back, oldest first */
	uint32_t count;	     /* on both lists */
	uint32_t ready_count;
	uint32_t depth;

	/* Freed entries are used first, so a deep queue that stays short touches few pages. */
	struct cq_entry *pool;
	uint32_t pool_used;
	struct list spare;
};

/* These two fail only for lack of memory, and then change nothing. @depth must hold the entries. */
bool cq_entries_init(struct cq_entries *entries, uint32_t depth);
bool cq_entries_resize(struct cq_entries *entries, uint32_t depth);
void cq_entries_free(struct cq_entries *entries);

/* Adds an entry to a queue that has room. It is ready, unless it has a time when it is @due. */
void cq_entries_add(struct cq_entries *entries, const struct rnic_wc *wc, struct cq_source *source,
		    uint64_t due);
/* Makes the oldest delayed entry ready, and returns it. */
const struct cq_entry *cq_entries_end_delay(struct cq_entries *entries);
void cq_entries_remove(struct cq_entries *entries, struct cq_entry *entry);

#endif
