/* SPDX-License-Identifier: BSD-2-Clause */
/* The trace hook shows the bytes of each pipe to the loop's trace. */
#include "io/internal.h"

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
	union os_address local, peer;

	if (!pipe->flow && !pipe->transport.ops->addresses(&pipe->transport, &local, &peer))
		check(pipe->loop,
		      trace_flow_open(pipe->loop->trace, os_address_sockaddr(&local),
				      os_address_sockaddr(&peer), pipe->active, &pipe->flow));
	return pipe->flow;
}

void io_trace_data(struct io_pipe *pipe, enum trace_direction direction, const uint8_t *data,
		   size_t length)
{
	if (pipe->loop->trace && length && has_flow(pipe))
		check(pipe->loop, trace_flow_data(pipe->flow, direction, data, length));
}

void io_trace_end(struct io_pipe *pipe, enum trace_direction direction, bool reset)
{
	if (pipe->loop->trace && pipe->flow)
		check(pipe->loop, trace_flow_end(pipe->flow, direction, reset));
}

void io_trace_close(struct io_pipe *pipe)
{
	int err = trace_flow_close(pipe->flow);

	pipe->flow = NULL;
	if (pipe->loop->trace)
		check(pipe->loop, err);
}

void io_trace_datagram(struct io_loop *loop, enum trace_direction direction,
		       const struct os_datagram *datagram)
{
	if (loop->trace)
		check(loop, trace_datagram(loop->trace, direction, datagram));
}
