/* SPDX-License-Identifier: BSD-2-Clause */
/* Completion queues. */
#include "verbs/cq.h"

#include <inttypes.h>
#include <stdlib.h>

#include "fault/hooks.h"
#include "util/error.h"

#define DEFAULT_DEPTH 256

static struct event_source *describe_event(struct event_source *source, struct rnic_event *taken)
{
	taken->cq = container_of(source, struct rnic_cq, events);
	taken->context = taken->cq->context;
	return source;
}

static void count_uses(struct rnic_cq *cq, int change)
{
	cq->device->objects += change;
	channel_count_user(cq->channel, change);
	channel_count_user(cq->async_channel, change);
}

/* A thread that sleeps on the CQ has to change over to its new loop's lock. */
static void moved(struct group_member *member)
{
	struct rnic_cq *cq = container_of(member, struct rnic_cq, member);

	io_loop_wake(&cq->device->loop, &cq->added);
}

int rnic_create_cq(struct rnic_device *device, const struct rnic_cq_attr *attr, struct rnic_cq **cq)
{
	BEGIN_CALL();
	struct rnic_cq_attr wanted = attr ? *attr : (struct rnic_cq_attr){ 0 };
	struct rnic_cq *made;

	if (!device || !cq)
		return fail_null();
	if (uses_reserved(&wanted))
		return fail_reserved();
	if (channel_check_device(wanted.channel, device) ||
	    channel_check_device(wanted.async_channel, device) ||
	    apply_limit(&wanted.depth, DEFAULT_DEPTH, device->limits.max_cqe, "the CQ's depth"))
		return -EINVAL;
	made = calloc(1, sizeof(*made));
	if (!made || !cq_entries_init(&made->entries, wanted.depth)) {
		free(made);
		return fail_memory();
	}
	made->device = device;
	made->channel = wanted.channel;
	made->async_channel = wanted.async_channel;
	made->context = wanted.context;
	os_condition_init(&made->added);
	event_source_init(&made->events, device, describe_event);
	event_init(&made->notification, &made->events);
	event_init(&made->overflow, &made->events);
	fault_init_cq(made);
	*cq = made;

	device_lock(device);
	count_uses(made, 1);
	made->number = ++device->cqs_made;
	group_found(device, &made->member, moved);
	list_append(&device->cqs, &made->link);
	return device_unlock(device, 0);
}

int rnic_destroy_cq(struct rnic_cq *cq)
{
	BEGIN_CALL();
	struct rnic_device *device;

	if (!cq)
		return 0;
	device = cq->device;
	device_lock(device);
	if (!cq->users)
		event_source_await_acks(&cq->events);
	if (cq->users)
		return device_unlock(device, fail(-EBUSY, "a QP still uses the CQ"));
	io_timer_stop(&device->loop, &cq->delay);
	event_source_cancel(&cq->events);
	count_uses(cq, -1);
	list_remove(&cq->link);
	group_leave(&cq->member);
	cq_entries_free(&cq->entries);
	free(cq);
	return device_unlock(device, 0);
}

int rnic_ack_cq_events(struct rnic_cq *cq, uint32_t count)
{
	REFUSE_REENTRY();
	return cq ? event_source_ack(&cq->events, count) : fail_null();
}

int rnic_resize_cq(struct rnic_cq *cq, uint32_t depth)
{
	BEGIN_CALL();
	int err = 0;

	if (!cq)
		return fail_null();
	if (apply_limit(&depth, DEFAULT_DEPTH, cq->device->limits.max_cqe, "the CQ's depth"))
		return -EINVAL;
	device_lock(cq->device);
	if (depth < cq->entries.count)
		err = fail(-EINVAL, "the CQ holds %u completions", cq->entries.count);
	else if (!cq_entries_resize(&cq->entries, depth))
		err = fail_memory();
	return device_unlock(cq->device, err);
}

int rnic_query_cq(struct rnic_cq *cq, struct rnic_cq_attr *attr)
{
	REFUSE_REENTRY();
	if (!cq || !attr)
		return fail_null();
	device_lock(cq->device);
	*attr = (struct rnic_cq_attr){
		.depth = cq->entries.depth,
		.channel = cq->channel,
		.context = cq->context,
		.count = cq->entries.ready_count,
		.overflowed = cq->overflowed,
		.async_channel = cq->async_channel,
	};
	return device_unlock(cq->device, 0);
}

