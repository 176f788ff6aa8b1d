/* SPDX-License-Identifier: BSD-2-Clause */
/* These calls turn the system's addresses into those of the port mapper's messages. */
#ifndef PORTMAP_ENDPOINT_H
#define PORTMAP_ENDPOINT_H

#include <string.h>

#include "os/address.h"
#include "portmap/message.h"

/* An IPv4 address that is written as IPv6 counts as IPv4. */
static inline uint8_t portmap_ip_version(const union os_address *address)
{
	uint8_t host[OS_MAX_HOST_BYTES];

	return os_address_host(address, host) == 4 ? 4 : 6;
}

static inline struct portmap_endpoint portmap_endpoint_of(const union os_address *address)
{
	struct portmap_endpoint endpoint = { .port = os_address_port(address) };

	os_address_host(address, endpoint.host);
	return endpoint;
}

/* Returns whether @endpoint is on the host of @address, given that their IP versions agree. */
static inline bool portmap_is_on(const struct portmap_endpoint *endpoint,
				 const union os_address *address)
{
	struct portmap_endpoint other = portmap_endpoint_of(address);

	return memcmp(endpoint->host, other.host, PORTMAP_HOST_SIZE) == 0;
}

static inline bool portmap_same_host(const union os_address *a, const union os_address *b)
{
	struct portmap_endpoint endpoint = portmap_endpoint_of(a);

	return portmap_ip_version(a) == portmap_ip_version(b) && portmap_is_on(&endpoint, b);
}

#endif
