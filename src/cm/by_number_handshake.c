/* SPDX-License-Identifier: BSD-2-Clause */
/* Dials the peer of a QP that is connected by number, and admits that peer when it dials. */
#include <string.h>

#include "cm/by_number.h"
#include "cm/loopback_mistake.h"
#include "util/bytes.h"
#include "util/error.h"

/* This is the Request's private data. A later version may append to it, or change the magic. */
enum sqp_layout {
	SQP_MAGIC = 0,
	SQP_TO_QP = 4,
	SQP_FROM_QP = 8,
	SQP_RNR_RETRY = 12, /* 8 bits, and then 24 for the time that the Request may be early */
	SQP_SIZE = 16,
};

static const uint8_t magic[4] = { 's', 'Q', 'P', 1 };

/* A Reject with this private data says that the sender's own Request is on its way. */
static const uint8_t crossed[4] = { 's', 'Q', 'X', 1 };
/* One with this says that the sender went to the error state before it was connected. */
static const uint8_t flushed[4] = { 's', 'Q', 'E', 1 };
/* One with this says that the sender has not named its peer in the time that the Request gave. */
static const uint8_t unready[4] = { 's', 'Q', 'N', 1 };

/* Returns the private data of the id's Request, or NULL if that is not meant for a QP number. */
static const uint8_t *sqp_of(const struct rnic_id *id)
{
	const struct mpa_startup *request = &id->handshake.peer_frame;

	if (request->private_data_length < SQP_SIZE ||
	    memcmp(request->private_data + SQP_MAGIC, magic, sizeof(magic)) != 0)
		return NULL;
	return request->private_data;
}

static bool was_rejected_as(const struct rnic_event *event, const uint8_t reason[static 4])
{
	const struct mpa_startup *reject = &event->id->handshake.peer_frame;

	return event->type == RNIC_EVENT_REJECTED && reject->private_data_length == 4 &&
	       memcmp(reject->private_data, reason, 4) == 0;
}

void by_number_configure(struct rnic_id *id)
{
	/* Either end may send first, which takes the RTR of revision 2. */
	id->settings.mpa_rev = 2;
	id->settings.rtr = MPA_RTR_ANY;
	id->settings.acked = true;
	/* A QP listens from the moment that it has a number, so a refusal is final. */
	id->settings.connect_retry = 0;
	/* What has completed has been placed, so a stopped peer can lose nothing by our going. */
	id->settings.patient_close = false;
	/* An end that has closed has no QP left to tell, and TIME-WAIT would use up the ports. */
	id->settings.quick_close = true;
	/* A QP's number holds its real TCP port. */
	id->settings.no_port_mapper = true;
}

static struct rnic_conn_param deepest(const struct rnic_qp *qp)
{
	return (struct rnic_conn_param){ .ird = qp->device->limits.max_ird,
					 .ord = qp->device->limits.max_ord };
}

void by_number_drop_id(struct rnic_qp *qp)
{
	struct by_number *by_number = qp->by_number;

	if (by_number->id)
		id_destroy(by_number->id);
	by_number->id = NULL;
	by_number->is_dialling = false;
}

/* The peer admits only the address that it was given. Any port will do, even one that is shared. */
static int bind_own_host(struct rnic_id *id)
{
	const union os_address *own = &id->device->qp_address.address;
	os_handle socket = os_socket_bind_host(own);

	if (socket < 0)
		return fail_errno(device_check_limit(id->device, socket), "cannot open a socket");
	id->addresses.socket = socket;
	id->addresses.bound = *own;
	return 0;
}

static int connect_id(struct rnic_qp *qp, struct rnic_id *id)
{
	const struct by_number *by_number = qp->by_number;
	uint8_t sqp[SQP_SIZE];
	struct rnic_conn_param param = deepest(qp);
	int err;

	memcpy(sqp + SQP_MAGIC, magic, sizeof(magic));
	store_be32(sqp + SQP_TO_QP, by_number->peer_qp_num);
	store_be32(sqp + SQP_FROM_QP, qp->attr.qp_num);
	store_be32(sqp + SQP_RNR_RETRY, qp->retries.rnr_retry << 24 | redial_ready_time(qp));
	param.private_data = sqp;
	param.private_data_len = sizeof(sqp);
	by_number_configure(id);
	id->settings.recv_wait = qp_rnr_wait(qp, qp->retries.rnr_retry);
	if (qp->stream.looped)
		return own_peer_connect(id, qp);
	err = bind_own_host(id);
	if (!err)
		err = id_resolve(id, &by_number->peer, 1);
	return err ? err : initiator_connect(id, qp, &param);
}

