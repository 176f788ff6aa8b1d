/* SPDX-License-Identifier: BSD-2-Clause */
/* MPA framing (RFC 5044 section 4): length, padding, markers and CRC, right or wrong. */
#ifndef CONFORM_FPDU_H
#define CONFORM_FPDU_H

#include "conn.h"

enum {
	MARKER_INTERVAL = 512,
	MARKER_LEN = 4,
	CRC_LEN = 4,
	MAX_ULPDU = 64768
};

/* Departures from the usual FPDU. All zero gives a correct one. */
struct framing {
	uint8_t pad;
	uint16_t marker_reserved;
	uint16_t pointer_offset; /* added to each FPDUPTR */
	uint16_t length_error;	 /* added to the length field; the CRC covers the sum */
	uint32_t crc_error;	 /* the bits to invert, with the field's first byte highest */
};

struct fpdu {
	uint8_t *wire; /* the whole FPDU, with its markers */
	size_t wire_len, markers;
	uint8_t *ulpdu;
	size_t len;
};

/* Frames a ULPDU behind what is queued. Its `wire` may be altered until the next is queued. */
struct fpdu queue_fpdu(struct conn *c, uint8_t *ulpdu, size_t len, struct framing framing);
/* Queues bytes as they are. They do not move the place of the next marker. */
void queue_bytes(struct conn *c, const uint8_t *bytes, size_t len);
/*
 * flush() sends all that is queued in one write. flush_part() sends the first `len` bytes as a TCP
 * segment of their own, and flush_in_pieces() repeats that until all is sent.
 */
void flush(struct conn *c);
void flush_part(struct conn *c, size_t len);
void flush_in_pieces(struct conn *c, size_t piece);

/* Reads an FPDU and judges its framing. Returns false if no whole one comes within `ms`. */
bool get_fpdu(struct conn *c, struct fpdu *fpdu, unsigned int ms);

/* Returns the largest ULPDU whose FPDU fits a TCP segment of `emss` bytes (RFC 5044 4.5). */
size_t mulpdu_for(size_t emss, bool markers);

#endif
