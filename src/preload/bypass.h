/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * UCX and libfabric look at every device, and fall back to TCP or shared memory without a word. A
 * test then passes with no RDMA in it. Only at its exit is it known that a process has sent nothing
 * through the device, so that is when one line says so.
 */
#ifndef PRELOAD_BYPASS_H
#define PRELOAD_BYPASS_H

/* The code at @caller has asked for the list of devices. */
void bypass_note_look(const void *caller);
/* The process has tried to connect or accept. It has chosen the device, even with no data. */
void bypass_note_connect(void);
/* The process has tried to listen through rdma_cm. */
void bypass_note_listen(void);

#endif
