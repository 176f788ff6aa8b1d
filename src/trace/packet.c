/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/packet.h"

#include <string.h>

#include "util/bytes.h"

#define IPV4_HEADER 20
#define IPV6_HEADER 40
#define TCP_HEADER 20
#define UDP_HEADER 8
#define PROTOCOL_TCP 6
#define PROTOCOL_UDP 17
#define HOPS 64

/* A SYN offers the largest MSS and window scale, so that Wireshark finds no fault with either. */
static const uint8_t syn_options[] = { 2, 4, 0xff, 0xff, 1, 3, 3, 14 };

static size_t ip_header_size(const struct trace_packet *packet)
{
	return packet->source->address_length == 4 ? IPV4_HEADER : IPV6_HEADER;
}

static size_t transport_header_size(const struct trace_packet *packet)
{
	if (packet->is_udp)
		return UDP_HEADER;
	return TCP_HEADER + (packet->flags & TRACE_SYN ? sizeof(syn_options) : 0);
}

size_t trace_packet_size(const struct trace_packet *packet)
{
	return ip_header_size(packet) + transport_header_size(packet) + packet->length;
}

/* A sum of 32-bit words folds to the same checksum as one of 16-bit words (RFC 1071). */
static uint64_t sum_words(const uint8_t *bytes, size_t length)
{
	uint8_t last[4] = { 0 };
	uint64_t sum = 0;

	for (; length >= 4; bytes += 4, length -= 4)
		sum += load_be32(bytes);
	memcpy(last, bytes, length);
	return sum + load_be32(last);
}

static uint16_t fold(uint64_t sum)
{
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t)~sum;
}

static void build_ip_header(const struct trace_packet *packet, uint8_t protocol, uint8_t *out)
{
	size_t address_length = packet->source->address_length;
	size_t size = trace_packet_size(packet);
	uint8_t *addresses = out + ip_header_size(packet) - 2 * address_length;

	memcpy(addresses, packet->source->address, address_length);
	memcpy(addresses + address_length, packet->destination->address, address_length);
	if (address_length == 4) {
		out[0] = 0x45;
		store_be16(out + 2, size);
		out[6] = 0x40; /* This is the flag Don't Fragment. */
		out[8] = HOPS;
		out[9] = protocol;
		store_be16(out + 10, fold(sum_words(out, IPV4_HEADER)));
	} else {
		out[0] = 0x60;
		store_be16(out + 4, size - IPV6_HEADER);
		out[6] = protocol;
		out[7] = HOPS;
	}
}

static void build_tcp_fields(const struct trace_packet *packet, uint8_t *tcp)
{
	store_be32(tcp + 4, packet->seq);
	store_be32(tcp + 8, packet->flags & TRACE_ACK ? packet->ack : 0);
	tcp[12] = transport_header_size(packet) / 4 << 4;
	tcp[13] = packet->flags;
	store_be16(tcp + 14, UINT16_MAX);
	memcpy(tcp + TCP_HEADER, syn_options, transport_header_size(packet) - TCP_HEADER);
}

void trace_packet_build(const struct trace_packet *packet, uint8_t *out)
{
	size_t both_addresses = 2 * (size_t)packet->source->address_length;
	size_t length = transport_header_size(packet) + packet->length;
	uint8_t protocol = packet->is_udp ? PROTOCOL_UDP : PROTOCOL_TCP;
	uint8_t *header = out + ip_header_size(packet);
	uint16_t checksum;

	memset(out, 0, ip_header_size(packet) + transport_header_size(packet));
	build_ip_header(packet, protocol, out);
	store_be16(header, packet->source->port);
	store_be16(header + 2, packet->destination->port);
	if (packet->is_udp)
		store_be16(header + 4, length);
	else
		build_tcp_fields(packet, header);
	if (packet->length)
		memcpy(header + transport_header_size(packet), packet->payload, packet->length);
	checksum = fold(sum_words(header - both_addresses, both_addresses + length) + protocol +
			length);
	/* RFC 768: to UDP, 0 means that there is no checksum. */
	if (packet->is_udp)
		store_be16(header + 6, checksum ? checksum : UINT16_MAX);
	else
		store_be16(header + 16, checksum);
}
