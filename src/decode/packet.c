/* SPDX-License-Identifier: BSD-2-Clause */
/* No checksum is verified: with offload, a sender's capture holds wrong ones. */
#include "decode/packet.h"

#include <arpa/inet.h>
#include <pcap/dlt.h>
#include <stdio.h>
#include <string.h>

#include "util/bytes.h"
#include "util/macros.h"

#define NO_ETHERTYPE (-1)
#define ETHERTYPE_IPV4 0x0800
#define ETHERTYPE_IPV6 0x86dd

static const struct link {
	int type;
	unsigned int header;
	int ethertype_at;
} links[] = {
	{ DLT_EN10MB, 14, 12 },	       { DLT_LINUX_SLL, 16, 14 },     { DLT_LINUX_SLL2, 20, 0 },
	{ DLT_RAW, 0, NO_ETHERTYPE },  { DLT_IPV4, 0, NO_ETHERTYPE }, { DLT_IPV6, 0, NO_ETHERTYPE },
	{ DLT_NULL, 4, NO_ETHERTYPE }, { DLT_LOOP, 4, NO_ETHERTYPE },
};

/* What is left of a packet: @length bytes on the wire, of which the first @captured are here. */
struct rest {
	const uint8_t *bytes;
	size_t captured, length;
};

static bool skip(struct rest *rest, size_t count)
{
	size_t here = min(count, rest->captured);

	if (count > rest->length)
		return false;
	rest->bytes += here;
	rest->captured -= here;
	rest->length -= count;
	return true;
}

/* Drops the link's padding. With segmentation offload, IP may give its length as zero. */
static void trim(struct rest *rest, size_t length)
{
	if (length)
		rest->length = length;
	rest->captured = min(rest->captured, rest->length);
}

static const struct link *find_link(int type)
{
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		if (links[i].type == type)
			return &links[i];
	return NULL;
}

bool packet_link_known(int link)
{
	return find_link(link);
}

static bool skip_link(const struct link *link, struct rest *rest)
{
	uint16_t type = ETHERTYPE_IPV4;

	if (!link || rest->captured < link->header)
		return false;
	if (link->ethertype_at != NO_ETHERTYPE)
		type = load_be16(rest->bytes + link->ethertype_at);
	skip(rest, link->header);
	/* VLAN tags: 802.1Q, 802.1ad, and the stacking that came before it. */
	while ((type == 0x8100 || type == 0x88a8 || type == 0x9100) && rest->captured >= 4) {
		type = load_be16(rest->bytes + 2);
		skip(rest, 4);
	}
	return type == ETHERTYPE_IPV4 || type == ETHERTYPE_IPV6;
}

static void set_addresses(struct tcp_segment *segment, int family, const uint8_t *pair, size_t size)
{
	segment->source = segment->destination = (struct endpoint){ .family = family };
	memcpy(segment->source.address, pair, size);
	memcpy(segment->destination.address, pair + size, size);
}

static enum packet_kind kind_of(uint8_t protocol)
{
	if (protocol == IPPROTO_TCP)
		return PACKET_TCP;
	return protocol == IPPROTO_UDP ? PACKET_UDP : PACKET_OTHER;
}

static enum packet_kind skip_ipv4(struct rest *rest, struct tcp_segment *segment)
{
	const uint8_t *ip = rest->bytes;
	size_t header = (ip[0] & 0x0f) * 4;

	if (rest->captured < 20 || header < 20 || kind_of(ip[9]) == PACKET_OTHER)
		return PACKET_OTHER;
	if (load_be16(ip + 6) & 0x1fff)
		return ip[9] == IPPROTO_TCP ? PACKET_FRAGMENT : PACKET_OTHER;
	set_addresses(segment, AF_INET, ip + 12, 4);
	trim(rest, load_be16(ip + 2));
	return skip(rest, header) ? kind_of(ip[9]) : PACKET_OTHER;
}

