/* SPDX-License-Identifier: BSD-2-Clause */
/* The device list, contexts and asynchronous events. */
#include "preload/ibverbs/context.h"

#include <stdlib.h>

#include "preload/ibverbs/objects.h"

struct async_event {
	struct list link;
	struct object *object;
	struct ibv_async_event ibv;
};

/* libfabric and the providers' direct verbs read the private fields that follow a device. */
static struct {
	struct ibv_device ibv;
	char zeros[512];
} padded_device = { .ibv = {
			    .node_type = IBV_NODE_RNIC,
			    .transport_type = IBV_TRANSPORT_IWARP,
			    .name = "softrnic0",
			    .dev_name = "softrnic0",
			    .dev_path = "/sys/class/infiniband_verbs/softrnic0",
			    .ibdev_path = "/sys/class/infiniband/softrnic0",
		    } };

struct ibv_device *the_device(void)
{
	return &padded_device.ibv;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	struct ibv_device **list = calloc(2, sizeof(struct ibv_device *));

	if (list)
		list[0] = the_device();
	if (num_devices)
		*num_devices = list ? 1 : 0;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

/* The kernel does not know the device. */
int ibv_get_device_index(struct ibv_device *device)
{
	return -1;
}

/* Nothing is pinned, so fork() needs no preparation. */
int ibv_fork_init(void)
{
	return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
	return IBV_FORK_UNNEEDED;
}

static void init_verbs(struct verbs_context *verbs, int async_fd)
{
	verbs->sz = sizeof(*verbs);
	verbs->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	verbs->context.device = the_device();
	verbs->context.cmd_fd = -1;
	verbs->context.async_fd = async_fd;
	verbs->context.num_comp_vectors = 1;
	pthread_mutex_init(&verbs->context.mutex, NULL);
	cq_ex_install(verbs);
	cq_install(verbs);
	memory_install(verbs);
	post_install(verbs);
	qp_install(verbs);
	query_install(verbs);
	srq_install(verbs);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	int err = device == the_device() ? nic_open() : -ENODEV;
	struct context *context;

	if (err)
		return null_because(err);
	context = calloc(1, sizeof(*context));
	if (!context)
		return NULL;
	nic_lock();
	err = queue_open(&context->async);
	nic_unlock();
	if (err) {
		free(context);
		return null_because(err);
	}
	list_init(&context->objects);
	init_verbs(&context->verbs, context->async.fd);
	return &context->verbs.context;
}

/* Newest first suits most objects. One that is still in use goes in a later round. */
static void destroy_objects(struct context *context)
{
	for (bool progress = true; progress;) {
		progress = false;
		for (struct list *node = context->objects.prev; node != &context->objects;) {
			struct object *object = container_of(node, struct object, link);

			node = node->prev;
			progress |= object->destroy(object) == 0;
		}
	}
}

/* As the kernel does, this ends what is left, so no peer can reach the program's memory. */
int ibv_close_device(struct ibv_context *context)
{
	struct context *own = to_context(context);

	if (own->shared)
		return 0;
	nic_lock();
	destroy_objects(own);
	queue_close(&own->async);
	nic_unlock();
	free(own);
	return 0;
}

void object_add(struct object *object, struct ibv_context *context,
		int (*destroy)(struct object *object))
{
	object->context = to_context(context);
	object->destroy = destroy;
	nic_lock();
	list_append(&object->context->objects, &object->link);
	nic_unlock();
}

/*
 * The wait comes first, because a thread that holds an event goes on to poll or query its object.
 */
int object_destroy(struct object *object)
{
	int err;

	nic_lock();
	if (!object->users)
		nic_await_acks(&object->unacked);
	err = object->destroy(object);
	nic_unlock();
	return errno_or_zero(explained(err));
}

void object_retire(struct object *object)
{
	struct queue *async = &object->context->async;

	list_remove(&object->link);
	list_for_each(node, &async->events) {
		struct async_event *event = container_of(node, struct async_event, link);

		if (event->object == object) {
			queue_remove(async, node);
			free(event);
		}
	}
}

void object_report(struct object *object, struct ibv_async_event event)
{
	struct async_event *queued = malloc(sizeof(*queued));

	if (!queued) {
		nic_warn("no memory to report '%s'", ibv_event_type_str(event.event_type));
		return;
	}
	*queued = (struct async_event){ .object = object, .ibv = event };
	queue_push(&object->context->async, &queued->link);
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct list *node;
	int err;

	nic_lock();
	err = queue_take(&to_context(context)->async, &node);
	if (!err) {
		struct async_event *queued = container_of(node, struct async_event, link);

		queued->object->unacked++;
		*event = queued->ibv;
		free(queued);
	}
	nic_unlock();
	return minus_one_or_zero(err);
}

static struct object *object_of(const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		return &to_cq(event->element.cq)->object;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		return &to_srq(event->element.srq)->object;
	default:
		return &to_qp(event->element.qp)->object;
	}
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
	nic_lock();
	nic_ack(&object_of(event)->unacked, 1);
	nic_unlock();
}
