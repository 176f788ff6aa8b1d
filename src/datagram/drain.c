/* SPDX-License-Identifier: BSD-2-Clause */
/* A request completes before its packets are acknowledged, so an ending device must wait. */
#include <stdlib.h>

#include "datagram/qp.h"
#include "util/error.h"

#define LOOK_INTERVAL_MS 50U
#define UNLOCKED_LOOK_INTERVAL_MS 1U
#define NOT_TAKEN "a stopped or slow peer has not taken all its datagrams"

#define link_at(node) container_of(node, struct link, use_node)

/* Other threads may go on sending, so the drain waits only for the packets before a mark. */
static void set_marks(struct datagrams *all)
{
	struct list unvisited;

	/* Sending moves a link to the end of the list, so this takes them from another. */
	list_append(&all->by_use, &unvisited);
	list_remove(&all->by_use);
	while (!list_empty(&unvisited)) {
		struct link *link = link_at(list_pop(&unvisited));

		list_append(&all->by_use, &link->use_node);
		if (link->qp)
			datagram_send_all(link->qp);
	}
	list_for_each(node, &all->by_use)
		link_at(node)->drain_mark = link_at(node)->sender.end;
}

static bool is_drained(const struct link *link)
{
	return link->drain_mark - link->sender.oldest - 1 >= link->sender.end - link->sender.oldest;
}

static bool all_drained(void *subject)
{
	struct datagrams *all = subject;

	list_for_each(node, &all->by_use)
		if (!is_drained(link_at(node)))
			return false;
	return true;
}

static void flush_acks(struct datagrams *all)
{
	list_for_each(node, &all->by_use)
		link_flush_ack(link_at(node));
}

/* Returns false once no packet has been retired for the "linger" setting. */
static bool await_marks(struct rnic_device *device)
{
	struct datagrams *all = device->datagrams;

	for (uint32_t waited_ms = 0; waited_ms < device->settings.linger;) {
		uint32_t retired = device->packets_retired;

		if (io_loop_wait(&device->loop, &all->progress, os_now() + LOOK_INTERVAL_MS * OS_MS,
				 all_drained, all))
			return true;
		waited_ms = retired == device->packets_retired ? waited_ms + LOOK_INTERVAL_MS : 0;
	}
	return false;
}

/* A socket that has never answered may not be softrnic's. If it has been sent all, that must do. */
static void excuse_strangers(struct datagrams *all)
{
	list_for_each(node, &all->by_use) {
		struct link *link = link_at(node);

		if (!link->has_answered && link->sender.next == link->sender.end)
			link->drain_mark = link->sender.oldest;
	}
}

static void outwait_slow_peers(struct rnic_device *device)
{
	excuse_strangers(device->datagrams);
	if (all_drained(device->datagrams))
		return;
	if (!device->settings.patient_close) {
		device_log(device, RNIC_LOG_WARNING, NOT_TAKEN);
		return;
	}
	device_log(
		device, RNIC_LOG_WARNING,
		"waiting for a stopped or slow peer to take its datagrams; --linger sets a limit");
	while (!await_marks(device))
		continue;
}

void datagrams_drain(struct rnic_device *device)
{
	struct datagrams *all = device->datagrams;

	if (!all || device->loop.inherited)
		return;
	set_marks(all);
	flush_acks(all);
	if (!await_marks(device))
		outwait_slow_peers(device);
	flush_acks(all);
}

/* A signal handler may have interrupted the allocator, so the loop's thread does all the work. */
int rnic_await_datagrams(struct rnic_device *device)
{
	REFUSE_REENTRY();
	uint32_t mark, waited_ms = 0;
	struct os_condition never;

	if (!device)
		return fail_null();
	io_loop_await_acknowledgements(&device->loop);
	os_condition_init(&never);
	mark = device->packets_queued;
	while (!device->loop.inherited && sequence_before(device->packets_retired, mark)) {
		uint32_t retired = device->packets_retired;

		if (waited_ms >= device->settings.linger)
			return fail(-ETIMEDOUT, NOT_TAKEN);
		os_condition_wait(&never, os_condition_prepare(&never),
				  os_now() + UNLOCKED_LOOK_INTERVAL_MS * OS_MS);
		waited_ms = retired == device->packets_retired
				    ? waited_ms + UNLOCKED_LOOK_INTERVAL_MS
				    : 0;
	}
	return 0;
}

void datagrams_free(struct rnic_device *device)
{
	struct datagrams *all = device->datagrams;

	if (!all)
		return;
	list_for_each(node, &all->by_use)
		link_free(link_at(node));
	hash_free(&all->links);
	packet_pool_free(&all->pool);
	free(all);
	device->datagrams = NULL;
}