/* Returns the size of the IPv6 extension header at @bytes, or 0 if @type is not one. */
static size_t extension_size(uint8_t type, const uint8_t *bytes)
{
	switch (type) {
	case IPPROTO_HOPOPTS:
	case IPPROTO_ROUTING:
	case IPPROTO_DSTOPTS:
		return (bytes[1] + 1) * 8;
	case IPPROTO_AH:
		return (bytes[1] + 2) * 4;
	case IPPROTO_FRAGMENT:
		return 8;
	default:
		return 0;
	}
}

static enum packet_kind skip_ipv6(struct rest *rest, struct tcp_segment *segment)
{
	const uint8_t *ip = rest->bytes;
	uint8_t type;

	if (rest->captured < 40)
		return PACKET_OTHER;
	set_addresses(segment, AF_INET6, ip + 8, 16);
	skip(rest, 40);
	trim(rest, load_be16(ip + 4));
	for (type = ip[6]; kind_of(type) == PACKET_OTHER;) {
		const uint8_t *header = rest->bytes;
		size_t size = rest->captured < 8 ? 0 : extension_size(type, header);

		if (!size || !skip(rest, size))
			return PACKET_OTHER;
		if (type == IPPROTO_FRAGMENT && load_be16(header + 2) & 0xfff8)
			return header[0] == IPPROTO_TCP ? PACKET_FRAGMENT : PACKET_OTHER;
		type = header[0];
	}
	return kind_of(type);
}

static enum packet_kind read_tcp(struct rest *rest, struct tcp_segment *segment)
{
	const uint8_t *tcp = rest->bytes;

	if (rest->captured < 14 || tcp[12] >> 4 < 5 || !skip(rest, (tcp[12] >> 4) * 4) ||
	    rest->length > 1 << 24)
		return PACKET_OTHER;
	segment->source.port = load_be16(tcp);
	segment->destination.port = load_be16(tcp + 2);
	segment->seq = load_be32(tcp + 4);
	segment->ack = load_be32(tcp + 8);
	segment->flags = tcp[13];
	segment->length = rest->length;
	segment->captured = rest->captured;
	segment->payload = rest->bytes;
	return PACKET_TCP;
}

static enum packet_kind read_udp(struct rest *rest, struct tcp_segment *datagram)
{
	const uint8_t *udp = rest->bytes;

	if (rest->captured < 8 || load_be16(udp + 4) < 8 || !skip(rest, 8))
		return PACKET_OTHER;
	datagram->source.port = load_be16(udp);
	datagram->destination.port = load_be16(udp + 2);
	datagram->length = load_be16(udp + 4) - 8;
	datagram->captured = min(rest->captured, datagram->length);
	datagram->payload = rest->bytes;
	return PACKET_UDP;
}

enum packet_kind packet_parse(int link, const uint8_t *bytes, size_t captured, size_t length,
			      struct tcp_segment *segment)
{
	struct rest rest = { bytes, captured, max(captured, length) };
	enum packet_kind kind = PACKET_OTHER;

	if (!skip_link(find_link(link), &rest) || !rest.captured)
		return PACKET_OTHER;
	if (rest.bytes[0] >> 4 == 4)
		kind = skip_ipv4(&rest, segment);
	else if (rest.bytes[0] >> 4 == 6)
		kind = skip_ipv6(&rest, segment);
	if (kind == PACKET_UDP)
		return read_udp(&rest, segment);
	return kind == PACKET_TCP ? read_tcp(&rest, segment) : kind;
}

void endpoint_format(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_MAX])
{
	char address[INET6_ADDRSTRLEN] = "";

	inet_ntop(endpoint->family, endpoint->address, address, sizeof(address));
	snprintf(text, ENDPOINT_TEXT_MAX, endpoint->family == AF_INET6 ? "[%s]:%u" : "%s:%u",
		 address, endpoint->port);
}
