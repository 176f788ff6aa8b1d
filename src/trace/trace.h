/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes the bytes of TCP connections as a pcapng file. The caller serialises the calls on one
 * trace; several traces, in one process or many, may name the same file.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sockaddr;
struct trace;
struct trace_flow;

enum trace_direction {
	TRACE_SENT,
	TRACE_RECEIVED,
};

/* These return 0 or a negative errno. A trace that is already at @path is added to. */
int trace_open(const char *path, struct trace **trace);
void trace_close(struct trace *trace);

/* Like strerror(-@err), but knows why trace_open() refuses a file. */
const char *trace_strerror(int err);

/*
 * A connection is up. @active: this end made it. Both addresses are AF_INET, or both AF_INET6.
 * If both ends trace to one file, the first to call this records the connection for both.
 */
int trace_flow_open(struct trace *trace, const struct sockaddr *local, const struct sockaddr *peer,
		    bool active, struct trace_flow **flow);

/* What one send or receive moved, which may be hundreds of kilobytes. */
int trace_flow_data(struct trace_flow *flow, enum trace_direction direction, const uint8_t *data,
		    size_t length);

/* A FIN, or a reset. */
int trace_flow_end(struct trace_flow *flow, enum trace_direction direction, bool reset);

void trace_flow_close(struct trace_flow *flow);

#endif
