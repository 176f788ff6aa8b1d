/* SPDX-License-Identifier: BSD-2-Clause */
/* Shows a pipe's bytes to the trace. */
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
static bool has_flow(struct io_pipe *pipe)
{
	union io_address local, peer;

	if (!pipe->flow && !io_socket_local(pipe->watch.fd, &local) &&
	    !io_socket_peer(pipe->watch.fd, &peer))
		check(pipe->loop, trace_flow_open(pipe->loop->trace, &local.any, &peer.any,
						  pipe->active, &pipe->flow));
	return pipe->flow;
}

void io_tap_data(struct io_pipe *pipe, enum trace_direction direction, const uint8_t *data,
		 size_t length)
{
	if (pipe->loop->trace && length && has_flow(pipe))
		check(pipe->loop, trace_flow_data(pipe->flow, direction, data, length));
}

void io_tap_end(struct io_pipe *pipe, enum trace_direction direction, bool reset)
{
	if (pipe->loop->trace && pipe->flow)
		check(pipe->loop, trace_flow_end(pipe->flow, direction, reset));
}
