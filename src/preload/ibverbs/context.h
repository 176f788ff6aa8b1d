/* SPDX-License-Identifier: BSD-2-Clause */
/* Device contexts, and what the objects in them have in common. */
#ifndef PRELOAD_IBVERBS_CONTEXT_H
#define PRELOAD_IBVERBS_CONTEXT_H

#include "preload/abi.h"
#include "preload/nic.h"
#include "preload/personality.h"
#include "util/list.h"

struct context {
	struct rnic_channel *async;
	struct list objects; /* oldest first */
	bool shared;	     /* it is the one that rdma_cm gives to every id, and stays open */
	/* The program has it only from an id on the wildcard, to which Linux gives no device. */
	bool is_on_loan;
	struct verbs_context verbs;
};

/* A context lists its objects, so that closing it can destroy those that are left. */
struct object {
	struct list link;
	enum object_kind kind;
	/* The program's struct has a copy of each, which must still match. */
	struct ibv_context *context;
	uint32_t handle;
	/* Destroys the library's object. Unless that fails, it calls object_remove() and frees. */
	int (*destroy)(struct object *object);
	/* Acknowledges events of the object. It is NULL for an object that has none. */
	int (*ack)(struct object *object, uint32_t count);
};

struct ibv_device *the_device(void);

static inline struct context *to_context(struct ibv_context *context)
{
	return container_of(context, struct context, verbs.context);
}

/* Returns the largest read depth to report. The fields have 8 bits, and 255 means "the largest". */
static inline uint8_t depth_limit(uint32_t device_limit)
{
	return min(device_limit, 254U);
}

/* Gives the channel for the asynchronous events of a new object, and opens the device. */
int context_async_channel(struct ibv_context *context, struct rnic_channel **channel);

/*
 * Linux finds an object by the context and the handle in the program's struct, and fails with
 * ENOENT if they lead nowhere. This does the same for one of the structs of objects.h.
 */
#define check_handle(own) object_check(&(own)->object, (own)->ibv.context, (own)->ibv.handle)

static inline int object_check(const struct object *object, const struct ibv_context *context,
			       uint32_t handle)
{
	return context == object->context && handle == object->handle ? 0 : -ENOENT;
}

/*
 * Lists a new object, and gives it its *@handle if it has one. If the device has its limit of that
 * kind, this destroys the object, sets errno and returns false. These two take the lock.
 */
bool object_add(struct object *object, enum object_kind kind, struct ibv_context *context,
		uint32_t *handle, int (*destroy)(struct object *object));
void object_remove(struct object *object);
/* Waits until the object's events are acknowledged, and destroys it. Returns 0 or an errno. */
int object_destroy(struct object *object);
/* Does the same for a struct that has a handle. */
#define destroy_by_handle(own) \
	(check_handle(own) ? errno_or_zero(-ENOENT) : object_destroy(&(own)->object))

/* Each file fills in the operations that verbs.h calls inline. */
void cq_ex_install(struct verbs_context *verbs);
void cq_install(struct verbs_context *verbs);
void memory_install(struct verbs_context *verbs);
void post_install(struct verbs_context *verbs);
void qp_install(struct verbs_context *verbs);
void query_install(struct verbs_context *verbs);
void srq_install(struct verbs_context *verbs);
void unknown_install(struct verbs_context *verbs);

#endif
