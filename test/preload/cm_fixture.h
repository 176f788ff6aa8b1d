/* SPDX-License-Identifier: BSD-2-Clause */
/* Steps of rdma_cm on loopback, for tests that need several ids. All ids share one channel. */
#ifndef TEST_PRELOAD_CM_FIXTURE_H
#define TEST_PRELOAD_CM_FIXTURE_H

#include "fixture.h"

struct sockaddr_in loopback_at(__be16 port);
struct rdma_cm_id *new_id(void);
/* Returns a copy of the event, which lasts until the next. */
const struct rdma_cm_event *await_whole_cm_event(enum rdma_cm_event_type type);
/* Returns the event's id. */
struct rdma_cm_id *await_cm_event(enum rdma_cm_event_type type);
struct rdma_cm_id *new_listener(int backlog);
/* Returns an id that is ready for its QP. */
struct rdma_cm_id *resolve(struct sockaddr *peer);
void equip(struct rdma_cm_id *id, struct end *end);
/* Takes the next request, and accepts it with b. */
struct rdma_cm_id *accept_with_b(void);
/* Connects a to b. */
void join_by_cm(void);

#endif