int by_number_dial(struct rnic_qp *qp)
{
	struct by_number *by_number = qp->by_number;
	int err;

	if (by_number->id || qp->peer_is_lost)
		return 0;
	err = id_create(qp->device, &by_number->listener->channel, qp, &by_number->id);
	if (!err)
		err = connect_id(qp, by_number->id);
	if (err) {
		/* A lack of descriptors has had its warning, which one for each QP would bury. */
		device_log(qp->device, err == -EMFILE ? RNIC_LOG_NOTICE : RNIC_LOG_WARNING,
			   "QP %u cannot dial QP %u: %s", qp->attr.qp_num, by_number->peer_qp_num,
			   rnic_last_error());
		by_number_drop_id(qp);
	}
	by_number->is_dialling = !err;
	return err;
}

static void dial_or_lose(struct rnic_qp *qp)
{
	if (by_number_dial(qp))
		lost_peer_begin(qp, 0);
}

/* If the sender gives up meanwhile, the id stays here, and admit() finds out when it accepts. */
static void keep_for_later(struct by_number *by_number, struct rnic_id *id)
{
	if (by_number->early[EARLY_REQUESTS - 1])
		id_destroy(by_number->early[EARLY_REQUESTS - 1]);
	for (size_t i = EARLY_REQUESTS - 1; i > 0; i--)
		by_number->early[i] = by_number->early[i - 1];
	by_number->early[0] = id;
}

/* Compares two hosts by the bytes of their addresses. */
static int compare_hosts(const union os_address *a, const union os_address *b)
{
	uint8_t a_bytes[OS_MAX_HOST_BYTES], b_bytes[OS_MAX_HOST_BYTES];
	size_t a_length = os_address_host(a, a_bytes), b_length = os_address_host(b, b_bytes);

	return a_length == b_length ? memcmp(a_bytes, b_bytes, a_length)
				    : (int)a_length - (int)b_length;
}

int by_number_compare_with_peer(const struct rnic_qp *qp)
{
	int order = compare_hosts(&qp->device->qp_address.address, &qp->by_number->peer);

	return order ? order : (int)qp->attr.qp_num - (int)qp->by_number->peer_qp_num;
}

bool by_number_peer_is_on_device(const struct rnic_qp *qp)
{
	return compare_hosts(&qp->device->qp_address.address, &qp->by_number->peer) == 0 &&
	       qp_find(qp->device, qp->by_number->peer_qp_num);
}

static bool is_the_peer(const struct by_number *by_number, const struct rnic_id *id)
{
	return load_be32(sqp_of(id) + SQP_FROM_QP) == by_number->peer_qp_num &&
	       compare_hosts(&id->addresses.peer, &by_number->peer) == 0;
}

static void admit(struct rnic_qp *qp, struct rnic_id *id)
{
	struct rnic_conn_param param = deepest(qp);

	id->settings.recv_wait = qp_rnr_wait(qp, sqp_of(id)[SQP_RNR_RETRY]);
	id->context = qp;
	if (responder_accept(id, qp, &param) == 0) {
		qp->by_number->id = id;
		return;
	}
	id_destroy(id);
	if (qp->may_dial)
		dial_or_lose(qp);
}

static void reject_as(struct rnic_id *id, const uint8_t reason[static 4])
{
	struct rnic_conn_param param = { .private_data = reason, .private_data_len = 4 };

	if (id->phase == ID_REQUESTED)
		responder_reject(id, &param);
	id_destroy(id);
}

/* The id stays among the early ones, as one whose sender has given up does. */
static void reject_if_unready(struct io_timer *timer)
{
	struct rnic_id *id = container_of(timer, struct rnic_id, handshake.timer);
	const struct rnic_qp *qp = qp_find(id->device, load_be32(sqp_of(id) + SQP_TO_QP));
	struct rnic_conn_param param = { .private_data = unready, .private_data_len = 4 };

	if (!qp->has_named_peer)
		responder_reject(id, &param);
}

static void limit_wait(struct rnic_id *id)
{
	uint32_t ms = load_be32(sqp_of(id) + SQP_RNR_RETRY) & MAX_READY_MS;

	if (ms && id->phase == ID_REQUESTED)
		handshake_start_timer(id, ms, reject_if_unready);
}

