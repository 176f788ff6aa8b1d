/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Fault injection. verbs/, cm/ and datagram/ call these hooks. The protocols know nothing of it.
 *
 *   plan.c        which fault strikes which object   attempt.c   faults of an attempt to connect
 *   connection.c  faults in full operation           cq_delay.c  delayed completions
 *   packet.c      faults of UD and UC packets
 *
 * settings/fault_spec.c parses the "fault" setting.
 */
#ifndef FAULT_HOOKS_H
#define FAULT_HOOKS_H

#include <softrnic/cq.h>

#include "io/timer.h"

struct connection;
struct cq_source;

/* This is a connection's part in the device's fault plan. */
struct injection {
	uint64_t serial;
	uint32_t armed; /* the faults that are yet to strike it, a bit each */
	uint64_t startup_bytes;
	uint64_t messages, received;
	bool stalled;
	uint32_t waited_ms; /* how long a reset has waited for earlier bytes to arrive */
	struct io_timer timer;
};

/* Each of these counts an attempt to make such an object, and returns 0 or the error to inject. */
int fault_in_registration(struct rnic_device *device);
int fault_in_qp_creation(struct rnic_device *device);

/* Returns true if an injected fault takes the place of the id's attempt to connect. */
bool fault_in_connect(struct rnic_id *id);
/* Gives a connection that is entering full operation the faults that are meant for it. */
void fault_arm_connection(struct connection *connection);

struct packet_fate {
	bool is_dropped, is_repeated;
	bool is_postponed; /* it waits for the next to pass it, but only for @postpone_ms */
	uint32_t postpone_ms;
};

/* Counts a packet that a UD or UC QP is about to send, and says what is to happen to it. */
struct packet_fate fault_in_packet(struct rnic_qp *qp, bool may_postpone);

void fault_init_cq(struct rnic_cq *cq);
/* Adds the completion as a delayed one and returns true, if the device has the "delay" fault. */
bool fault_delay_completion(struct rnic_cq *cq, const struct rnic_wc *wc, struct cq_source *source);
/* Makes all of the queue's delayed completions ready at once. */
void fault_end_delays(struct rnic_cq *cq);

#endif
