/* SPDX-License-Identifier: BSD-2-Clause */
/* The device owns every other object, and the lock of its main loop guards them all. */
#ifndef VERBS_DEVICE_H
#define VERBS_DEVICE_H

#include <softrnic/device.h>

#include "fault/plan.h"
#include "io/loop.h"
#include "os/address.h"
#include "portmap/portmap.h"
#include "rdmap/held.h"
#include "settings/settings.h"
#include "stat/hooks.h"
#include "util/hash.h"
#include "verbs/call.h"
#include "verbs/channel.h"
#include "verbs/group.h"
#include "verbs/run.h"

/* cm/qp_address.c and cm/by_number_listener.c keep this, for the QPs that need no id. */
struct qp_address {
	char name[OS_PATH_MAX];	  /* the "qp-address" setting */
	union os_address address; /* what that name resolved to, once it has been needed */
	bool is_invalid;
	bool has_met_peer;	    /* a QP has had an answer from some other */
	struct qp_listener *newest; /* the listener that gives out the next QP number, or NULL */
	unsigned int issued;	    /* the next listener goes on from where the last one stopped */
};

/* cm/loopback_mistake.c keeps this, about one QP that has not found its peer. */
struct loopback_suspicion {
	struct io_timer timer;
	uint32_t qp_num, peer_qp_num;
	union os_address peer;
	bool is_reported;
};

/* cm/address.c keeps this count of the ports that were chosen before their ids connected. */
struct port_reservations {
	uint64_t count;
	uint64_t renewal; /* the time at which the count starts again */
};

struct rnic_device {
	struct io_loop loop;
	struct connection_settings settings; /* new ids start with these */
	struct rnic_device_attr limits;
	uint32_t objects;  /* the number of its PDs, CQs, channels and ids */
	uint32_t drainers; /* the threads that wait for peers to read, before it is closed */

	/* Each of these objects is numbered from 1, so that a report can name it. */
	struct list cqs, srqs, ids;
	uint64_t cqs_made, srqs_made, ids_made;

	struct list channels;
	struct rnic_channel async;
	struct os_condition acked; /* an object's last event has been acknowledged */

	struct hash stags;
	uint32_t entropy[64];
	uint32_t entropy_left;

	struct hash qps;
	uint32_t last_qp_num;
	uint64_t qps_made;
	struct rdmap_hold_budget hold_budget;
	struct run_member member;
	struct groups groups;

	_Atomic uint32_t problems_reported; /* a bit for each enum portability_problem */
	bool limit_reported;		    /* the log has said that descriptors have run out */
	bool siw_hint_given;		    /* the log has advised "first-fpdu-delay" */
	struct faults faults;

	struct trace *trace;
	rnic_log_fn *log;
	void *log_context;
	struct qp_address qp_address;
	struct loopback_suspicion suspicion;
	struct datagrams *datagrams; /* NULL until it has had a UD or UC QP */
	/* Their packets are retired once acknowledged or given up. These are read with no lock. */
	atomic_uint packets_queued, packets_retired;
	struct port_reservations reservations;
	struct portmap portmap;
	struct stat_device stat;
};

#define device_assert_locked(device) io_loop_assert_locked(&(device)->loop)

static inline void device_lock(struct rnic_device *device)
{
	io_loop_lock(&device->loop);
}

/* Does the I/O that has come up, and returns @result, so that a call can end with it. */
static inline int device_unlock(struct rnic_device *device, int result)
{
	io_loop_unlock(&device->loop);
	return result;
}

/* Returns the channel for an object's asynchronous events. The program may have @chosen one. */
static inline struct rnic_channel *device_async_channel(struct rnic_device *device,
							struct rnic_channel *chosen)
{
	return chosen ? chosen : &device->async;
}

/* Starts @timer for the @ms of a setting. If that is SETTING_FOREVER, it stops the timer. */
static inline void device_start_timer(struct rnic_device *device, struct io_timer *timer,
				      uint32_t ms)
{
	if (ms == SETTING_FOREVER)
		io_timer_stop(&device->loop, timer);
	else
		io_timer_start(&device->loop, timer, ms * OS_MS);
}

static inline bool device_is_strict(const struct rnic_device *device)
{
	return device->limits.flags & RNIC_DEVICE_STRICT;
}

static inline bool device_is_roce(const struct rnic_device *device)
{
	return device->limits.flags & RNIC_DEVICE_ROCE;
}

static inline bool device_logs(const struct rnic_device *device)
{
	return (device->log || device->limits.flags & RNIC_DEVICE_VERBOSE) &&
	       !device->loop.inherited;
}

void device_log(struct rnic_device *device, enum rnic_log_level level, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Returns @err. The first time that it is -EMFILE, the log says which limit to raise. */
int device_check_limit(struct rnic_device *device, int err);

/* datagram/ defines these. The first waits until what UD and UC QPs have sent has arrived. */
void datagrams_drain(struct rnic_device *device);
void datagrams_free(struct rnic_device *device);

/* Gives 0 the meaning of @preset, within @limit. Fails if *@value is above @limit. */
int apply_limit(uint32_t *value, uint32_t preset, uint32_t limit, const char *name);

#endif
