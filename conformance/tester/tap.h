/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A device that attaches to a TAP interface, for --tap. The tester moves to a network namespace of
 * its own, so it needs no root, and nothing that it sends can leave for another host.
 */
#ifndef CONFORM_TAP_H
#define CONFORM_TAP_H

/*
 * Makes the namespace and the interface for a device at the address `host`, and starts the command.
 * Returns NULL, or why it cannot.
 */
const char *tap_start(const char *host, const char *command);
/* Waits until the device answers. If it does not, the trial ends with the reason. */
void tap_await_device(void);
/* Ends the command, if there is one, and all that it has started. */
void tap_stop(void);

#endif
