/* SPDX-License-Identifier: BSD-2-Clause */
#include "story.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "inject.h"
#include "support/raw.h"

#define LENGTH 3000
/* A listener that can never accept, say, is only found out by a timeout. */
#define HOPE_MS 60

struct side {
	struct rnic_settings *settings;
	struct rnic_device *device;
	struct rnic_channel *channel;
	struct rnic_pd *pd;
	struct rnic_mr *mr;
	struct rnic_mw *mw;
	struct rnic_cq *cq;
	struct rnic_srq *srq;
	struct rnic_qp *qp;
	struct rnic_id *listener, *id;
	struct progress {
		bool established, ended, failed;
		int posted, completed;
	} progress;
	uint8_t memory[3][LENGTH]; /* to send, to receive, to read into */
};

static const struct story *story;
static struct side sides[2], *const initiator = &sides[0], *const responder = &sides[1];

static pthread_mutex_t cause_lock = PTHREAD_MUTEX_INITIALIZER;
static bool cause_logged;

static bool names_cause(const char *text)
{
	return strstr(text, strerror(story->error)) ||
	       (story->error == ENOMEM && strstr(text, "out of memory"));
}

static void listen_to_log(void *context, enum rnic_log_level level, const char *message)
{
	pthread_mutex_lock(&cause_lock);
	cause_logged |= names_cause(message);
	pthread_mutex_unlock(&cause_lock);
}

static void check_error(int err, const char *call)
{
	if (!injected() || err != -story->error || !names_cause(rnic_last_error()))
		fail_test("%s gave %d: %s", call, err, rnic_last_error());
}

