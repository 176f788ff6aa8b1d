/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Decides when a connection's first FPDU may go.
 *
 * Linux's siw sends its Reply before it starts to watch the socket for FPDUs. Bytes that arrive in
 * between stay unread until more arrive, and siw says nothing either way. So an initiator whose
 * peer may be siw pauses for longer than that gap usually is. If the peer then stays silent, the
 * initiator sends its RTR once more: a zero-length Write has no effect (RFC 5041 5.2), but its
 * arrival makes siw read all that is waiting. If the Request gives siw no way to show itself, a
 * silent peer gets nothing, and the log names the setting that helps.
 */
#include "cm/connection.h"

#define SIW_PAUSE_MS 20
/* This is long enough to be rare, and shorter than the 1 s that libiscsi waits for an answer. */
#define SIW_SILENCE_MS 500
#define HINT_AFTER_MS 2000

static struct connection *connection_of(struct io_timer *timer)
{
	return container_of(timer, struct connection, first_fpdu_timer);
}

/* An initiator's pause is over, or a responder's "send-first". */
static void allow_first_fpdu(struct io_timer *timer)
{
	struct connection *connection = connection_of(timer);

	rdmap_pause_transmit(&connection->qp->stream, false);
	rdmap_send_first(&connection->qp->stream);
	connection_advance_and_send(connection);
}

static void start_timer(struct connection *connection, uint32_t ms,
			void (*expired)(struct io_timer *timer))
{
	connection->first_fpdu_timer.expired = expired;
	device_start_timer(connection->qp->device, &connection->first_fpdu_timer, ms);
}

void first_fpdu_start(struct connection *connection)
{
	const struct connection_settings *settings = connection->settings;

	if (!connection->mode.initiator) {
		start_timer(connection, settings->send_first, allow_first_fpdu);
	} else if (settings->first_fpdu_delay) {
		rdmap_pause_transmit(&connection->qp->stream, true);
		start_timer(connection, settings->first_fpdu_delay, allow_first_fpdu);
	}
}

/* The program's pause takes the place of any other. */
void first_fpdu_hold_rtr(struct connection *connection)
{
	io_timer_stop(connection_loop(connection), &connection->first_fpdu_timer);
	rdmap_pause_transmit(&connection->qp->stream, true);
	connection->holds_rtr = true;
}

void first_fpdu_release_rtr(struct connection *connection)
{
	connection->holds_rtr = false;
	rdmap_pause_transmit(&connection->qp->stream, false);
	connection_advance_and_send(connection);
}

static void repeat_rtr_if_silent(struct io_timer *timer)
{
	struct connection *connection = connection_of(timer);
	struct rdmap_stream *stream = &connection->qp->stream;

	/* Whatever else is still to be sent will wake siw just as well. */
	if (connection->state != CONNECTION_OPEN || stream->counters.received.fpdus ||
	    rdmap_can_transmit(stream))
		return;
	rdmap_repeat_rtr(stream);
	connection_advance_and_send(connection);
}

static void end_pause_for_siw(struct io_timer *timer)
{
	struct connection *connection = connection_of(timer);

	rdmap_pause_transmit(&connection->qp->stream, false);
	/* This establishes the connection, which would stop a timer that was already running. */
	if (!connection_advance(connection))
		return;
	start_timer(connection, SIW_SILENCE_MS, repeat_rtr_if_silent);
	io_pipe_want_write(connection->pipe);
}

static void hint_if_unanswered(struct io_timer *timer)
{
	struct connection *connection = connection_of(timer);
	struct rnic_device *device = connection->qp->device;
	const struct rnic_qp_counters *counters = &connection->qp->stream.counters;
	const struct rnic_traffic *sent = &counters->sent;
	/* Neither an RTR nor a Write calls for an answer. */
	bool has_asked = sent->fpdus > (connection->mode.rtr ? 1 : 0) &&
			 (sent->sends || sent->read_requests || sent->atomic_requests);

	if (!has_asked || counters->received.fpdus || device->siw_hint_given)
		return;
	device->siw_hint_given = true;
	device_log(device, RNIC_LOG_WARNING,
		   "QP %u has had no answer to its first request: if the peer is Linux's siw, "
		   "add --first-fpdu-delay 300",
		   connection->qp->attr.qp_num);
}

void first_fpdu_established(struct connection *connection)
{
	if (connection->may_hide_siw)
		start_timer(connection, HINT_AFTER_MS, hint_if_unanswered);
}

void first_fpdu_allow_for_siw(struct connection *connection, uint8_t offered, uint8_t accepted,
			      const union os_address *peer)
{
	uint32_t delay = connection->settings->first_fpdu_delay;

	if (os_address_is_loopback(peer))
		return;
	/* siw shows itself by taking only the Write when it is offered a Read as well. */
	if (!(offered & MPA_RTR_WRITE && offered & MPA_RTR_READ)) {
		connection->may_hide_siw = !delay;
	} else if (accepted == MPA_RTR_WRITE) {
		rdmap_pause_transmit(&connection->qp->stream, true);
		start_timer(connection, delay ? delay : SIW_PAUSE_MS, end_pause_for_siw);
	}
}
