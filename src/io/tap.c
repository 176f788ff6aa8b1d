/* SPDX-License-Identifier: BSD-2-Clause */
/* Shows a stream's bytes to the trace. */
#include <errno.h>

#include "io/socket.h"
#include "io/transfer.h"

static void check(struct io_loop *loop, int err)
{
	if (!err)
		return;
	loop->trace = NULL;
	loop->trace_failed(loop, err);
}

/* A flow begins with its first bytes, since only a connected socket has both its addresses. */
static bool has_flow(struct io_stream *stream)
{
	union io_address local, peer;

	if (!stream->flow && !io_socket_local(stream->watch.fd, &local) &&
	    !io_socket_peer(stream->watch.fd, &peer))
		check(stream->loop, trace_flow_open(stream->loop->trace, &local.any, &peer.any,
						    stream->active, &stream->flow));
	return stream->flow;
}

void io_tap_data(struct io_stream *stream, enum trace_direction direction, const uint8_t *data,
		 size_t length)
{
	if (stream->loop->trace && length && has_flow(stream))
		check(stream->loop, trace_flow_data(stream->flow, direction, data, length));
}

void io_tap_end(struct io_stream *stream, enum trace_direction direction, bool reset)
{
	if (stream->loop->trace && stream->flow)
		check(stream->loop, trace_flow_end(stream->flow, direction, reset));
}
