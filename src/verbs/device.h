/* SPDX-License-Identifier: BSD-2-Clause */
/* The device. Its loop's lock guards it and all its objects. */
#ifndef VERBS_DEVICE_H
#define VERBS_DEVICE_H

#include <softrnic/device.h>

#include "fault/plan.h"
#include "io/loop.h"
#include "settings/settings.h"
#include "util/hash.h"
#include "verbs/channel.h"

struct rnic_device {
	struct io_loop loop;
	struct connection_settings settings; /* for new ids */
	struct rnic_device_attr limits;
	struct rnic_channel async;
	uint32_t objects; /* the PDs, CQs, channels and ids that the program holds */

	struct hash stags;
	uint32_t entropy[64];
	uint32_t entropy_left;

	struct hash qps;
	uint32_t last_qp_num;
	uint64_t qps_made;

	uint32_t lapses_reported; /* a bit for each enum lapse */
	struct faults faults;

	struct trace *trace;
	rnic_log_fn *log;
	void *log_context;
};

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

static inline bool device_is_strict(const struct rnic_device *device)
{
	return device->limits.flags & RNIC_DEVICE_STRICT;
}

static inline bool device_logs(const struct rnic_device *device)
{
	return (device->log || device->limits.flags & RNIC_DEVICE_VERBOSE) &&
	       !device->loop.inherited;
}

void device_log(struct rnic_device *device, enum rnic_log_level level, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Gives 0 the meaning of @preset, within @limit. Fails if *@value is above @limit. */
int apply_limit(uint32_t *value, uint32_t preset, uint32_t limit, const char *name);

#endif
