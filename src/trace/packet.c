/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/packet.h"

#include <string.h>

#include "util/bytes.h"

#define IPV4_HEADER 20
#define IPV6_HEADER 40
#define TCP_HEADER 20
#define PROTOCOL_TCP 6
#define HOPS 64

/* A SYN offers the largest MSS and window scale, so that Wireshark finds no fault with either. */
static const uint8_t syn_options[] = { 2, 4, 0xff, 0xff, 1, 3, 3, 14 };

static size_t ip_header_size(const struct trace_packet *packet)
{
	return packet->source->address_length == 4 ? IPV4_HEADER : IPV6_HEADER;
}

static size_t tcp_header_size(const struct trace_packet *packet)
{
	return TCP_HEADER + (packet->flags & TRACE_SYN ? sizeof(syn_options) : 0);
}

size_t trace_packet_size(const struct trace_packet *packet)
{
	return ip_header_size(packet) + tcp_header_size(packet) + packet->length;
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

void trace_packet_build(const struct trace_packet *packet, uint8_t *out)
{
	size_t address_length = packet->source->address_length;
	size_t tcp_length = tcp_header_size(packet) + packet->length;
	uint8_t *tcp = out + ip_header_size(packet);
	uint8_t *addresses = tcp - 2 * address_length;

	memset(out, 0, ip_header_size(packet) + TCP_HEADER);
	memcpy(addresses, packet->source->address, address_length);
	memcpy(addresses + address_length, packet->destination->address, address_length);
	if (address_length == 4) {
		out[0] = 0x45;
		store_be16(out + 2, IPV4_HEADER + tcp_length);
		out[6] = 0x40; /* This is the flag Don't Fragment. */
		out[8] = HOPS;
		out[9] = PROTOCOL_TCP;
		store_be16(out + 10, fold(sum_words(out, IPV4_HEADER)));
	} else {
		out[0] = 0x60;
		store_be16(out + 4, tcp_length);
		out[6] = PROTOCOL_TCP;
		out[7] = HOPS;
	}
	store_be16(tcp, packet->source->port);
	store_be16(tcp + 2, packet->destination->port);
	store_be32(tcp + 4, packet->seq);
	store_be32(tcp + 8, packet->flags & TRACE_ACK ? packet->ack : 0);
	tcp[12] = tcp_header_size(packet) / 4 << 4;
	tcp[13] = packet->flags;
	store_be16(tcp + 14, UINT16_MAX);
	memcpy(tcp + TCP_HEADER, syn_options, tcp_header_size(packet) - TCP_HEADER);
	if (packet->length)
		memcpy(tcp + tcp_header_size(packet), packet->payload, packet->length);
	store_be16(tcp + 16, fold(sum_words(addresses, 2 * address_length + tcp_length) +
				  PROTOCOL_TCP + tcp_length));
}
