/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The faults of a connection. A connection that has any gets other stream operations, which stand
 * between TCP and those of connection.c, and pass on one FPDU at a time. So a fault strikes at the
 * same byte however the bytes were batched, and other connections pay nothing.
 */
#include <inttypes.h>

#include "cm/id.h"
#include "mpa/crc32c.h"
#include "util/bytes.h"
#include "util/error.h"

static const struct fault_plan *plan_of(const struct rnic_id *id)
{
	return &id->device->faults.plan;
}

static uint64_t value_of(const struct rnic_id *id, const struct fault *fault, enum fault_key key,
			 uint64_t preset)
{
	return fault_value(plan_of(id), fault, key, id->injection.serial, preset);
}

/* The next fault after @after, which may be NULL, that is of @kind and has yet to strike. */
static const struct fault *next_armed(const struct rnic_id *id, enum fault_kind kind,
				      const struct fault *after)
{
	const struct fault_plan *plan = plan_of(id);

	for (size_t i = after ? (size_t)(after - plan->faults) + 1 : 0; i < plan->count; i++)
		if (id->injection.armed & 1U << i && plan->faults[i].kind == kind)
			return &plan->faults[i];
	return NULL;
}

#define for_each_armed(fault, id, kind) \
	for (const struct fault *(fault) = NULL; ((fault) = next_armed(id, kind, fault));)

/* The bytes of FPDUs that TCP has taken. */
static uint64_t bytes_out(const struct rnic_id *id)
{
	return io_pipe_bytes_sent(id->pipe) -
	       min(io_pipe_bytes_sent(id->pipe), id->injection.startup_bytes);
}

/* Whether its count has been reached, with @bytes as the count of bytes. */
static bool is_due(const struct rnic_id *id, const struct fault *fault, uint64_t bytes)
{
	return id->injection.messages >= value_of(id, fault, FAULT_MESSAGES, UINT64_MAX) ||
	       id->injection.received >= value_of(id, fault, FAULT_RECEIVED, UINT64_MAX) ||
	       bytes >= value_of(id, fault, FAULT_BYTES, UINT64_MAX);
}

static void strike(struct rnic_id *id, const struct fault *fault)
{
	id->injection.armed &= ~(1U << (fault - plan_of(id)->faults));
	device_log(id->device, RNIC_LOG_WARNING,
		   "injected fault: %s on QP %u, connection %" PRIu64 ", with %" PRIu64
		   " messages sent and %" PRIu64 " received",
		   fault_name(fault->kind), id->qp->attr.qp_num, id->injection.serial,
		   id->injection.messages, id->injection.received);
}

static void stall_over(struct io_timer *timer)
{
	struct rnic_id *id = container_of(timer, struct rnic_id, injection.timer);

	id->injection.stalled = false;
	io_pipe_resume(id->pipe);
	io_pipe_want_write(id->pipe);
}

/* For @ms, or for ever if that is OS_NEVER; and then calls @then. */
static void stall(struct rnic_id *id, uint64_t ms, void (*then)(struct io_timer *timer))
{
	id->injection.stalled = true;
	io_pipe_pause(id->pipe);
	id->injection.timer.expired = then;
	if (ms != OS_NEVER)
		io_timer_start(&id->device->loop, &id->injection.timer, ms * OS_MS);
}

/* A reset destroys what TCP has not delivered, which would differ from run to run. */
static void reset_once_delivered(struct io_timer *timer)
{
	struct rnic_id *id = container_of(timer, struct rnic_id, injection.timer);

	if (io_pipe_unacknowledged(id->pipe) && id->injection.waited_ms++ < id->settings.linger) {
		stall(id, 1, reset_once_delivered);
		return;
	}
	io_pipe_reset(id->pipe);
	id->pipe = NULL;
	id_end(id, -ECONNRESET, "reset by an injected fault");
}

/* Whether what it counts is exactly at a point where it may strike. */
static bool may_strike(const struct rnic_id *id, const struct fault *fault)
{
	if (fault_has(fault, FAULT_BYTES) && fault->kind != FAULT_TERMINATE)
		return io_pipe_bytes_sent(id->pipe) >= id->injection.startup_bytes;
	if (!id->established || id->qp->stream.tx.rtr)
		return false;
	/* A message is sent only once TCP has all of it. */
	return !io_pipe_backlog(id->pipe) ||
	       (fault_has(fault, FAULT_RECEIVED) && id->injection.received);
}

static bool strikes_now(struct rnic_id *id, const struct fault *fault)
{
	if (!may_strike(id, fault) || !is_due(id, fault, bytes_out(id)))
		return false;
	strike(id, fault);
	return true;
}

