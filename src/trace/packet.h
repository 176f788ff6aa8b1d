/* SPDX-License-Identifier: BSD-2-Clause */
/* A socket never shows its IP, TCP and UDP headers, so a trace has to make them up. */
#ifndef TRACE_PACKET_H
#define TRACE_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_PAYLOAD_MAX 65480

enum trace_tcp_flag {
	TRACE_FIN = 0x01,
	TRACE_SYN = 0x02,
	TRACE_RST = 0x04,
	TRACE_PSH = 0x08,
	TRACE_ACK = 0x10,
};

struct trace_endpoint {
	uint8_t address[16];
	uint16_t address_length; /* This is 4 for IPv4, and 16 for IPv6. */
	uint16_t port;
};

struct trace_packet {
	const struct trace_endpoint *source, *destination;
	bool is_udp; /* The next three fields are TCP's alone. */
	uint32_t seq, ack;
	uint8_t flags;
	const uint8_t *payload;
	size_t length;
};

/* Returns the size of the packet with its headers. */
size_t trace_packet_size(const struct trace_packet *packet);
/* Writes the whole packet, with its checksums, to @out. */
void trace_packet_build(const struct trace_packet *packet, uint8_t *out);

#endif
