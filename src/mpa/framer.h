/* SPDX-License-Identifier: BSD-2-Clause */
/* The sending half of MPA in full operation: ULPDUs in, FPDUs out (RFC 5044 4). */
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

/* RFC 5044 4.5: the largest ULPDU whose FPDU fits a TCP segment of @emss bytes. */
uint32_t mpa_mulpdu(uint32_t emss, bool markers);

/* Writes the FPDU of the ULPDU that @parts make up, and returns its size. */
size_t mpa_frame(struct mpa_framer *framer, const struct span *parts, size_t count, uint8_t *out);

#endif
