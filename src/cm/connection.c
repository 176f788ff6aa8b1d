/* SPDX-License-Identifier: BSD-2-Clause */
/* Full operation: joins a QP's RDMAP stream to a TCP stream, until either ends. */
#include <string.h>

#include "cm/id.h"
#include "portability/checks.h"
#include "util/error.h"

/* TCP's MSS grows with the peer's window, and can shrink with the path. */
#define MULPDU_REFRESH_BYTES 65536
/* RFC 9293's default, for a TCP that does not tell. */
#define FALLBACK_MSS 536
#define CACHE_LINE 64

_Static_assert(RDMAP_TRANSMIT_SLACK <= IO_CHUNK_SLACK, "a buffer holds a chunk and one FPDU more");

static void refresh_mulpdu(struct rnic_id *id)
{
	uint32_t mss = io_pipe_mss(id->pipe);
	uint32_t mulpdu = mpa_mulpdu(mss ? mss : FALLBACK_MSS, id->mode.send_markers);

	id->mulpdu = id->qp->stream.tx.framer.mulpdu = min(mulpdu, id->settings.max_ulpdu);
	id->mulpdu_age = io_pipe_bytes_sent(id->pipe);
}

/* RFC 5040 6.2.1: the Terminate follows the FPDUs already framed, and then we close in order. */
static void end_in_error(struct rnic_id *id)
{
	uint8_t *room = io_pipe_is_shut_down(id->pipe) ? NULL : io_pipe_room(id->pipe);
	char why[RNIC_SENTENCE_MAX];

	if (room)
		io_pipe_commit(id->pipe, rdmap_frame_terminate(&id->qp->stream, room));
	qp_describe_ending(id->qp, &(struct text){ why, sizeof(why), 0 });
	id_end(id, id->established ? -ECONNABORTED : -EPROTO, "%s", why);
}

static void end_in_order(struct rnic_id *id)
{
	const char *closer = id->closed_here ? "this end" : "the peer";
	uint32_t unanswered = id->qp->stream.ops_awaiting_response;

	if (unanswered)
		id_end(id, 0, "closed by %s, with %u requests unanswered", closer, unanswered);
	else
		id_end(id, 0, "closed in order by %s", closer);
}

static void begin_closing(struct rnic_id *id)
{
	id->phase = ID_CLOSING;
	id->qp->attr.state = RNIC_QPS_CLOSING;
	rdmap_close(&id->qp->stream);
	io_pipe_linger(id->pipe, id->settings.linger * OS_MS);
}

/* RFC 5041 6.2.1: all that was posted goes before the FIN. */
static bool advance_closing(struct rnic_id *id)
{
	const struct rdmap_stream *stream = &id->qp->stream;
	struct io_pipe *tcp = id->pipe;

	/* After the peer's FIN no Response can come, so what cannot be sent now never can. */
	if (io_pipe_input_ended(tcp) &&
	    (io_pipe_is_shut_down(tcp) || (!rdmap_can_transmit(stream) && !io_pipe_backlog(tcp)))) {
		end_in_order(id);
		return false;
	}
	if (!io_pipe_is_shut_down(tcp) && !io_pipe_backlog(tcp) && rdmap_finished(stream))
		io_pipe_shutdown(tcp);
	/* A program that has finished will post no receive, and can no longer say so. */
	if (io_pipe_is_shut_down(tcp) && stream->awaits_recv)
		io_pipe_discard(tcp);
	return true;
}

static void establish_if_ready(struct rnic_id *id)
{
	if (id->phase == ID_STARTING && id->qp->stream.ready && !id->qp->stream.tx.held)
		id_establish(id);
}

bool connection_advance(struct rnic_id *id)
{
	establish_if_ready(id);
	if (id->qp->stream.state == RDMAP_ENDED) {
		end_in_error(id);
		return false;
	}
	return id->phase != ID_CLOSING || advance_closing(id);
}

static void advance_and_send(struct rnic_id *id)
{
	if (connection_advance(id) && rdmap_can_transmit(&id->qp->stream))
		io_pipe_want_write(id->pipe);
}

