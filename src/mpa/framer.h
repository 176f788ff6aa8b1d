/* SPDX-License-Identifier: BSD-2-Clause */
/* The sending half of MPA after startup, which wraps each ULPDU in an FPDU (RFC 5044 4). */
#ifndef MPA_FRAMER_H
#define MPA_FRAMER_H

#include "mpa/mpa.h"
#include "util/span.h"

struct mpa_framer {
	bool crc;
	bool markers;
	uint32_t mulpdu;
	uint32_t phase; /* the bytes framed so far, modulo the marker interval */
};

/* Returns the largest ULPDU whose FPDU fits a TCP segment of @emss bytes (RFC 5044 4.5). */
uint32_t mpa_mulpdu(uint32_t emss, bool markers);

/*
 * Joins @parts into one ULPDU, and writes its FPDU to @out. Returns the FPDU's size, which is at
 * most MPA_MAX_FPDU.
 */
size_t mpa_frame(struct mpa_framer *framer, const struct span *parts, size_t count, uint8_t *out);

#endif