/* A QP whose peer has gone may be given any peer next, so it turns no Request away. */
static bool is_unwanted(const struct rnic_qp *qp, const struct rnic_id *id)
{
	if (!qp->has_named_peer)
		return qp->id != NULL;
	return qp->attr.state != RNIC_QPS_ERROR && !qp->peer_is_lost &&
	       !is_the_peer(qp->by_number, id);
}

/* A QP that has heard from its peer keeps the Request instead: that peer has been reset since. */
static bool failed_before_meeting(const struct rnic_qp *qp, const struct rnic_id *id)
{
	return qp->has_named_peer && qp->attr.state == RNIC_QPS_ERROR &&
	       !qp->stream.counters.received.fpdus && is_the_peer(qp->by_number, id);
}

/* Takes over the @id of a Request that names @qp. */
static void answer(struct rnic_qp *qp, struct rnic_id *id)
{
	struct by_number *by_number = qp->by_number;
	/* A peer that was reset first may dial a QP that is not idle. The Request then waits. */
	bool is_ready = qp->has_named_peer && qp->attr.state == RNIC_QPS_IDLE;

	if (is_unwanted(qp, id)) {
		id_destroy(id);
		return;
	}
	if (failed_before_meeting(qp, id)) {
		reject_as(id, flushed);
		return;
	}
	/*
	 * When both ends dial at once, the end that compares lower rejects the other's Request. The
	 * higher end waits for that Reject before it accepts. If it just dropped its own Request,
	 * that might still arrive after the lower QP had been reset, and be taken for a new one.
	 */
	if (!is_ready || (by_number->is_dialling && by_number_compare_with_peer(qp) > 0))
		keep_for_later(by_number, id);
	else if (by_number->is_dialling)
		reject_as(id, crossed);
	else
		admit(qp, id);
}

void by_number_review_early(struct rnic_qp *qp)
{
	struct rnic_id *early[EARLY_REQUESTS];

	memcpy(early, qp->by_number->early, sizeof(early));
	memset(qp->by_number->early, 0, sizeof(early));
	for (size_t i = 0; i < EARLY_REQUESTS && early[i]; i++)
		answer(qp, early[i]);
}

static void take_request(struct qp_listener *listener, struct rnic_id *id)
{
	const uint8_t *sqp = sqp_of(id);
	struct rnic_qp *qp = sqp ? qp_find(id->device, load_be32(sqp + SQP_TO_QP)) : NULL;

	if (!qp || !qp->by_number || qp->by_number->listener != listener) {
		id_destroy(id);
		return;
	}
	limit_wait(id);
	answer(qp, id);
}

static void after_failed_attempt(struct rnic_qp *qp, const struct rnic_event *event, bool dialled)
{
	if (was_rejected_as(event, flushed)) {
		redial_after_error(qp);
	} else if (was_rejected_as(event, unready)) {
		redial_after_unready(qp);
	} else if (was_rejected_as(event, crossed)) {
		redial_unless_dialled(qp);
	} else if (dialled && event->status == -ETIMEDOUT && qp->attr.state == RNIC_QPS_IDLE &&
		   ring_empty(&qp->stream.sq.ring)) {
		/* While nothing waits to be sent, a peer may take any time to name us. */
		by_number_drop_id(qp);
		dial_or_lose(qp);
	} else {
		lost_peer_begin(qp, 0);
	}
}

void by_number_handle_event(struct qp_listener *listener, const struct rnic_event *event)
{
	struct rnic_qp *qp = event->context;
	bool dialled;

	if (event->type == RNIC_EVENT_CONNECT_REQUEST)
		take_request(listener, event->id);
	/* A responder's id has no QP for its context until it is admitted. */
	if (!qp)
		return;
	dialled = qp->by_number->is_dialling;
	qp->by_number->is_dialling = false;
	/* The system refuses a dial from a loopback address to another host with EINVAL. */
	if (event->type == RNIC_EVENT_CONNECT_ERROR &&
	    (event->status == -ECONNREFUSED || event->status == -EINVAL))
		loopback_suspect(qp, &qp->by_number->peer, qp->by_number->peer_qp_num);
	else if (event->type != RNIC_EVENT_CONNECT_ERROR && !qp->stream.looped)
		qp->device->qp_address.has_met_peer = true;
	if (event->type == RNIC_EVENT_DISCONNECTED)
		lost_peer_begin(qp, qp->retries.retry_ms);
	else if (event->type != RNIC_EVENT_ESTABLISHED)
		after_failed_attempt(qp, event, dialled);
}
