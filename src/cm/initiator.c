/* SPDX-License-Identifier: BSD-2-Clause */
/* Startup as initiator: connect, send the MPA Request, and take the Reply (RFC 5044 7.1.2). */
#include <string.h>

#include "cm/id.h"
#include "util/error.h"

static void dial(struct rnic_id *id);

static void drop_stream(struct rnic_id *id)
{
	if (id->pipe)
		io_pipe_abort(id->pipe);
	id->pipe = NULL;
}

/* Moves on to the name's next address, if it has one. */
static bool next_candidate(struct rnic_id *id, int err)
{
	char peer[64];

	if (id->candidate + 1 >= id->candidate_count) {
		os_address_describe(&id->peer, &(struct text){ peer, sizeof(peer), 0 });
		id_end(id, err, "cannot connect to %s: %s", peer, strerror(-err));
		return false;
	}
	drop_stream(id);
	id->candidate++;
	return true;
}

static void timed_out(struct io_timer *timer)
{
	struct rnic_id *id = container_of(timer, struct rnic_id, timer);

	if (id->phase == ID_AWAITING_REPLY)
		id_end(id, -ETIMEDOUT, "timed out: no whole MPA Reply came within %u ms",
		       id->settings.startup_timeout);
	else if (next_candidate(id, -ETIMEDOUT))
		dial(id);
}

static bool request_sent(void *owner)
{
	struct rnic_id *id = owner;

	id->phase = ID_AWAITING_REPLY;
	id_start_timer(id, id->settings.startup_timeout, timed_out);
	return false;
}

static void ended(void *owner, int err)
{
	struct rnic_id *id = owner;
	bool closed = !err || err == -ECONNRESET;

	if (closed && id->offer.revision >= 2 && !io_pipe_bytes_received(id->pipe) &&
	    !id->adopted) {
		/* RFC 6581 10: a responder that knows only revision 1 closes, so try that. */
		id->offer.revision = 1;
		drop_stream(id);
		dial(id);
	} else if (closed) {
		id_end(id, -ECONNRESET, "the peer closed the connection before a whole MPA Reply");
	} else if (id->phase == ID_AWAITING_REPLY) {
		id_end(id, err, "lost before the MPA Reply: %s", strerror(-err));
	} else if (next_candidate(id, err)) {
		dial(id);
	}
}

/* RFC 6581 8 and 9: from here on, a failure is told to the peer in a Terminate. */
static void enter_full_operation(struct rnic_id *id)
{
	struct rdmap_stream *stream = &id->qp->stream;
	struct mpa_mode mode;
	enum mpa_error error = mpa_take_reply(&id->offer, &id->peer_frame, &mode);
	bool reserved = rdmap_reserve(stream, &mode);

	connection_start(id, &mode);
	if (error == MPA_ERR_IRD)
		rdmap_abort(stream, RDMAP_MPA_CAUSE(error),
			    "the peer's ORD is above our largest IRD");
	else if (error)
		rdmap_abort(stream, RDMAP_MPA_CAUSE(error),
			    "the peer takes no RTR that we offered");
	else if (!reserved)
		rdmap_abort(stream, RDMAP_MPA_CAUSE(MPA_ERR_LOCAL), "out of memory");
	/* Nothing was established, whatever an RTR would have said. */
	stream->ready = stream->state != RDMAP_ENDED;
}

static size_t receive_reply(void *owner, uint8_t *data, size_t length)
{
	struct rnic_id *id = owner;
	struct mpa_startup reply;
	size_t size;
	const char *problem = mpa_startup_parse(MPA_REPLY, data, length, &reply, &size);

	if (!problem && !size)
		return 0;
	if (!problem && reply.revision > id->offer.revision)
		problem = "the peer answered a revision 1 Request with revision 2";
	if (problem) {
		id_end(id, -EPROTO, "%s", problem);
		return length;
	}
	startup_keep_peer_frame(id, &reply);
	if (reply.rejected) {
		id_end(id, -ECONNREFUSED, "rejected by the peer");
		return length;
	}
	enter_full_operation(id);
	/* Some responders send FPDUs at once, despite RFC 5044 7.1.2 rule 4. */
	return size + io_pipe_pass_on(id->pipe, data + size, length - size);
}

static const struct io_pipe_ops startup_ops = {
	.received = receive_reply,
	.ended = ended,
	.sent = request_sent,
};

static int send_request(struct rnic_id *id, os_handle fd)
{
	int err = startup_open_stream(id, fd, true, &startup_ops);

	if (err)
		return err;
	id->phase = ID_DIALING;
	id_start_timer(id, id->settings.startup_timeout, timed_out);
	/* TCP takes it once it has connected. */
	startup_send(id, mpa_make_request(&id->offer));
	return 0;
}

static int dial_candidate(struct rnic_id *id)
{
	const union os_address *peer = &id->candidates[id->candidate];
	enum os_family bound = os_address_family(&id->bound);
	enum os_family family = bound ? bound : os_address_family(peer);
	os_handle fd = id->fd;
	int err;

	id->fd = OS_NO_HANDLE;
	id->peer = *peer;
	if (fd < 0)
		fd = bound ? os_socket_bind(&id->bound, false) : os_socket_open(family);
	if (fd < 0)
		return fd;
	err = os_socket_connect(fd, family, peer);
	if (!err)
		err = send_request(id, fd);
	if (err)
		os_socket_close(fd);
	return err;
}

static void dial(struct rnic_id *id)
{
	int err;

	do
		err = dial_candidate(id);
	while (err && next_candidate(id, err));
}

static int check_can_connect(const struct rnic_id *id)
{
	if (!id_may_connect(id))
		return fail(-EINVAL, "the id is already in use");
	if (!id->candidate_count && !id->adopted)
		return fail(-EDESTADDRREQ, "the id has no peer: resolve an address first");
	return 0;
}

static int start(struct rnic_id *id, struct rnic_qp *qp, const struct rnic_conn_param *param)
{
	int err = check_can_connect(id);

	if (!err)
		err = startup_check_qp(id, qp);
	if (!err)
		err = startup_make_offer(id, param, NULL);
	if (err)
		return err;
	err = id->adopted ? send_request(id, id->fd) : 0;
	if (err)
		return fail_errno(err, "cannot start on the socket");

	event_cancel(&id->outcome);
	id->phase = ID_DIALING;
	id->status = 0;
	id->candidate = 0;
	id->peer_frame =
		(struct mpa_startup){ .ird = MPA_DEPTH_UNSTATED, .ord = MPA_DEPTH_UNSTATED };
	id->qp = qp;
	qp->id = id;
	if (fault_in_connect(id))
		drop_stream(id);
	else if (!id->adopted)
		dial(id);
	return id_await_outcome(id);
}

int rnic_connect(struct rnic_id *id, struct rnic_qp *qp, const struct rnic_conn_param *param)
{
	if (!id || !qp)
		return fail_null();
	device_lock(id->device);
	return device_unlock(id->device, start(id, qp, param));
}