/* A failed call changes nothing, so the same call then succeeds. */
#define attempt(call)                               \
	do {                                        \
		int result = (call);                \
                                                    \
		if (result)                         \
			check_error(result, #call); \
		if (result && story->lasting)       \
			return false;               \
		if (result)                         \
			ok(call);                   \
	} while (0)

static bool open_side(struct side *side)
{
	struct rnic_mr_attr region = { .addr = side->memory, .length = sizeof(side->memory) };

	attempt(rnic_create_settings(&side->settings));
	ok(rnic_set_option(side->settings, "trace", story->trace));
	attempt(rnic_open_device(side->settings, &side->device));
	ok(rnic_set_logger(side->device, listen_to_log, NULL));
	attempt(rnic_create_channel(side->device, &side->channel));
	attempt(rnic_alloc_pd(side->device, &side->pd));
	attempt(rnic_reg_mr(side->pd, side->memory, 1, 0, &side->mr));
	region.pd = side->pd;
	region.access = ALL_ACCESS;
	attempt(rnic_rereg_mr(side->mr, &region));
	attempt(rnic_alloc_mw(side->pd, RNIC_MW_TYPE_2, &side->mw));
	attempt(rnic_create_cq(side->device, &(struct rnic_cq_attr){ .depth = 2 }, &side->cq));
	attempt(rnic_resize_cq(side->cq, 16));
	return true;
}

static bool make_qp(struct side *side)
{
	struct rnic_qp_attr attr = { .send_cq = side->cq, .srq = side->srq, .signal_all = true };

	attempt(rnic_create_qp(side->pd, &attr, &side->qp));
	return true;
}

static bool set_up(void)
{
	if (!open_side(initiator) || !open_side(responder))
		return false;
	attempt(rnic_create_srq(responder->pd, NULL, &responder->srq));
	attempt(rnic_resize_srq(responder->srq, 1000));
	if (!story->adopt) {
		attempt(rnic_create_id(responder->device, responder->channel, NULL,
				       &responder->listener));
		attempt(rnic_bind_addr(responder->listener, "127.0.0.1", 0));
		attempt(rnic_listen(responder->listener));
	}
	return make_qp(initiator) && make_qp(responder);
}

static bool dial(void)
{
	struct rnic_id_attr attr = id_attr(responder->listener);

	attempt(rnic_resolve_addr(initiator->id, "127.0.0.1", port_of(&attr.local_addr)));
	return true;
}

/* The sockets that no id has taken are closed by run_deferred(). */
static bool adopt(void)
{
	struct raw *listener, *active, *passive;
	uint16_t port;

	inject_exempt = true;
	listener = raw_listen(&port);
	active = raw_connect(port);
	passive = raw_accept(listener);
	inject_exempt = false;
	attempt(rnic_adopt_socket(initiator->id, active->fd));
	active->fd = -1;
	attempt(rnic_create_id(responder->device, responder->channel, NULL, &responder->id));
	attempt(rnic_adopt_socket(responder->id, passive->fd));
	passive->fd = -1;
	attempt(rnic_await_request(responder->id));
	return true;
}

static struct rnic_sge part(struct side *side, int index)
{
	return (struct rnic_sge){ (uintptr_t)side->memory[index], LENGTH, rnic_mr_stag(side->mr) };
}

/* A Send, and a Read whose Response shows that the Send has been placed. */
static void post_work(void)
{
	struct rnic_sge source = part(initiator, 0), sink = part(initiator, 2);
	struct rnic_sge room = part(responder, 1), remote = part(responder, 0);
	struct rnic_send_wr read = { .wr_id = 1,
				     .opcode = RNIC_WR_RDMA_READ,
				     .sg_list = &sink,
				     .num_sge = 1,
				     .remote_stag = remote.stag,
				     .remote_addr = remote.addr };
	struct rnic_send_wr send = { .next = &read, .sg_list = &source, .num_sge = 1 };

	ok(rnic_post_srq_recv(responder->srq,
			      &(struct rnic_recv_wr){ .sg_list = &room, .num_sge = 1 }, NULL));
	ok(rnic_post_send(initiator->qp, &send, NULL));
	initiator->progress.posted = 2;
	responder->progress.posted = 1;
}

static void take_completions(struct side *side)
{
	struct progress *progress = &side->progress;
	struct rnic_wc wc;

	while (rnic_poll_cq(side->cq, 1, &wc) == 1) {
		expect_eq(wc.wr_id, progress->completed++);
		expect(progress->completed <= progress->posted);
		progress->failed |= wc.status != RNIC_WC_SUCCESS;
	}
}

static bool take_event(struct side *side)
{
	struct rnic_event event;
	int err = rnic_get_event(side->channel, &event, 1);

	if (err && err != -EAGAIN)
		check_error(err, "rnic_get_event");
	if (err)
		return true;
	if (event.type == RNIC_EVENT_CONNECT_REQUEST) {
		/* The initiator has tried again with revision 1. */
		if (side->id && side->id != event.id) {
			ok(rnic_destroy_id(side->id));
			ok(rnic_modify_qp(side->qp, RNIC_QPS_IDLE));
			side->progress = (struct progress){ 0 };
		}
		side->id = event.id;
		if (id_attr(side->id).state == RNIC_ID_REQUESTED)
			attempt(rnic_accept(side->id, side->qp, NULL));
	} else if (event.type == RNIC_EVENT_ESTABLISHED) {
		side->progress.established = true;
		if (side == initiator)
			post_work();
	} else {
		expect(event.status || event.type == RNIC_EVENT_DISCONNECTED);
		side->progress.ended = true;
		side->progress.failed |= event.status != 0;
	}
	return true;
}

/* Returns false if the program gave up. */
static bool run_until_both_end(void)
{
	uint64_t deadline = now_ms() + PATIENCE_MS, hope = UINT64_MAX;

	while (!initiator->progress.ended || (responder->id && !responder->progress.ended)) {
		if (!take_event(responder) || !take_event(initiator) || now_ms() > hope)
			return false;
		take_completions(initiator);
		if (initiator->progress.completed == 2)
			ok(rnic_disconnect(initiator->id));
		if (story->lasting && injected() && hope == UINT64_MAX)
			hope = now_ms() + HOPE_MS;
		if (now_ms() > deadline)
			fail_test("the connection hangs");
	}
	take_completions(initiator);
	take_completions(responder);
	expect_eq(initiator->progress.completed, initiator->progress.posted);
	return true;
}

/* Returns whether all went well. If not, the log has said why. */
static bool converse(void)
{
	attempt(rnic_create_id(initiator->device, initiator->channel, NULL, &initiator->id));
	if (!(story->adopt ? adopt() : dial()))
		return false;
	attempt(rnic_connect(initiator->id, initiator->qp, NULL));
	if (!run_until_both_end())
		return false;
	if (initiator->progress.failed || responder->progress.failed) {
		pthread_mutex_lock(&cause_lock);
		expect(injected() && cause_logged);
		pthread_mutex_unlock(&cause_lock);
		return false;
	}
	expect(initiator->progress.completed == 2 && responder->progress.completed == 1);
	expect(is_filled(responder->memory[1], LENGTH, 0));
	expect(is_filled(initiator->memory[2], LENGTH, 1));
	return true;
}

#define drop(destroy, object)                \
	do {                                 \
		if (object)                  \
			ok(destroy(object)); \
		(object) = NULL;             \
	} while (0)

static void start_afresh(struct side *side)
{
	struct rnic_wc wc;

	drop(rnic_destroy_id, side->id);
	ok(rnic_modify_qp(side->qp, RNIC_QPS_IDLE));
	while (rnic_poll_cq(side->cq, 1, &wc) == 1)
		continue;
	side->progress = (struct progress){ 0 };
	memset(side->memory[1], 0, LENGTH);
	memset(side->memory[2], 0, LENGTH);
}

static void close_side(struct side *side)
{
	drop(rnic_destroy_id, side->id);
	drop(rnic_destroy_id, side->listener);
	drop(rnic_destroy_qp, side->qp);
	drop(rnic_destroy_srq, side->srq);
	drop(rnic_destroy_cq, side->cq);
	drop(rnic_dealloc_mw, side->mw);
	drop(rnic_dereg_mr, side->mr);
	drop(rnic_dealloc_pd, side->pd);
	drop(rnic_destroy_channel, side->channel);
	drop(rnic_close_device, side->device);
	drop(rnic_destroy_settings, side->settings);
}

void live(const struct story *given)
{
	story = given;
	cause_logged = false;
	memset(sides, 0, sizeof(sides));
	fill(initiator->memory[0], LENGTH, 0);
	fill(responder->memory[0], LENGTH, 1);
	if (set_up() && !converse() && !story->lasting) {
		start_afresh(initiator);
		start_afresh(responder);
		expect(converse());
	}
	close_side(initiator);
	close_side(responder);
	run_deferred();
}
