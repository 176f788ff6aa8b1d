/* SPDX-License-Identifier: BSD-2-Clause */
#include "cm/id.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

static void name_id(struct rnic_id *id, struct rnic_event *taken)
{
	taken->id = id;
	taken->context = id->context;
}

static void describe_request(struct event *event, struct rnic_event *taken)
{
	struct rnic_id *id = container_of(event, struct rnic_id, request);

	taken->listener = id->listener;
	if (id->listener)
		listener_hand_out(id);
	name_id(id, taken);
}

static void describe_outcome(struct event *event, struct rnic_event *taken)
{
	name_id(container_of(event, struct rnic_id, outcome), taken);
}

static void describe_disconnected(struct event *event, struct rnic_event *taken)
{
	name_id(container_of(event, struct rnic_id, disconnected), taken);
}

struct rnic_id *id_new(struct rnic_device *device, const struct connection_settings *settings)
{
	struct rnic_id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;
	id->device = device;
	id->settings = *settings;
	id->fd = OS_NO_HANDLE;
	id->peer_frame.ird = id->peer_frame.ord = MPA_DEPTH_UNSTATED;
	channel_init(&id->own_channel, device, false);
	id->channel = &id->own_channel;
	id->channel->users++;
	event_init(&id->request, describe_request);
	event_init(&id->outcome, describe_outcome);
	event_init(&id->disconnected, describe_disconnected);
	io_timer_init(&id->timer, NULL);
	io_timer_init(&id->injection.timer, NULL);
	list_init(&id->handshakes.ids);
	list_init(&id->requests.ids);
	return id;
}

void id_free(struct rnic_id *id)
{
	listener_forget(id);
	event_cancel(&id->request);
	event_cancel(&id->outcome);
	event_cancel(&id->disconnected);
	id->channel->users--;
	channel_free(&id->own_channel);
	os_socket_close(id->fd);
	free(id);
}

void id_set_channel(struct rnic_id *id, struct rnic_channel *channel)
{
	id->channel->users--;
	id->channel = channel ? channel : &id->own_channel;
	id->channel->users++;
	event_move(&id->request, id->channel);
	event_move(&id->outcome, id->channel);
	event_move(&id->disconnected, id->channel);
	listener_move_requests(id);
}

void id_start_timer(struct rnic_id *id, uint32_t ms, void (*expired)(struct io_timer *timer))
{
	id->timer.expired = expired;
	if (ms == SETTING_FOREVER)
		id_stop_timer(id);
	else
		io_timer_start(&id->device->loop, &id->timer, ms * OS_MS);
}

void id_stop_timer(struct rnic_id *id)
{
	io_timer_stop(&id->device->loop, &id->timer);
}

static void describe_mode(const struct rnic_id *id, struct text *text)
{
	static const char *const markers[] = { "no markers", "markers sent", "markers received",
					       "markers both ways" };
	static const char *const rtrs[] = {
		[0] = "client-server",
		[MPA_RTR_SEND] = "Send RTR",
		[MPA_RTR_WRITE] = "Write RTR",
		[MPA_RTR_READ] = "Read RTR",
	};
	const struct mpa_mode *mode = &id->mode;

	text_add(text, "MPA revision %u, %s, %s, %s, IRD %u, ORD %u, MULPDU %u%s",
		 id->peer_frame.revision, mode->crc ? "CRC" : "no CRC",
		 markers[mode->send_markers + 2 * mode->receive_markers], rtrs[mode->rtr],
		 mode->ird, mode->ord, id->mulpdu, id->acked ? ", acked" : "");
}

static void describe(const struct rnic_id *id, struct text *text)
{
	if (id->phase == ID_CLOSED)
		text_add(text, "%s", id->ending);
	else if (id->established)
		describe_mode(id, text);
	else if (id->phase == ID_REQUESTED)
		text_add(text, "waiting to be accepted or rejected");
	else if (id->phase == ID_LISTENING)
		text_add(text, "listening");
	else
		text_add(text, id->phase == ID_IDLE ? "not connected" : "connecting");
}

