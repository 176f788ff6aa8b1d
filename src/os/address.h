/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A union os_address holds an IPv4 or IPv6 address with a port, or no address if it is all zeros.
 * Its bytes are those of the system's struct sockaddr, so they can be copied out to a program.
 */
#ifndef OS_ADDRESS_H
#define OS_ADDRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/platform.h"
#include "util/text.h"

#define OS_MAX_ADDRESSES 4
#define OS_MAX_HOST_BYTES 16

enum os_family {
	OS_NO_FAMILY,
	OS_IPV4,
	OS_IPV6,
};

/* This says how os_address_routable() came by its answer. */
enum os_address_choice {
	OS_BY_DEFAULT_ROUTE,
	OS_ONLY_INTERFACE,
	OS_FIRST_INTERFACE, /* of several, with no default route to decide among them */
	OS_ONLY_LOOPBACK,
};

/* Copies the program's address @from. It fails with -EAFNOSUPPORT unless that is IPv4 or IPv6. */
int os_address_from(const struct sockaddr *from, union os_address *address);
/* Returns the address of @family that stands for every interface. */
union os_address os_address_wildcard(enum os_family family, uint16_t port);
/*
 * Resolves @host, which may block. It fills up to OS_MAX_ADDRESSES, and returns their number or a
 * negative errno, which is -ENXIO if the name is unknown.
 */
int os_address_lookup(const char *host, uint16_t port, union os_address *addresses);
/* Finds the local address that traffic to @peer would come from, with port 0. It sends nothing. */
int os_address_route(const union os_address *peer, union os_address *local);
/* Finds the address by which other hosts know this one, IPv4 if it has any. It sends nothing. */
int os_address_routable(union os_address *address, enum os_address_choice *choice);

/* Returns OS_NO_FAMILY, which is 0, if there is no address. */
enum os_family os_address_family(const union os_address *address);
/* Returns whether the address stands for every interface, as no address also does. */
bool os_address_is_wildcard(const union os_address *address);
/* Returns whether the address is ::1, or lies in 127.0.0.0/8. */
bool os_address_is_loopback(const union os_address *address);

/* These two get and set the port, in the host's byte order. */
uint16_t os_address_port(const union os_address *address);
void os_address_set_port(union os_address *address, uint16_t port);

/*
 * Copies the address to @bytes as an IP header would hold it, and returns its length. That is 4 for
 * IPv4, even if it is mapped into IPv6, and otherwise 16.
 */
size_t os_address_host(const union os_address *address, uint8_t *bytes);
/* Does the reverse, with port 0. Any @length but those two gives no address. */
union os_address os_address_of_host(const uint8_t *bytes, size_t length);
/* These two go to and from the 16 bytes of a GID, in which IPv4 is mapped into IPv6. */
void os_address_to_ipv6_bytes(const union os_address *address, uint8_t *bytes);
union os_address os_address_from_ipv6_bytes(const uint8_t *bytes);
/* Returns the same address as the type that the public API uses. */
const struct sockaddr *os_address_sockaddr(const union os_address *address);
/* Adds the address to @text, as in "127.0.0.1:7174" or "[::1]:7174". */
void os_address_describe(const union os_address *address, struct text *text);

#endif
