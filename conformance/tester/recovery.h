/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding out that the device is lost, and getting it back. */
#ifndef CONFORM_RECOVERY_H
#define CONFORM_RECOVERY_H

#include <signal.h>

#include "trial.h"

/* Adds a finding to the case that has just run if the device has not survived it. */
bool device_survived(struct outcome *o);
/*
 * Runs the user's command, and waits until the device answers again or `interrupted` is set.
 * Returns NULL, or why the run cannot go on.
 */
const char *recover_device(const char *command, const volatile sig_atomic_t *interrupted);

#endif
