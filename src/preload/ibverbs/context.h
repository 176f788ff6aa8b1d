/* SPDX-License-Identifier: BSD-2-Clause */
/* Device contexts, and what the objects in them have in common. */
#ifndef PRELOAD_IBVERBS_CONTEXT_H
#define PRELOAD_IBVERBS_CONTEXT_H

#include "preload/abi.h"
#include "preload/nic.h"
#include "preload/queue.h"

#define PORT_NUM 1

struct context {
	struct queue async;
	struct list objects; /* oldest first */
	bool shared;	     /* rdma_cm's, which stays open */
	struct verbs_context verbs;
};

struct object {
	struct handler handler;
	struct list link;
	struct context *context;
	/* Runs with the lock held. Unless it fails, it calls object_retire() and frees. */
	int (*destroy)(struct object *object);
	int unacked; /* events that the program has taken and not acknowledged */
	int users;   /* the QPs that use a CQ or SRQ */
};

struct ibv_device *the_device(void);

static inline struct context *to_context(struct ibv_context *context)
{
	return container_of(context, struct context, verbs.context);
}

/* The largest read depth to report. The fields have 8 bits, and 255 means "the largest". */
static inline uint8_t depth_limit(uint32_t device_limit)
{
	return min(device_limit, 254U);
}

/* These two take the lock. The second returns 0 or a positive errno. */
void object_add(struct object *object, struct ibv_context *context,
		int (*destroy)(struct object *object));
int object_destroy(struct object *object);

/* These need the lock. The first drops the events that the program has not taken. */
void object_retire(struct object *object);
void object_report(struct object *object, struct ibv_async_event event);

/* Each file fills in the operations that verbs.h calls inline. */
void cq_ex_install(struct verbs_context *verbs);
void cq_install(struct verbs_context *verbs);
void memory_install(struct verbs_context *verbs);
void post_install(struct verbs_context *verbs);
void qp_install(struct verbs_context *verbs);
void query_install(struct verbs_context *verbs);
void srq_install(struct verbs_context *verbs);

#endif
