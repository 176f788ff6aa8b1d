/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A trace writes the bytes of TCP connections to a pcapng file, and a flow is one connection in it.
 * The caller serialises the calls on one trace. Several traces, in one process or many, may name
 * the same file. Calls that can fail return 0 or a negative errno.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct os_datagram;
struct sockaddr;
struct trace;
struct trace_flow;

enum trace_direction {
	TRACE_SENT,
	TRACE_RECEIVED,
};

/* Opens a trace. If there is one at @path already, the new packets are added to it. */
int trace_open(const char *path, struct trace **trace);
/* Closes a trace that has no flows left. @trace may be NULL. */
void trace_close(struct trace *trace);

/* In a forked child, lets go of the file, so that nothing more is written. @trace may be NULL. */
void trace_leave_parent(struct trace *trace);

/* Explains @err as strerror() would, but also knows why trace_open() refuses a file. */
const char *trace_strerror(int err);

/*
 * Records the start of a connection, which this end made if @active. The addresses must both be
 * IPv4 or both be IPv6. If both ends trace to one file, the first to call this records for both.
 */
int trace_flow_open(struct trace *trace, const struct sockaddr *local, const struct sockaddr *peer,
		    bool active, struct trace_flow **flow);

/* Records what one send or receive moved, which may be hundreds of kilobytes. */
int trace_flow_data(struct trace_flow *flow, enum trace_direction direction, const uint8_t *data,
		    size_t length);

/* Records a FIN, or a @reset. */
int trace_flow_end(struct trace_flow *flow, enum trace_direction direction, bool reset);

/* Records any bytes that the flow still holds, and frees it. @flow may be NULL. */
int trace_flow_close(struct trace_flow *flow);

/* Records a UDP datagram, which belongs to no flow. */
int trace_datagram(struct trace *trace, enum trace_direction direction,
		   const struct os_datagram *datagram);

#endif
