/* SPDX-License-Identifier: BSD-2-Clause */
/* Completion queues. */
#include "verbs/cq.h"

#include <stdlib.h>

#include "util/error.h"

#define DEFAULT_DEPTH 256

static uint32_t entries_in(const struct rnic_cq *cq)
{
	return ring_count(&cq->ring) + ring_count(&cq->delayed);
}

static void free_cq(struct rnic_cq *cq)
{
	ring_free(&cq->ring);
	ring_free(&cq->delayed);
	free(cq);
}

static void name_cq(struct rnic_cq *cq, struct rnic_event *taken)
{
	taken->cq = cq;
	taken->context = cq->context;
}

static void describe_notification(struct event *event, struct rnic_event *taken)
{
	name_cq(container_of(event, struct rnic_cq, notification), taken);
}

static void describe_overflow(struct event *event, struct rnic_event *taken)
{
	name_cq(container_of(event, struct rnic_cq, overflow), taken);
}

int rnic_create_cq(struct rnic_device *device, const struct rnic_cq_attr *attr, struct rnic_cq **cq)
{
	struct rnic_cq_attr wanted = attr ? *attr : (struct rnic_cq_attr){ 0 };
	struct rnic_cq *made;

	if (!device || !cq)
		return fail_null();
	if (uses_reserved(&wanted))
		return fail_reserved();
	if (channel_check_device(wanted.channel, device) ||
	    apply_limit(&wanted.depth, DEFAULT_DEPTH, device->limits.max_cqe, "the CQ's depth"))
		return -EINVAL;
	made = calloc(1, sizeof(*made));
	if (!made)
		return fail_memory();
	made->device = device;
	if (!ring_init(&made->ring, wanted.depth, sizeof(struct cq_entry)) ||
	    !cq_delay_init(made, wanted.depth)) {
		free_cq(made);
		return fail_memory();
	}
	io_timer_init(&made->delay, NULL);
	made->channel = wanted.channel;
	made->context = wanted.context;
	os_condition_init(&made->added);
	event_init(&made->notification, describe_notification);
	event_init(&made->overflow, describe_overflow);
	*cq = made;

	device_lock(device);
	device->objects++;
	if (made->channel)
		made->channel->users++;
	return device_unlock(device, 0);
}

int rnic_destroy_cq(struct rnic_cq *cq)
{
	struct rnic_device *device;

	if (!cq)
		return 0;
	device = cq->device;
	device_lock(device);
	if (cq->users)
		return device_unlock(device, fail(-EBUSY, "a QP still uses the CQ"));
	cq_delay_end(cq);
	event_cancel(&cq->notification);
	event_cancel(&cq->overflow);
	if (cq->channel)
		cq->channel->users--;
	device->objects--;
	io_loop_destroy_condition(&device->loop, &cq->added);
	free_cq(cq);
	return device_unlock(device, 0);
}

int rnic_resize_cq(struct rnic_cq *cq, uint32_t depth)
{
	int err = 0;

	if (!cq)
		return fail_null();
	if (apply_limit(&depth, DEFAULT_DEPTH, cq->device->limits.max_cqe, "the CQ's depth"))
		return -EINVAL;
	device_lock(cq->device);
	if (depth < entries_in(cq))
		err = fail(-EINVAL, "the CQ holds %u completions", entries_in(cq));
	else if (!cq_delay_init(cq, max(depth, cq->ring.depth)) || !ring_resize(&cq->ring, depth))
		err = fail_memory();
	return device_unlock(cq->device, err);
}

int rnic_query_cq(struct rnic_cq *cq, struct rnic_cq_attr *attr)
{
	if (!cq || !attr)
		return fail_null();
	device_lock(cq->device);
	*attr = (struct rnic_cq_attr){
		.depth = cq->ring.depth,
		.channel = cq->channel,
		.context = cq->context,
		.count = ring_count(&cq->ring),
		.overflowed = cq->overflowed,
	};
	return device_unlock(cq->device, 0);
}

static void notify(struct rnic_cq *cq, bool urgent)
{
	if (cq->sleepers)
		io_loop_wake(&cq->device->loop, &cq->added);
	if (cq->arming == CQ_ARMED || (cq->arming == CQ_ARMED_FOR_SOLICITED && urgent)) {
		cq->arming = CQ_UNARMED;
		event_raise(&cq->notification, cq->channel, RNIC_EVENT_COMPLETION, 0);
	}
}

void cq_publish(struct rnic_cq *cq, const struct cq_entry *entry)
{
	*(struct cq_entry *)ring_push(&cq->ring) = *entry;
	atomic_store_explicit(&cq->has_entries, true, memory_order_relaxed);
	notify(cq, entry->wc.status || entry->wc.flags & RNIC_WC_SOLICITED);
}

bool cq_add(struct rnic_cq *cq, const struct rnic_wc *wc, struct cq_source *source)
{
	struct cq_entry entry = { *wc, source };

	if (cq->overflowed)
		return false;
	if (entries_in(cq) >= cq->ring.depth) {
		cq_delay_end(cq);
		cq->overflowed = true;
		event_raise(&cq->overflow, &cq->device->async, RNIC_EVENT_CQ_OVERFLOW, -EOVERFLOW);
		notify(cq, true);
		return false;
	}
	if (source)
		source->unpolled++;
	if (cq->delayed.depth && !cq->device->loop.inherited)
		cq_delay(cq, &entry);
	else
		cq_publish(cq, &entry);
	return true;
}

