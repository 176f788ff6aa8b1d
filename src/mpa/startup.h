/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The MPA Request and Reply frames (RFC 5044 7.1.1, RFC 6581 6 and 9).
 *
 *   | Key: 16 | M C R S, reserved: 1 | Rev: 1 | PD_Length: 2 | private data: up to 512 |
 *
 * With S, the private data begins:  | A B IRD: 2 | C D ORD: 2 |
 */
#ifndef MPA_STARTUP_H
#define MPA_STARTUP_H

#include "mpa/mpa.h"

#define MPA_STARTUP_HEADER_SIZE 20
#define MPA_ENHANCED_SIZE 4
#define MPA_MAX_PRIVATE_DATA 512
#define MPA_MAX_STARTUP_FRAME (MPA_STARTUP_HEADER_SIZE + MPA_MAX_PRIVATE_DATA)

/* RFC 6581 9.1: this IRD or ORD is not to be negotiated. */
#define MPA_DEPTH_UNSTATED 0x3fff

enum mpa_frame_kind {
	MPA_REQUEST,
	MPA_REPLY,
};

struct mpa_startup {
	enum mpa_frame_kind kind;
	uint8_t revision;
	bool markers;	   /* M: its sender requires markers in what it receives */
	bool crc;	   /* C */
	bool rejected;	   /* R */
	bool enhanced;	   /* S */
	bool peer_to_peer; /* A */
	uint8_t rtr;	   /* B, C and D, as enum mpa_rtr */
	uint16_t ird, ord; /* MPA_DEPTH_UNSTATED unless enhanced */
	/* This is the ULP's part of the private data, which follows the IRD and ORD. */
	const uint8_t *private_data;
	size_t private_data_length;
};

/* Writes at most MPA_MAX_STARTUP_FRAME bytes, and returns their number. */
size_t mpa_startup_encode(const struct mpa_startup *frame, uint8_t *out);

/*
 * Parses a frame of the given kind from the start of @data. Sets *@size to its size, or to 0 if
 * more bytes must come. Returns NULL or, as soon as the bytes show an error, a sentence that
 * describes it.
 */
const char *mpa_startup_parse(enum mpa_frame_kind kind, const uint8_t *data, size_t length,
			      struct mpa_startup *frame, size_t *size);

#endif
