/* SPDX-License-Identifier: BSD-2-Clause */
/* A GID is an IPv6 address, or an IPv4 address mapped into one, as in RoCE version 2. */
#ifndef PRELOAD_ADDRESS_H
#define PRELOAD_ADDRESS_H

#include "preload/abi.h"

/* The "qp-address" setting. -EADDRNOTAVAIL, after a warning, if it names no single host. */
int local_gid(union ibv_gid *gid);

union ibv_gid gid_of(const struct sockaddr *addr);
struct sockaddr_storage gid_to_sockaddr(const union ibv_gid *gid, uint16_t port);

/* In network order. 0 unless the family is AF_INET or AF_INET6. */
__be16 port_of(const struct sockaddr *addr);

#endif