static void log_state(const struct rnic_id *id, const struct rnic_qp *qp, enum rnic_log_level level)
{
	char line[2 * RNIC_SENTENCE_MAX];
	struct text text = { line, sizeof(line), 0 };

	if (!device_logs(id->device))
		return;
	if (qp)
		text_add(&text, "QP %u, ", qp->attr.qp_num);
	text_add(&text, "peer ");
	os_address_describe(&id->peer, &text);
	text_add(&text, id->phase == ID_CLOSED ? ": " : ": connected: ");
	describe(id, &text);
	device_log(id->device, level, "%s", line);
}

void id_establish(struct rnic_id *id)
{
	id_stop_timer(id);
	id->phase = ID_OPEN;
	id->established = true;
	id->mode = id->qp->stream.mode;
	event_raise(&id->outcome, id->channel, RNIC_EVENT_ESTABLISHED, 0);
	log_state(id, id->qp, RNIC_LOG_INFO);
}

static void release_connection(struct rnic_id *id)
{
	bool in_full_operation = id->phase >= ID_STARTING;

	id_stop_timer(id);
	io_timer_stop(&id->device->loop, &id->injection.timer);
	/* RFC 5044 8: a startup that fails closes at once. */
	if (id->pipe && in_full_operation)
		io_pipe_close(id->pipe, id->settings.linger * OS_MS);
	else if (id->pipe)
		io_pipe_abort(id->pipe);
	id->pipe = NULL;
	if (!id->qp)
		return;
	id->qp->id = NULL;
	if (in_full_operation)
		qp_enter_error(id->qp, id->status == -ECANCELED ? 0 : id->status);
	id->qp = NULL;
}

void id_end(struct rnic_id *id, int status, const char *format, ...)
{
	const struct rnic_qp *qp = id->qp;
	enum rnic_log_level level = status ? RNIC_LOG_NOTICE : RNIC_LOG_INFO;
	va_list args;

	va_start(args, format);
	vsnprintf(id->ending, sizeof(id->ending), format, args);
	va_end(args);
	if (qp && id->phase >= ID_STARTING && qp->stream.state == RDMAP_ENDED)
		level = RNIC_LOG_WARNING;
	id->status = status;
	release_connection(id);
	id->phase = ID_CLOSED;
	log_state(id, qp, level);

	if (id->listener)
		id_free(id);
	else if (id->established)
		event_raise(&id->disconnected, id->channel, RNIC_EVENT_DISCONNECTED, status);
	else
		event_raise(&id->outcome, id->channel,
			    id->peer_frame.rejected ? RNIC_EVENT_REJECTED
						    : RNIC_EVENT_CONNECT_ERROR,
			    status);
}

void id_give_up(struct rnic_id *id)
{
	if (!id->pipe && !id->qp)
		return;
	if (id->established)
		id_end(id, 0, "closed by this end");
	else
		id_end(id, -ECANCELED, "given up by this end before it was established");
}

static bool has_outcome(void *subject)
{
	const struct rnic_id *id = subject;

	return !id_blocks(id) || id->established || id->phase == ID_CLOSED ||
	       id->phase == ID_REQUESTED;
}

int id_await_outcome(struct rnic_id *id)
{
	id_wait(id, OS_NEVER, has_outcome);
	if (!id_blocks(id))
		return 0;
	event_cancel(&id->request);
	event_cancel(&id->outcome);
	return id->established || id->phase == ID_REQUESTED ? 0
							    : fail(id->status, "%s", id->ending);
}

int rnic_create_id(struct rnic_device *device, struct rnic_channel *channel, void *context,
		   struct rnic_id **id)
{
	struct rnic_id *made;

	if (!device || !id)
		return fail_null();
	if (channel_check_device(channel, device))
		return -EINVAL;
	made = id_new(device, &device->settings);
	if (!made)
		return fail_memory();
	made->context = context;
	*id = made;
	device_lock(device);
	id_set_channel(made, channel);
	device->objects++;
	return device_unlock(device, 0);
}

