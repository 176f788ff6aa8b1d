/* SPDX-License-Identifier: BSD-2-Clause */
/* What an id does differently once the program has made it one of RoCE's. See <softrnic/roce.h>. */
#include <stdlib.h>

#include "cm/id.h"
#include "cm/qp_address.h"
#include "cm/roce_trailer.h"
#include "util/error.h"

/*
 * Linux takes from half a second to two. The event must not come at once, because many programs
 * fail on any that they do not know, and count on having destroyed the id by then.
 */
#define TIMEWAIT_MS 1000

#define KNOWN_FLAGS \
	(RNIC_ROCE_SRQ | RNIC_ROCE_FLOW_CONTROL | RNIC_ROCE_OTHER_QP | RNIC_ROCE_LATE_ESTABLISH)

struct roce_id {
	struct rnic_id *id;
	struct rnic_roce_param param;
	uint32_t least_recv_wait; /* the "recv-wait" that the id had */
	bool has_response;	  /* RNIC_EVENT_CONNECT_RESPONSE has been raised */
	bool is_disconnected;	  /* the program has called rnic_disconnect() */
	struct io_timer timewait;
	struct event response, timewait_exit;
};

static void end_timewait(struct io_timer *timer)
{
	struct roce_id *roce = container_of(timer, struct roce_id, timewait);

	event_raise(&roce->timewait_exit, roce->id->channel, RNIC_EVENT_TIMEWAIT_EXIT, 0);
}

static int set_param(struct rnic_id *id, const struct rnic_roce_param *param)
{
	if (!device_is_roce(id->device) || id_blocks(id))
		return fail(-EINVAL, "that needs a RoCE device, and an id with a channel");
	if (id->qp || id->connection.was_established)
		return fail(-EISCONN, "the id has connected or accepted already");
	if (!id->roce) {
		id->roce = calloc(1, sizeof(*id->roce));
		if (!id->roce)
			return fail_memory();
		id->roce->id = id;
		id->roce->least_recv_wait =
			device_is_strict(id->device) ? 0 : id->settings.recv_wait;
		io_timer_init(&id->roce->timewait, end_timewait);
		event_init(&id->roce->response, &id->events);
		event_init(&id->roce->timewait_exit, &id->events);
	}
	id->roce->param = *param;
	/* As on InfiniBand, a completion means that the data is there, so a close need not wait. */
	id->settings.acked = true;
	id->settings.patient_close = false;
	return 0;
}

int rnic_set_roce_param(struct rnic_id *id, const struct rnic_roce_param *param)
{
	BEGIN_CALL();
	if (!id || !param)
		return fail_null();
	if (uses_reserved(param))
		return fail_reserved();
	if (param->flags & ~(uint32_t)KNOWN_FLAGS || param->qp_num > QP_NUM_MASK ||
	    param->rnr_retry_count > RNIC_RNR_RETRY_FOREVER)
		return fail(-EINVAL,
			    "a flag is unknown, or qp_num or rnr_retry_count is too large");
	device_lock(id->device);
	return device_unlock(id->device, set_param(id, param));
}

int rnic_query_roce_param(struct rnic_id *id, struct rnic_roce_param *param)
{
	REFUSE_REENTRY();
	const struct handshake *handshake;

	if (!id || !param)
		return fail_null();
	handshake = &id->handshake;
	device_lock(id->device);
	if (!handshake->peer_has_trailer)
		return device_unlock(id->device, fail(-ENODATA, "the peer has sent none"));
	*param = roce_trailer_parse(handshake->peer_private_data +
				    handshake->peer_frame.private_data_length);
	return device_unlock(id->device, 0);
}

void roce_free(struct rnic_id *id)
{
	if (!id->roce)
		return;
	io_timer_stop(&id->device->loop, &id->roce->timewait);
	free(id->roce);
}

void roce_forget_attempt(struct rnic_id *id)
{
	id->roce->has_response = id->roce->is_disconnected = false;
	event_cancel(&id->roce->response);
}

void roce_make_trailer(struct rnic_id *id, uint8_t *trailer)
{
	union os_address address = { 0 };

	/* A wrong "qp-address" has had its warning, and this connection does not need one. */
	qp_address_get(id->device, &address);
	roce_trailer_encode(&id->roce->param, &address, trailer);
}

/* A program that counts on being quick enough to need no retries may not be so in software. */
void roce_set_recv_wait(struct rnic_id *id)
{
	id->settings.recv_wait = max(qp_rnr_wait(id->qp, id->roce->param.rnr_retry_count),
				     id->roce->least_recv_wait);
}

void roce_start_connection(struct rnic_id *id)
{
	rdmap_act_as_infiniband(&id->qp->stream, false);
	id->qp->allows_no_rnr_retry = !id->roce->param.rnr_retry_count;
	roce_set_recv_wait(id);
}

void roce_take_reply(struct rnic_id *id)
{
	struct roce_id *roce = id->roce;

	/* An id may have lost its channel since, and then nothing would tell the program. */
	if (!(roce->param.flags & RNIC_ROCE_LATE_ESTABLISH) || id_blocks(id) ||
	    id->qp->stream.state == RDMAP_ENDED)
		return;
	first_fpdu_hold_rtr(&id->connection);
	roce->has_response = true;
	event_raise(&roce->response, id->channel, RNIC_EVENT_CONNECT_RESPONSE, 0);
}

bool roce_has_response(const struct rnic_id *id)
{
	return id->roce && id->roce->has_response;
}

int rnic_establish(struct rnic_id *id)
{
	BEGIN_CALL();
	if (!id)
		return fail_null();
	if (id->device->loop.inherited)
		return fail_inherited();
	device_lock(id->device);
	if (!roce_has_response(id))
		return device_unlock(id->device, fail(-EINVAL, "the id has had no response"));
	if (id->phase == ID_CONNECTED && id->connection.holds_rtr)
		first_fpdu_release_rtr(&id->connection);
	return device_unlock(id->device, 0);
}

void roce_disconnect(struct rnic_id *id)
{
	struct roce_id *roce = id->roce;

	if (id->qp)
		id->qp->type->finish_io(id->qp);
	id_give_up(id);
	if (id->connection.was_established && !roce->is_disconnected && !id->device->loop.inherited)
		device_start_timer(id->device, &roce->timewait, TIMEWAIT_MS);
	roce->is_disconnected = true;
}