/* Lets the faults that stop a connection strike. Returns whether it goes on for now. */
static bool goes_on(struct rnic_id *id)
{
	for_each_armed(fault, id, FAULT_RESET)
		if (!id->injection.stalled && strikes_now(id, fault))
			stall(id, 0, reset_once_delivered);
	for_each_armed(fault, id, FAULT_STALL)
		if (!id->injection.stalled && strikes_now(id, fault))
			stall(id, value_of(id, fault, FAULT_MS, OS_NEVER), stall_over);
	if (id->injection.stalled)
		return false;
	for_each_armed(fault, id, FAULT_TERMINATE) {
		if (!fault_has(fault, FAULT_RECEIVED) && id->qp->stream.state == RDMAP_OPEN &&
		    strikes_now(id, fault)) {
			rdmap_abort(&id->qp->stream, (uint16_t)value_of(id, fault, FAULT_CAUSE, 0),
				    "an injected fault");
			return connection_advance(id);
		}
	}
	return true;
}

/* The Reads of "acked" depend on timing, so no zero-length Read or Response counts. */
static bool ends_counted_message(const struct ddp_header *header, const uint8_t *payload,
				 size_t length)
{
	if (rdmap_opcode(header) == RDMAP_READ_REQUEST && length == RDMAP_READ_REQUEST_SIZE)
		return rdmap_read_request_parse(payload).size;
	return header->last && (length || rdmap_opcode(header) != RDMAP_READ_RESPONSE);
}

/* A Terminate that strikes on receipt returns the headers of the segment, as if it were bad. */
static void refuse_if_due(struct rnic_id *id, const struct ddp_segment *segment)
{
	struct rdmap_stream *stream = &id->qp->stream;

	for_each_armed(fault, id, FAULT_TERMINATE) {
		if (!fault_has(fault, FAULT_RECEIVED) || !is_due(id, fault, 0))
			continue;
		strike(id, fault);
		rdmap_send_first(stream);
		rdmap_refuse(stream, segment, (uint16_t)value_of(id, fault, FAULT_CAUSE, 0),
			     "an injected fault");
	}
}

static size_t receive_one(struct rnic_id *id, uint8_t *data, size_t length)
{
	struct rdmap_stream *stream = &id->qp->stream;
	struct ddp_segment segment;
	struct mpa_fpdu fpdu;
	bool counts;
	size_t used;

	if (mpa_deframe(&stream->rx.deframer, data, length, &fpdu) || !fpdu.size)
		return connection_ops.received(id, data, length);
	counts =
		stream->ready && ddp_segment_parse(fpdu.ulpdu, &segment) &&
		rdmap_opcode(&segment.header) != RDMAP_TERMINATE &&
		ends_counted_message(&segment.header, segment.payload.data, segment.payload.length);
	if (counts)
		refuse_if_due(id, &segment);
	used = connection_ops.received(id, data, fpdu.size);
	id->injection.received += counts && used;
	return used;
}

static size_t received(void *owner, uint8_t *data, size_t length)
{
	struct rnic_id *id = owner;
	size_t done = 0, used = 1;

	while (used && id->pipe && goes_on(id)) {
		used = receive_one(id, data + done, length - done);
		done += used;
	}
	if (id->pipe && id->injection.stalled)
		io_pipe_pause(id->pipe);
	return done;
}

/* @first_marker is where the FPDU's first marker falls, if it is long enough. */
static void corrupt(struct rnic_id *id, uint8_t *fpdu, size_t size, size_t first_marker)
{
	/* The FPDU that holds the byte after the count is the one to suffer. */
	uint64_t last_byte = id->qp->stream.counters.sent.bytes - 1;
	size_t crc_at = size - MPA_CRC_SIZE;

	for_each_armed(fault, id, FAULT_BAD_MARKER) {
		if (first_marker >= crc_at || !is_due(id, fault, last_byte))
			continue;
		strike(id, fault);
		/* RFC 5044 4.2: the pointer's two low bits do not count. */
		fpdu[first_marker + MPA_MARKER_SIZE - 1] ^= 4;
		store_le32(fpdu + crc_at, id->mode.crc ? crc32c(fpdu, crc_at) : 0);
		break;
	}
	for_each_armed(fault, id, FAULT_BAD_CRC) {
		if (!is_due(id, fault, last_byte))
			continue;
		strike(id, fault);
		fpdu[crc_at] ^= 1;
		break;
	}
}

static void writable(void *owner)
{
	struct rnic_id *id = owner;
	const struct rdmap_tx *tx = &id->qp->stream.tx;
	size_t first_marker = (0 - tx->framer.phase) % MPA_MARKER_INTERVAL;
	bool is_rtr = tx->rtr;
	uint8_t *fpdu;
	size_t size;

	if (!goes_on(id))
		return;
	size = connection_frame(id, 1, &fpdu);
	if (size && !is_rtr) {
		corrupt(id, fpdu, size, tx->framer.markers ? first_marker : SIZE_MAX);
		id->injection.messages += ends_counted_message(&tx->message.header, tx->header,
							       tx->message.source.length);
	}
	connection_advance(id);
}

