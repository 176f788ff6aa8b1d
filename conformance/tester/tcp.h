/* SPDX-License-Identifier: BSD-2-Clause */
/* The format of a TCP segment (RFC 9293 3.1), with the options MSS and SACK and no others. */
#ifndef CONFORM_TCP_H
#define CONFORM_TCP_H

#include <netinet/tcp.h>
#include <stdint.h>

#include "endpoint.h"

enum {
	TCP_MAX_HEADER = 60,
	TCP_MAX_SACK_EDGES = 8
};

struct tcp_segment {
	uint16_t from_port, to_port;
	uint32_t seq, ack;
	uint8_t flags;
	uint16_t window;
	uint16_t mss; /* 0 if there is no such option */
	bool sack_permitted;
	size_t sack_edges;
	uint32_t sack[TCP_MAX_SACK_EDGES];
	const uint8_t *data;
	size_t len;
};

/* Returns false if the header or an option is malformed. `s` points into `bytes`. */
bool tcp_parse(const uint8_t *bytes, size_t len, struct tcp_segment *s);
/* Writes the segment without its checksum, and returns its length. */
size_t tcp_build(uint8_t *bytes, const struct tcp_segment *s);
size_t tcp_options_length(const struct tcp_segment *s);

void tcp_set_checksum(uint8_t *bytes, size_t len, const union endpoint *from,
		      const union endpoint *to);
/*
 * A segment that has not crossed a wire, or that the kernel has merged from checked ones, holds
 * only the sum of its pseudo-header. That counts as right.
 */
bool tcp_checksum_right(const uint8_t *bytes, size_t len, const union endpoint *from,
			const union endpoint *to);

/* Returns the sequence number that follows the segment. */
static inline uint32_t tcp_end(const struct tcp_segment *s)
{
	return s->seq + (uint32_t)s->len + !!(s->flags & TH_SYN) + !!(s->flags & TH_FIN);
}

static inline bool seq_before(uint32_t a, uint32_t b)
{
	return (a - b) >> 31;
}

static inline uint32_t seq_later(uint32_t a, uint32_t b)
{
	return seq_before(a, b) ? b : a;
}

/* Returns the segment that carries the bytes `from` to `to` of this one's data. */
struct tcp_segment tcp_slice(const struct tcp_segment *s, size_t from, size_t to);

#endif
