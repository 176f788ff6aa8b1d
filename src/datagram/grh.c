/* SPDX-License-Identifier: BSD-2-Clause */
#include "datagram/grh.h"

#include "util/bytes.h"

#define IPV4_HEADER_SIZE 20
#define IPV4_OFFSET (RNIC_GRH_SIZE - IPV4_HEADER_SIZE)
#define IPV4_FIRST_BYTE 0x45
#define DONT_FRAGMENT 0x4000
#define PROTOCOL_UDP 17
/* RoCE v2 adds the UDP, base and datagram transport headers, and the invariant CRC. */
#define ROCE_OVERHEAD (8 + 12 + 8 + 4)
#define ROCE_IMMEDIATE_SIZE 4

static const uint8_t mapped_prefix[sizeof(struct gid) - IPV4_SIZE] = { [10] = 0xff, [11] = 0xff };

struct gid gid_of_host(const uint8_t *host, size_t length)
{
	struct gid gid;

	memcpy(gid.bytes, mapped_prefix, sizeof(mapped_prefix));
	memcpy(gid.bytes + sizeof(gid) - length, host, length);
	return gid;
}

size_t gid_host_length(const struct gid *gid)
{
	return memcmp(gid, mapped_prefix, sizeof(mapped_prefix)) == 0 ? IPV4_SIZE : sizeof(*gid);
}

bool gid_is_multicast(const struct gid *gid)
{
	if (gid_host_length(gid) == IPV4_SIZE)
		return gid->bytes[sizeof(mapped_prefix)] >> 4 == 0xe;
	return gid->bytes[0] == 0xff;
}

/* RFC 1071. It is 0 for a header whose own checksum is right. */
static uint16_t ipv4_checksum(const uint8_t *header)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < IPV4_HEADER_SIZE; i += 2)
		sum += load_be16(header + i);
	sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t) ~(sum + (sum >> 16));
}

static void encode_ipv4(const struct grh *grh, size_t udp_length, uint8_t *out)
{
	out[0] = IPV4_FIRST_BYTE;
	out[1] = grh->route.traffic_class;
	store_be16(out + 2, (uint16_t)(IPV4_HEADER_SIZE + udp_length));
	store_be16(out + 6, DONT_FRAGMENT);
	out[8] = grh->route.hop_limit;
	out[9] = PROTOCOL_UDP;
	memcpy(out + 12, grh->source.bytes + sizeof(mapped_prefix), IPV4_SIZE);
	memcpy(out + 16, grh->destination.bytes + sizeof(mapped_prefix), IPV4_SIZE);
	store_be16(out + 10, ipv4_checksum(out));
}

static void encode_ipv6(const struct grh *grh, size_t udp_length, uint8_t *out)
{
	store_be32(out,
		   6U << 28 | (uint32_t)grh->route.traffic_class << 20 | grh->route.flow_label);
	store_be16(out + 4, (uint16_t)udp_length);
	out[6] = PROTOCOL_UDP;
	out[7] = grh->route.hop_limit;
	memcpy(out + 8, &grh->source, sizeof(grh->source));
	memcpy(out + 24, &grh->destination, sizeof(grh->destination));
}

void grh_encode(const struct grh *grh, const struct segment *segment, uint8_t *out)
{
	size_t udp_length = ROCE_OVERHEAD + (segment->payload.length + 3) / 4 * 4 +
			    (segment->flags & SEGMENT_IMMEDIATE ? ROCE_IMMEDIATE_SIZE : 0);

	memset(out, 0, RNIC_GRH_SIZE);
	if (gid_host_length(&grh->source) == IPV4_SIZE)
		encode_ipv4(grh, udp_length, out + IPV4_OFFSET);
	else
		encode_ipv6(grh, udp_length, out);
}

bool grh_parse(const uint8_t *in, struct grh *grh)
{
	const uint8_t *ipv4 = in + IPV4_OFFSET;
	uint32_t first = load_be32(in);

	/* Bytes of an IPv6 address can look like an IPv4 header, so the version comes first. */
	if (first >> 28 == 6) {
		grh->route =
			(struct route){ first & FLOW_LABEL_MASK, (uint8_t)(first >> 20), in[7] };
		grh->source = gid_of_host(in + 8, sizeof(struct gid));
		grh->destination = gid_of_host(in + 24, sizeof(struct gid));
		return true;
	}
	grh->route = (struct route){ 0, ipv4[1], ipv4[8] };
	grh->source = gid_of_host(ipv4 + 12, IPV4_SIZE);
	grh->destination = gid_of_host(ipv4 + 16, IPV4_SIZE);
	return ipv4[0] == IPV4_FIRST_BYTE;
}
