/* SPDX-License-Identifier: BSD-2-Clause */
#include "tcp.h"

#include "octets.h"

enum {
	HEADER_LEN = 20,
	CHECKSUM_AT = 16,
	EDGE_LEN = 4
};

static void parse_option(struct tcp_segment *s, const uint8_t *option, size_t len)
{
	if (*option == TCPOPT_MAXSEG && len == TCPOLEN_MAXSEG)
		s->mss = (uint16_t)unpack(option + 2, 2);
	if (*option == TCPOPT_SACK_PERMITTED)
		s->sack_permitted = true;
	if (*option != TCPOPT_SACK)
		return;
	s->sack_edges = smaller((len - 2) / (2 * EDGE_LEN) * 2, TCP_MAX_SACK_EDGES);
	for (size_t i = 0; i < s->sack_edges; i++)
		s->sack[i] = (uint32_t)unpack(option + 2 + EDGE_LEN * i, EDGE_LEN);
}

bool tcp_parse(const uint8_t *bytes, size_t len, struct tcp_segment *s)
{
	size_t header = len < HEADER_LEN ? 0 : 4 * (size_t)(bytes[12] >> 4);

	if (header < HEADER_LEN || header > len)
		return false;
	*s = (struct tcp_segment){ .from_port = (uint16_t)unpack(bytes, 2),
				   .to_port = (uint16_t)unpack(bytes + 2, 2),
				   .seq = (uint32_t)unpack(bytes + 4, 4),
				   .ack = (uint32_t)unpack(bytes + 8, 4),
				   /* Without its other flags, neither end agrees to ECN. */
				   .flags = bytes[13] &
					    (TH_FIN | TH_SYN | TH_RST | TH_PUSH | TH_ACK),
				   .window = (uint16_t)unpack(bytes + 14, 2),
				   .data = bytes + header,
				   .len = len - header };
	for (size_t at = HEADER_LEN; at < header && bytes[at] != TCPOPT_EOL;) {
		if (bytes[at] == TCPOPT_NOP) {
			at++;
			continue;
		}
		if (header - at < 2 || bytes[at + 1] < 2 || bytes[at + 1] > header - at)
			return false;
		parse_option(s, bytes + at, bytes[at + 1]);
		at += bytes[at + 1];
	}
	return true;
}

size_t tcp_options_length(const struct tcp_segment *s)
{
	if (s->flags & TH_SYN)
		return 4 * (size_t)(!!s->mss + s->sack_permitted);
	return s->sack_edges ? 4 + EDGE_LEN * s->sack_edges : 0;
}

/* Two NOPs make an option of two bytes, with any edges behind it, a multiple of four. */
static uint8_t *pack_padded_option(uint8_t *at, uint8_t kind, size_t len)
{
	return pack(pack(pack(pack(at, 1, TCPOPT_NOP), 1, TCPOPT_NOP), 1, kind), 1, len);
}

size_t tcp_build(uint8_t *bytes, const struct tcp_segment *s)
{
	size_t header = HEADER_LEN + tcp_options_length(s);
	uint8_t *at = pack(pack(bytes, 2, s->from_port), 2, s->to_port);

	at = pack(pack(at, 4, s->seq), 4, s->ack);
	at = pack(pack(pack(pack(at, 1, header / 4 << 4), 1, s->flags), 2, s->window), 4, 0);
	if (s->flags & TH_SYN) {
		if (s->mss)
			at = pack(pack(pack(at, 1, TCPOPT_MAXSEG), 1, TCPOLEN_MAXSEG), 2, s->mss);
		if (s->sack_permitted)
			pack_padded_option(at, TCPOPT_SACK_PERMITTED, TCPOLEN_SACK_PERMITTED);
	} else if (s->sack_edges) {
		at = pack_padded_option(at, TCPOPT_SACK, 2 + EDGE_LEN * s->sack_edges);
		for (size_t i = 0; i < s->sack_edges; i++)
			at = pack(at, EDGE_LEN, s->sack[i]);
	}
	if (s->len)
		memcpy(bytes + header, s->data, s->len);
	return header + s->len;
}

/* RFC 1071. */
static uint16_t ones_sum(uint64_t sum, const uint8_t *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		sum += i % 2 ? bytes[i] : (uint32_t)bytes[i] << 8;
	while (sum > UINT16_MAX)
		sum = (sum >> 16) + (sum & UINT16_MAX);
	return (uint16_t)sum;
}

static uint16_t pseudo_header_sum(size_t len, const union endpoint *from, const union endpoint *to)
{
	return ones_sum(ones_sum(IPPROTO_TCP + len, address_of(from), address_len(from)),
			address_of(to), address_len(to));
}

void tcp_set_checksum(uint8_t *bytes, size_t len, const union endpoint *from,
		      const union endpoint *to)
{
	pack(bytes + CHECKSUM_AT, 2, pseudo_header_sum(len, from, to));
	pack(bytes + CHECKSUM_AT, 2, (uint16_t)~ones_sum(0, bytes, len));
}

bool tcp_checksum_right(const uint8_t *bytes, size_t len, const union endpoint *from,
			const union endpoint *to)
{
	uint16_t pseudo = pseudo_header_sum(len, from, to);

	return unpack(bytes + CHECKSUM_AT, 2) == pseudo ||
	       ones_sum(pseudo, bytes, len) == UINT16_MAX;
}

struct tcp_segment tcp_slice(const struct tcp_segment *s, size_t from, size_t to)
{
	struct tcp_segment slice = *s;

	slice.seq += (uint32_t)from;
	slice.data += from;
	slice.len = to - from;
	if (to < s->len)
		slice.flags &= ~(TH_FIN | TH_PUSH);
	return slice;
}
