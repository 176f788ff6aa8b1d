/* SPDX-License-Identifier: BSD-2-Clause */
/* A Global Route Header is the IP header that RoCE v2 would have given a datagram. This is pure. */
#ifndef DATAGRAM_GRH_H
#define DATAGRAM_GRH_H

#include <string.h>

#include "datagram/format.h"

#define IPV4_SIZE 4

/* This is a host's IPv6 address, or its IPv4 address mapped into IPv6. */
struct gid {
	uint8_t bytes[16];
};

struct grh {
	struct gid source, destination;
	struct route route;
};

static inline bool gid_equal(const struct gid *a, const struct gid *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* Returns the GID of a @host of 4 or 16 bytes. */
struct gid gid_of_host(const uint8_t *host, size_t length);
/* Returns the length of the host's address, which is the end of the GID. */
size_t gid_host_length(const struct gid *gid);
bool gid_is_multicast(const struct gid *gid);

/* Writes the RNIC_GRH_SIZE bytes that go before the payload of @segment. */
void grh_encode(const struct grh *grh, const struct segment *segment, uint8_t *out);
/* Reads them, and returns false unless they hold an IP header. */
bool grh_parse(const uint8_t *in, struct grh *grh);

#endif
