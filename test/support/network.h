/* SPDX-License-Identifier: BSD-2-Clause */
/* The network that a test runs in. */
#ifndef SUPPORT_NETWORK_H
#define SUPPORT_NETWORK_H

#include <stdbool.h>

bool has_ipv6(void);
/* Moves to a network with nothing but loopback, where a wildcard or a fixed port is safe. */
void isolate(void);

#endif