void cq_forget(struct rnic_cq *cq, struct cq_source *source)
{
	if (source->unpolled)
		cq_delay_end(cq);
	for (uint64_t at = cq->ring.head; source->unpolled; at++) {
		struct cq_entry *entry = ring_at(&cq->ring, at);

		if (entry->source == source) {
			entry->source = NULL;
			source->unpolled--;
		}
	}
}

static int take(struct rnic_cq *cq, int max, struct rnic_wc *wc)
{
	int count = 0;

	if (cq->overflowed && ring_empty(&cq->ring))
		return fail(-EOVERFLOW, "the CQ overflowed its %u entries", cq->ring.depth);
	for (; count < max && !ring_empty(&cq->ring); count++) {
		const struct cq_entry *entry = ring_pop(&cq->ring);
		struct cq_source *source = entry->source;

		wc[count] = entry->wc;
		if (!source)
			continue;
		source->unpolled--;
		source->polled++;
		if (source->judge)
			source->judge(source, &wc[count]);
	}
	atomic_store_explicit(&cq->has_entries, !ring_empty(&cq->ring) || cq->overflowed,
			      memory_order_relaxed);
	return count;
}

static int poll_once(struct rnic_cq *cq, int max, struct rnic_wc *wc)
{
	struct io_loop *loop = &cq->device->loop;
	bool give_way;
	int count;

	if (!io_loop_trylock(loop)) {
		/* Another thread is doing the work, and may need this core to finish it. */
		if (!atomic_load_explicit(&cq->has_entries, memory_order_relaxed)) {
			os_thread_yield();
			return 0;
		}
		io_loop_lock(loop);
	}
	if (ring_empty(&cq->ring))
		io_loop_poll(loop, cq->arming == CQ_UNARMED);
	else if (cq->arming == CQ_UNARMED)
		io_loop_note_ready_poll(loop);
	count = take(cq, max, wc);
	if (count > 0)
		io_loop_note_results(loop, wc[count - 1].opcode == RNIC_WC_RDMA_WRITE &&
						   ring_empty(&cq->ring));
	give_way = !count && io_loop_should_yield(loop);
	io_loop_unlock(loop);
	if (give_way)
		os_thread_yield();
	return count;
}

int rnic_poll_cq(struct rnic_cq *cq, int max, struct rnic_wc *wc)
{
	int count;

	if (!cq || !wc || max < 0)
		return fail(-EINVAL, "polling needs a CQ, and room for completions");
	count = poll_once(cq, max, wc);
	/*
	 * While this thread gave way, a last message may have come, and the disconnect behind it.
	 * A program that is told of an empty queue and then of the disconnect drops that message.
	 */
	if (!count && max && atomic_load_explicit(&cq->has_entries, memory_order_relaxed))
		count = poll_once(cq, max, wc);
	return count;
}

static bool has_result(void *subject)
{
	const struct rnic_cq *cq = subject;

	return !ring_empty(&cq->ring) || cq->overflowed;
}

int rnic_wait_cq(struct rnic_cq *cq, int max, struct rnic_wc *wc, int timeout_ms)
{
	int count = rnic_poll_cq(cq, max, wc);

	if (count || !max || !timeout_ms)
		return count;
	if (cq->device->loop.inherited)
		return fail_inherited();
	device_lock(cq->device);
	cq->sleepers++;
	io_loop_wait(&cq->device->loop, &cq->added, os_deadline(timeout_ms), has_result, cq);
	cq->sleepers--;
	return device_unlock(cq->device, take(cq, max, wc));
}

int rnic_req_notify_cq(struct rnic_cq *cq, bool solicited_only)
{
	if (!cq)
		return fail_null();
	if (!cq->channel)
		return fail(-EINVAL, "a CQ with no channel cannot be armed");
	device_lock(cq->device);
	if (cq->arming != CQ_ARMED)
		cq->arming = solicited_only ? CQ_ARMED_FOR_SOLICITED : CQ_ARMED;
	io_loop_stop_polling(&cq->device->loop);
	return device_unlock(cq->device, 0);
}

const char *rnic_wc_status_str(enum rnic_wc_status status)
{
	static const char *const names[] = {
		[RNIC_WC_SUCCESS] = "success",
		[RNIC_WC_FLUSH_ERR] = "flushed",
		[RNIC_WC_LOC_LEN_ERR] = "receive too short",
		[RNIC_WC_LOC_PROT_ERR] = "local protection error",
		[RNIC_WC_LOC_QP_OP_ERR] = "operation not possible on this connection",
		[RNIC_WC_MW_BIND_ERR] = "window bind error",
		[RNIC_WC_BAD_RESP_ERR] = "bad response",
		[RNIC_WC_REM_ACCESS_ERR] = "remote access error",
		[RNIC_WC_REM_INV_REQ_ERR] = "peer found the request invalid",
		[RNIC_WC_REM_NO_RECV_ERR] = "peer had no receive",
		[RNIC_WC_REM_OP_ERR] = "peer failed",
	};

	return (size_t)status < ARRAY_SIZE(names) ? names[status] : "unknown status";
}