int rnic_destroy_id(struct rnic_id *id)
{
	struct rnic_device *device;

	if (!id)
		return 0;
	device = id->device;
	device_lock(device);
	connection_catch_up(device, id);
	if (id->phase == ID_LISTENING)
		listener_close(id);
	/* A bare close would look like a peer that lacks revision 2, and be tried again. */
	if (id->phase == ID_REQUESTED)
		responder_reject(id, NULL);
	id_give_up(id);
	device->objects--;
	id_free(id);
	return device_unlock(device, 0);
}

int rnic_migrate_id(struct rnic_id *id, struct rnic_channel *channel)
{
	if (!id)
		return fail_null();
	if (channel_check_device(channel, id->device))
		return -EINVAL;
	device_lock(id->device);
	id_set_channel(id, channel);
	/* A call that blocks on the id now has a channel to leave the outcome to. */
	io_loop_wake(&id->device->loop, &id->own_channel.raised);
	return device_unlock(id->device, 0);
}

int rnic_set_id_context(struct rnic_id *id, void *context)
{
	if (!id)
		return fail_null();
	device_lock(id->device);
	id->context = context;
	return device_unlock(id->device, 0);
}

int rnic_set_id_option(struct rnic_id *id, const char *name, const char *value)
{
	int err;

	if (!id)
		return fail_null();
	device_lock(id->device);
	if (id->qp)
		err = fail(-EISCONN, "an id's settings are fixed once it connects or accepts");
	else
		err = settings_set_for_connection(&id->settings, name, value);
	if (!err && id->pipe)
		startup_tune(id);
	return device_unlock(id->device, err);
}

static enum rnic_id_state state_of(enum id_phase phase)
{
	switch (phase) {
	case ID_IDLE:
		return RNIC_ID_IDLE;
	case ID_LISTENING:
		return RNIC_ID_LISTENING;
	case ID_REQUESTED:
		return RNIC_ID_REQUESTED;
	case ID_OPEN:
	case ID_CLOSING:
		return RNIC_ID_ESTABLISHED;
	case ID_CLOSED:
		return RNIC_ID_CLOSED;
	default:
		return RNIC_ID_CONNECTING;
	}
}

int rnic_query_id(struct rnic_id *id, struct rnic_id_attr *attr)
{
	if (!id || !attr)
		return fail_null();
	device_lock(id->device);
	*attr = (struct rnic_id_attr){
		.state = state_of(id->phase),
		.status = id->status,
		.private_data_len = (uint32_t)id->peer_frame.private_data_length,
		.peer_ird = id->peer_frame.ird,
		.peer_ord = id->peer_frame.ord,
		.mpa_revision = id->peer_frame.revision,
		.initiator = id->mode.initiator,
		.crc = id->mode.crc,
		.markers_sent = id->mode.send_markers,
		.markers_received = id->mode.receive_markers,
		.acked = id->acked,
		.rtr = id->established ? (enum rnic_rtr)id->mode.rtr : RNIC_RTR_NONE,
		.ird = id->mode.ird,
		.ord = id->mode.ord,
		.mulpdu = id->mulpdu,
	};
	memcpy(&attr->local_addr, &id->local, sizeof(id->local));
	memcpy(&attr->peer_addr, &id->peer, sizeof(id->peer));
	memcpy(attr->private_data, id->peer_private_data, attr->private_data_len);
	return device_unlock(id->device, 0);
}

uint16_t rnic_id_port(struct rnic_id *id)
{
	if (!id)
		return 0;
	device_lock(id->device);
	return (uint16_t)device_unlock(id->device, os_address_port(&id->local));
}

int rnic_describe_id(struct rnic_id *id, char *text, size_t size)
{
	struct text sentence = { text, size, 0 };

	if (!id || (size && !text))
		return fail_null();
	device_lock(id->device);
	describe(id, &sentence);
	return device_unlock(id->device, (int)sentence.length);
}