static bool has_result(const struct rnic_cq *cq)
{
	return cq->entries.ready_count || cq->overflowed;
}

static void publish_has_result(struct rnic_cq *cq)
{
	atomic_store_explicit(&cq->has_result, has_result(cq), memory_order_relaxed);
}

static void notify(struct rnic_cq *cq, bool urgent)
{
	ASSERT(cq->entries.ready_count);
	publish_has_result(cq);
	if (cq->sleepers)
		io_loop_wake(group_loop(&cq->member), &cq->added);
	if (cq->arming == CQ_ARMED || (cq->arming == CQ_ARMED_FOR_SOLICITED && urgent)) {
		cq->arming = CQ_UNARMED;
		event_raise(&cq->notification, cq->channel, RNIC_EVENT_COMPLETION, 0);
	}
}

void cq_announce(struct rnic_cq *cq, const struct rnic_wc *wc)
{
	notify(cq, wc->status || wc->flags & RNIC_WC_SOLICITED);
}

static void overflow(struct rnic_cq *cq)
{
	io_begin_shared();
	fault_end_delays(cq);
	cq->overflowed = true;
	stat_note_error(cq->device, NULL, "CQ %" PRIu64 " has overflowed", cq->number);
	device_log(cq->device, RNIC_LOG_WARNING, "a completion queue of %u entries has overflowed",
		   cq->entries.depth);
	event_raise(&cq->overflow, device_async_channel(cq->device, cq->async_channel),
		    RNIC_EVENT_CQ_OVERFLOW, -EOVERFLOW);
	notify(cq, true);
	io_end_shared();
}

bool cq_add(struct rnic_cq *cq, const struct rnic_wc *wc, struct cq_source *source)
{
	io_loop_assert_locked(group_loop(&cq->member));
	if (!cq->overflowed && cq->entries.count == cq->entries.depth)
		overflow(cq);
	if (cq->overflowed)
		return false;
	cq->vain_polls = 0;
	if (!cq->device->faults.plan.count || !fault_delay_completion(cq, wc, source)) {
		cq_entries_add(&cq->entries, wc, source, 0);
		cq_announce(cq, wc);
	}
	return true;
}

static bool counts_as_flushed(const struct rnic_wc *wc)
{
	return wc->status == RNIC_WC_FLUSH_ERR || (wc->status && wc->opcode & RNIC_WC_RECV);
}

void cq_reset_source(struct rnic_cq *cq, struct cq_source *source, enum cq_purge purge)
{
	device_assert_locked(cq->device);
	list_for_each(link, &source->entries) {
		struct cq_entry *entry = container_of(link, struct cq_entry, source_link);

		entry->takes_place = false;
		if (purge == CQ_PURGE_ALL ||
		    (purge == CQ_PURGE_FLUSHED && counts_as_flushed(&entry->wc)))
			cq_entries_remove(&cq->entries, entry);
	}
	source->places_taken = 0;
	source->signalled = source->completed = source->retired = 0;
	publish_has_result(cq);
}

void cq_remove_source(struct rnic_cq *cq, struct cq_source *source, enum cq_purge purge)
{
	cq_reset_source(cq, source, purge);
	while (!list_empty(&source->entries))
		container_of(list_pop(&source->entries), struct cq_entry, source_link)->source =
			NULL;
}

static int take(struct rnic_cq *cq, int max, struct rnic_wc *wc)
{
	struct cq_entries *entries = &cq->entries;
	int count = 0;

	if (cq->overflowed && !entries->ready_count)
		return fail(-EOVERFLOW, "the CQ overflowed its %u entries", entries->depth);
	cq->vain_polls += !entries->count;
	for (; count < max && entries->ready_count; count++) {
		struct cq_entry *entry = list_first(&entries->ready, struct cq_entry, link);
		/* A completion from before a reset is no concern of its QP any more. */
		struct cq_source *source = entry->takes_place ? entry->source : NULL;

		wc[count] = entry->wc;
		if (source)
			source->retired = entry->position;
		cq_entries_remove(entries, entry);
		if (!source)
			continue;
		source->polled++;
		if (source->check)
			source->check(source, &wc[count]);
	}
	publish_has_result(cq);
	return count;
}

