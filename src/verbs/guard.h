/* SPDX-License-Identifier: BSD-2-Clause */
/* Under the "guard-memory" setting, a fault in a region is a denial and not a crash. */
#ifndef VERBS_GUARD_H
#define VERBS_GUARD_H

#include "ddp/buffer.h"
#include "verbs/device.h"

/* Returns the guard for the scopes of @device, or NULL if the setting is off. */
ddp_guard_fn *device_guard(const struct rnic_device *device);

#endif
