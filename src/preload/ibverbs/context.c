/* SPDX-License-Identifier: BSD-2-Clause */
/* The device list, and contexts with their objects. */
#include "preload/ibverbs/context.h"

#include <stdio.h>
#include <stdlib.h>

#include "preload/bypass.h"
#include "preload/leniency.h"
#include "preload/rdmacm/rsockets.h"
#include "preload/sysfs/tree.h"

/* The lock guards these. The limits hold for the device, and so for all contexts together. */
static uint32_t object_counts[OBJECT_KINDS], last_handle;

/* libfabric and the providers' own verbs read the private fields that follow a device. */
static struct {
	struct ibv_device ibv;
	char zeros[512];
} padded_device;

static void describe_device(void)
{
	struct ibv_device *device = &padded_device.ibv;
	const char *name = personality()->device_name;

	device->node_type = personality()->node_type;
	device->transport_type = personality()->transport_type;
	snprintf(device->name, sizeof(device->name), "%s", name);
	snprintf(device->dev_name, sizeof(device->dev_name), UVERBS_NAME);
	snprintf(device->dev_path, sizeof(device->dev_path), "/sys/class/infiniband_verbs/%s",
		 UVERBS_NAME);
	snprintf(device->ibdev_path, sizeof(device->ibdev_path), "/sys/class/infiniband/%s", name);
}

struct ibv_device *the_device(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, describe_device);
	return &padded_device.ibv;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	BEGIN_CALL(NULL);
	struct ibv_device **list = calloc(2, sizeof(struct ibv_device *));

	rsockets_divert(__builtin_return_address(0));
	bypass_note_look(__builtin_return_address(0));
	if (list)
		list[0] = the_device();
	if (num_devices)
		*num_devices = list ? 1 : 0;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	BEGIN_CALL();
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
	unknown_install(verbs);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	BEGIN_CALL(NULL);
	int err = device == the_device() ? nic_open() : -ENODEV;
	struct context *context;

	if (err)
		return null_because(err);
	context = calloc(1, sizeof(*context));
	if (!context)
		return NULL;
	err = nic_create_channel(&context->async);
	if (err) {
		free(context);
		return null_because(err);
	}
	list_init(&context->objects);
	init_verbs(&context->verbs, rnic_channel_fd(context->async));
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
			/* Events that the program still holds must not keep the context open. */
			if (object->ack)
				object->ack(object, UINT32_MAX);
			progress |= object->destroy(object) == 0;
		}
	}
}

/* As the kernel does, this ends what is left, so no peer can reach the program's memory. */
int ibv_close_device(struct ibv_context *context)
{
	BEGIN_CALL(-1);
	struct context *own = to_context(context);

	if (own->shared)
		return 0;
	destroy_objects(own);
	rnic_destroy_channel(own->async);
	free(own);
	return 0;
}

int context_async_channel(struct ibv_context *context, struct rnic_channel **channel)
{
	*channel = to_context(context)->async;
	return nic_adopt(*channel);
}

bool object_add(struct object *object, enum object_kind kind, struct ibv_context *context,
		uint32_t *handle, int (*destroy)(struct object *object))
{
	uint32_t limit = personality()->max_objects[kind];
	bool fits;

	object->kind = kind;
	object->context = context;
	object->destroy = destroy;
	nic_lock();
	object->handle = ++last_handle;
	if (handle)
		*handle = object->handle;
	list_append(&to_context(context)->objects, &object->link);
	fits = ++object_counts[kind] <= limit || !limit;
	if (to_context(context)->is_on_loan)
		leniency_warn(LENIENT_WILDCARD_DEVICE, "rdma_bind_addr");
	nic_unlock();
	if (fits)
		return true;
	destroy(object);
	if (nic.limits.flags & RNIC_DEVICE_VERBOSE)
		nic_warn("the device has its limit of %u objects of that kind", limit);
	errno = ENOMEM;
	return false;
}

void object_remove(struct object *object)
{
	nic_lock();
	list_remove(&object->link);
	object_counts[object->kind]--;
	nic_unlock();
}

int object_destroy(struct object *object)
{
	return errno_or_zero(explained(object->destroy(object)));
}