static void recv_wait_over(struct io_timer *timer)
{
	struct rnic_id *id = container_of(timer, struct rnic_id, timer);

	id->qp->stream.no_recv_is_error = true;
	io_pipe_resume(id->pipe);
}

static void await_receive(struct rnic_id *id, bool new_message)
{
	struct rnic_qp *qp = id->qp;

	io_pipe_pause(id->pipe);
	if (qp->attr.srq && !list_linked(&qp->starved_link))
		list_append(&qp->attr.srq->starved, &qp->starved_link);
	if (!new_message)
		return;
	qp->stream.counters.recv_waits++;
	if (portability_allows_waiting(qp))
		id_start_timer(id, id->settings.recv_wait, recv_wait_over);
	else
		recv_wait_over(&id->timer);
}

static void prefetch_range(const void *start, const void *end)
{
	for (const char *at = start; at < (const char *)end; at += CACHE_LINE)
		__builtin_prefetch(at, 1, 2);
}

/* What a message and its answer will touch. */
static void prefetch(void *owner)
{
	const struct rnic_id *id = owner;

	prefetch_range(id, &id->request);
	prefetch_range(&id->pipe, &id->injection);
	prefetch_range(id->qp, &id->qp->node);
}

static size_t received(void *owner, uint8_t *data, size_t length)
{
	struct rnic_id *id = owner;
	struct rnic_qp *qp = id->qp;
	struct rdmap_stream *stream = &qp->stream;
	uint64_t receives_taken = stream->config.receives->ring.head;
	uint64_t writes = stream->counters.received.writes;
	bool was_starved = stream->awaits_recv;
	size_t consumed;

	loans_hear_peer(qp);
	consumed = rdmap_receive(stream, data, length);

	stream->no_recv_is_error = !id->settings.recv_wait;
	io_pipe_expect_more_input(id->pipe, consumed < length || rdmap_within_message(stream));
	io_loop_note_received(&id->device->loop, stream->one_sided,
			      stream->counters.received.writes != writes);
	if (qp->attr.srq && stream->config.receives->ring.head != receives_taken)
		srq_check_limit(qp->attr.srq);
	/* A peer that sends is listening, so the first-FPDU delay has done its job. */
	if (length)
		stream->tx.held = false;
	establish_if_ready(id);
	if (stream->awaits_recv) {
		await_receive(id, consumed || !was_starved);
	} else if (was_starved) {
		id_stop_timer(id);
		list_remove(&qp->starved_link);
	}
	advance_and_send(id);
	return consumed;
}

size_t connection_frame(struct rnic_id *id, size_t budget, uint8_t **start)
{
	size_t size;

	*start = io_pipe_room(id->pipe);
	if (!*start)
		return 0;
	if (io_pipe_bytes_sent(id->pipe) - id->mulpdu_age >= MULPDU_REFRESH_BYTES)
		refresh_mulpdu(id);
	size = rdmap_transmit(&id->qp->stream, *start, budget);
	io_pipe_commit(id->pipe, size);
	io_pipe_expect_more_output(id->pipe, rdmap_can_transmit(&id->qp->stream));
	return size;
}

static void writable(void *owner)
{
	struct rnic_id *id = owner;
	uint8_t *start;

	connection_frame(id, io_pipe_budget(id->pipe), &start);
	connection_advance(id);
}

static bool sent(void *owner)
{
	struct rnic_id *id = owner;

	rdmap_transmitted(&id->qp->stream);
	return connection_advance(id) && rdmap_can_transmit(&id->qp->stream);
}

static void ended(void *owner, int err)
{
	struct rnic_id *id = owner;
	bool cut_short = io_pipe_unused_input(id->pipe) || rdmap_within_message(&id->qp->stream);

	if (err == -ETIMEDOUT) {
		id_end(id, err, "timed out: the peer stopped answering, or reading");
	} else if (err) {
		id_end(id, err, "lost: %s", strerror(-err));
	} else if (!id->established) {
		id_end(id, -ECONNRESET, "the peer closed the connection before it was established");
	} else if (cut_short && !io_pipe_is_shut_down(id->pipe)) {
		id_end(id, -ECONNRESET, "the peer closed the connection within a message");
	} else {
		rdmap_peer_closed(&id->qp->stream);
		if (id->phase != ID_CLOSING)
			begin_closing(id);
		advance_and_send(id);
	}
}

