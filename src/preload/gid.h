/* SPDX-License-Identifier: BSD-2-Clause */
/* A GID is an IPv6 address, or an IPv4 address mapped into one, as in RoCE version 2. */
#ifndef PRELOAD_GID_H
#define PRELOAD_GID_H

#include "preload/abi.h"

union ibv_gid gid_of(const struct sockaddr *addr);
struct sockaddr_storage gid_to_sockaddr(const union ibv_gid *gid);

#endif