/* Returns NULL if the lock is taken, and there is nothing to wait for it for. */
static struct io_loop *lock_to_poll(struct rnic_cq *cq)
{
	struct io_loop *loop = group_loop(&cq->member);

	if (io_loop_trylock(loop)) {
		if (loop == group_loop(&cq->member))
			return loop;
		io_loop_unlock(loop);
	} else if (!atomic_load_explicit(&cq->has_result, memory_order_relaxed)) {
		return NULL;
	}
	return group_lock(&cq->member);
}

static int poll_once(struct rnic_cq *cq, int max, struct rnic_wc *wc)
{
	struct io_loop *loop = lock_to_poll(cq);
	bool give_way, clashes;
	int count;

	/* Another thread is doing the work, and may need this core to finish it. */
	if (!loop) {
		os_thread_yield();
		return 0;
	}
	clashes = group_note_poll(cq->device, &cq->member);
	if (!cq->entries.ready_count)
		io_loop_poll(loop, cq->arming == CQ_UNARMED);
	else if (cq->arming == CQ_UNARMED)
		io_loop_note_ready_poll(loop);
	count = take(cq, max, wc);
	if (count > 0)
		io_loop_note_results(loop, wc[count - 1].opcode == RNIC_WC_RDMA_WRITE &&
						   !cq->entries.ready_count);
	give_way = !count && io_loop_should_yield(loop);
	io_loop_unlock(loop);
	if (clashes)
		group_follow_thread(cq->device, &cq->member);
	if (give_way)
		os_thread_yield();
	return count;
}

int rnic_poll_cq(struct rnic_cq *cq, int max, struct rnic_wc *wc)
{
	REFUSE_REENTRY();
	int count;

	if (!cq || !wc || max < 0)
		return fail(-EINVAL, "polling needs a CQ, and room for completions");
	count = poll_once(cq, max, wc);
	/*
	 * While this thread gave way, a last message may have come, and the disconnect behind it.
	 * A program that is told of an empty queue and then of the disconnect drops that message.
	 */
	if (!count && max && atomic_load_explicit(&cq->has_result, memory_order_relaxed))
		count = poll_once(cq, max, wc);
	return count;
}

struct cq_wait {
	struct rnic_cq *cq;
	struct io_loop *loop;
};

static bool has_moved(const struct cq_wait *wait)
{
	return group_loop(&wait->cq->member) != wait->loop;
}

static bool ends_wait(void *subject)
{
	const struct cq_wait *wait = subject;

	return has_moved(wait) || has_result(wait->cq);
}

/* It returns with the CQ's loop locked. */
static void await_result(struct rnic_cq *cq, uint64_t deadline)
{
	struct cq_wait wait = { cq, group_lock(&cq->member) };

	cq->sleepers++;
	while (io_loop_wait(wait.loop, &cq->added, deadline, ends_wait, &wait) &&
	       has_moved(&wait)) {
		io_loop_unlock(wait.loop);
		wait.loop = group_lock(&cq->member);
	}
	cq->sleepers--;
}

int rnic_wait_cq(struct rnic_cq *cq, int max, struct rnic_wc *wc, int timeout_ms)
{
	REFUSE_REENTRY();
	int count = rnic_poll_cq(cq, max, wc);

	if (count || !max || !timeout_ms)
		return count;
	if (cq->device->loop.inherited)
		return fail_inherited();
	await_result(cq, os_deadline(timeout_ms));
	return group_unlock(&cq->member, take(cq, max, wc));
}

int rnic_req_notify_cq(struct rnic_cq *cq, bool solicited_only)
{
	REFUSE_REENTRY();
	struct io_loop *loop;

	if (!cq)
		return fail_null();
	if (!cq->channel)
		return fail(-EINVAL, "a CQ with no channel cannot be armed");
	loop = group_lock(&cq->member);
	if (cq->arming != CQ_ARMED)
		cq->arming = solicited_only ? CQ_ARMED_FOR_SOLICITED : CQ_ARMED;
	io_loop_stop_polling(loop);
	return group_unlock(&cq->member, 0);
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
		[RNIC_WC_RETRY_EXC_ERR] = "peer is out of reach",
	};

	return (size_t)status < ARRAY_SIZE(names) ? names[status] : "unknown status";
}
