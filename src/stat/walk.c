/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes the device's lock for an answer, and gives it up often enough that the program goes on. */
#include "stat/internal.h"

#define QPS_PER_HOLD 64

void stat_lock(struct rnic_device *device)
{
	os_mailbox_note_step(&device->stat.mailbox, true);
	device_lock(device);
	os_mailbox_note_step(&device->stat.mailbox, false);
}

void stat_walk_qps(struct rnic_device *device, struct writer *writer,
		   void (*visit)(struct writer *writer, struct rnic_qp *qp))
{
	struct list *place = &device->stat.place, *next = device->stat.qps.next;
	/* A program that keeps making QPs could otherwise keep the walk from ending. */
	uint32_t left = device->qps.count;

	for (uint32_t visited = 1; left && next != &device->stat.qps; left--, visited++) {
		visit(writer, container_of(next, struct rnic_qp, stat.link));
		next = next->next;
		if (visited % QPS_PER_HOLD)
			continue;
		list_append(next, place);
		device_unlock(device, 0);
		stat_lock(device);
		next = place->next;
		list_remove(place);
	}
}