const struct io_pipe_ops connection_ops = {
	.prefetch = prefetch,
	.received = received,
	.ended = ended,
	.writable = writable,
	.sent = sent,
};

static void rtr_timed_out(struct io_timer *timer)
{
	struct rnic_id *id = container_of(timer, struct rnic_id, timer);

	id_end(id, -ETIMEDOUT, "timed out: no RTR came within %u ms", id->settings.startup_timeout);
}

static void delay_over(struct io_timer *timer)
{
	struct rnic_id *id = container_of(timer, struct rnic_id, timer);

	id->qp->stream.tx.held = false;
	advance_and_send(id);
}

static void send_first(struct io_timer *timer)
{
	struct rnic_id *id = container_of(timer, struct rnic_id, timer);

	rdmap_send_first(&id->qp->stream);
	advance_and_send(id);
}

void connection_start(struct rnic_id *id, const struct mpa_mode *mode)
{
	struct rdmap_stream *stream = &id->qp->stream;

	rdmap_start(stream, mode, id->settings.acked);
	stream->no_recv_is_error = !id->settings.recv_wait;
	id->phase = ID_STARTING;
	id->mode = *mode;
	id->acked = stream->acked;
	id->qp->attr.state = RNIC_QPS_RTS;
	io_pipe_set_ops(id->pipe, &connection_ops);
	io_pipe_set_aligned(id->pipe, id->settings.align);
	refresh_mulpdu(id);
	fault_arm_connection(id);
	portability_check_turn(id->qp);

	if (!stream->ready) {
		id_start_timer(id, id->settings.startup_timeout, rtr_timed_out);
	} else if (mode->initiator && id->settings.first_fpdu_delay) {
		stream->tx.held = true;
		id_start_timer(id, id->settings.first_fpdu_delay, delay_over);
	} else if (!mode->initiator) {
		id_establish(id);
		id_start_timer(id, id->settings.send_first, send_first);
	}
}

void connection_catch_up(struct rnic_device *device, struct rnic_id *id)
{
	/* The Read that acknowledges the peer's last message may be just behind it, unread. */
	if (id && id->phase == ID_OPEN && id->acked && !device->loop.inherited)
		io_pipe_read_now(id->pipe);
	io_loop_flush(&device->loop);
}

static bool has_closed(void *subject)
{
	const struct rnic_id *id = subject;

	return id->phase == ID_CLOSED || !id_blocks(id);
}

static int await_close(struct rnic_id *id, uint64_t deadline)
{
	if (!id_wait(id, deadline, has_closed))
		return fail(-EAGAIN, "the connection goes on");
	if (id_blocks(id))
		event_cancel(&id->disconnected);
	return id->status ? fail(id->status, "%s", id->ending) : 0;
}

static int disconnect(struct rnic_id *id)
{
	if (id->phase == ID_IDLE || id->phase == ID_LISTENING)
		return fail(-ENOTCONN, "the id has no connection");
	if (id->phase == ID_OPEN && !id->device->loop.inherited) {
		id->closed_here = true;
		begin_closing(id);
		advance_and_send(id);
	} else if (id->phase == ID_REQUESTED) {
		responder_reject(id, NULL);
	} else if (id->phase != ID_CLOSING || id->device->loop.inherited) {
		id_give_up(id);
	}
	return has_closed(id) ? 0 : await_close(id, OS_NEVER);
}

int rnic_disconnect(struct rnic_id *id)
{
	if (!id)
		return fail_null();
	device_lock(id->device);
	return device_unlock(id->device, disconnect(id));
}

int rnic_await_disconnect(struct rnic_id *id, int timeout_ms)
{
	int err;

	if (!id)
		return fail_null();
	if (id->device->loop.inherited)
		return fail_inherited();
	device_lock(id->device);
	if (!id_blocks(id))
		err = fail(-EINVAL, "the id has a channel, which tells of its end");
	else if (!id->established)
		err = fail(-ENOTCONN, "the id has had no connection");
	else
		err = await_close(id, os_deadline(timeout_ms));
	return device_unlock(id->device, err);
}