static size_t up_to_next(const struct rnic_id *id, enum fault_kind kind, size_t length)
{
	for_each_armed(fault, id, kind)
		if (fault_has(fault, FAULT_BYTES))
			length = (size_t)min(length, id->injection.startup_bytes +
							     value_of(id, fault, FAULT_BYTES, 0) -
							     io_pipe_bytes_sent(id->pipe));
	return length;
}

static size_t allow(void *owner, size_t length)
{
	struct rnic_id *id = owner;
	const struct fault *tiny = next_armed(id, FAULT_TINY_WRITES, NULL);

	if (!goes_on(id))
		return 0;
	if (tiny) {
		uint64_t size = fault_value(plan_of(id), tiny, FAULT_SIZE, bytes_out(id), 1);

		length = (size_t)min(length, size);
	}
	return up_to_next(id, FAULT_STALL, up_to_next(id, FAULT_RESET, length));
}

static bool sent(void *owner)
{
	struct rnic_id *id = owner;
	bool more = connection_ops.sent(id);

	return id->pipe && goes_on(id) && more;
}

static void ended(void *owner, int err)
{
	connection_ops.ended(owner, err);
}

static const struct io_pipe_ops faulty_ops = {
	.received = received,
	.ended = ended,
	.writable = writable,
	.allow = allow,
	.sent = sent,
};

static void warn_if_harmless(struct rnic_id *id, enum fault_kind kind, bool bites, const char *lack)
{
	if (!bites && next_armed(id, kind, NULL))
		device_log(id->device, RNIC_LOG_WARNING,
			   "%s can do nothing on QP %u, which sends no %s", fault_name(kind),
			   id->qp->attr.qp_num, lack);
}

/* Refusals and crossed dials depend on timing, so a QP's next attempt keeps the number. */
static void number_attempt(struct rnic_id *id)
{
	if (!id->qp->attempt_serial)
		id->qp->attempt_serial = ++id->device->faults.connections;
	id->injection.serial = id->qp->attempt_serial;
}

/* One that was meant for this connection would have struck, had this end been the initiator. */
static void warn_if_misplaced(struct rnic_id *id, enum fault_kind kind)
{
	if (fault_find(plan_of(id), kind, id->injection.serial))
		device_log(
			id->device, RNIC_LOG_WARNING,
			"%s can do nothing on QP %u, which accepts; give it to the end that connects",
			fault_name(kind), id->qp->attr.qp_num);
}

void fault_arm_connection(struct rnic_id *id)
{
	const struct fault_plan *plan = plan_of(id);
	struct injection *injection = &id->injection;

	number_attempt(id);
	id->qp->attempt_serial = 0;
	warn_if_misplaced(id, FAULT_REJECT);
	warn_if_misplaced(id, FAULT_TIMEOUT);
	for (uint32_t i = 0; i < plan->count; i++)
		if (plan->faults[i].kind <= FAULT_LAST_IN_STREAM &&
		    fault_is_for(plan, &plan->faults[i], injection->serial))
			injection->armed |= 1U << i;
	if (!injection->armed)
		return;
	injection->startup_bytes = io_pipe_bytes_sent(id->pipe) + io_pipe_backlog(id->pipe);
	io_pipe_set_ops(id->pipe, &faulty_ops);
	warn_if_harmless(id, FAULT_BAD_CRC, id->mode.crc, "CRCs");
	warn_if_harmless(id, FAULT_BAD_MARKER, id->mode.send_markers, "markers");
}

static void connect_timed_out(struct io_timer *timer)
{
	id_end(container_of(timer, struct rnic_id, timer), -ETIMEDOUT,
	       "timed out by an injected fault");
}

bool fault_in_connect(struct rnic_id *id)
{
	const struct fault *reject, *timeout;

	number_attempt(id);
	reject = fault_find(plan_of(id), FAULT_REJECT, id->injection.serial);
	timeout = fault_find(plan_of(id), FAULT_TIMEOUT, id->injection.serial);
	if (reject || timeout)
		id->qp->attempt_serial = 0;
	if (id->candidate_count)
		id->peer = id->candidates[0];
	if (reject) {
		strike(id, reject);
		id->peer_frame.rejected = true;
		id_end(id, -ECONNREFUSED, "rejected by an injected fault");
	} else if (timeout) {
		strike(id, timeout);
		id_start_timer(
			id, (uint32_t)value_of(id, timeout, FAULT_MS, id->settings.startup_timeout),
			connect_timed_out);
	}
	return reject || timeout;
}
