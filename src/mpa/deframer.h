/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The receiving half of MPA in full operation: bytes in, verified ULPDUs out (RFC 5044 6). The
 * caller keeps the bytes of an FPDU until it is whole, so the stream may be cut anywhere.
 */
#ifndef MPA_DEFRAMER_H
#define MPA_DEFRAMER_H

#include "mpa/mpa.h"
#include "util/span.h"

struct mpa_deframer {
	bool crc;
	bool markers;
	bool verified;	/* the next FPDU has been checked, and its markers are out */
	uint32_t phase; /* the bytes consumed so far, modulo the marker interval */
};

struct mpa_fpdu {
	size_t size; /* in the stream; 0 if it is not all there yet */
	struct span ulpdu;
};

/*
 * Finds and verifies the FPDU at the start of @data, and takes its markers out in place. Until
 * mpa_consume(), another call gives the same FPDU, even if the caller has moved the bytes.
 */
enum mpa_error mpa_deframe(struct mpa_deframer *deframer, uint8_t *data, size_t length,
			   struct mpa_fpdu *fpdu);

void mpa_consume(struct mpa_deframer *deframer, const struct mpa_fpdu *fpdu);

#endif
