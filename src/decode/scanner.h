/* SPDX-License-Identifier: BSD-2-Clause */
/* Cuts one direction of a connection into FPDUs, and finds its place again after a gap. */
#ifndef DECODE_SCANNER_H
#define DECODE_SCANNER_H

#include "decode/layout.h"

enum crc_verdict {
	CRC_OFF,
	CRC_GOOD,
	CRC_BAD,
	CRC_UNKNOWN, /* some of the FPDU was not captured */
};

/* A scanner starts as all zeros. Offsets count from the end of the startup frame, as markers do. */
struct scanner {
	bool crc, markers;
	enum stray stray;
	bool lost;     /* where the next FPDU starts is not known */
	bool doubtful; /* the previous FPDU's length may have been wrong */
	uint64_t offset, next_marker;
	uint64_t credit;  /* how many more bytes a search by CRC may checksum */
	uint64_t skipped; /* captured bytes passed over while lost */

	uint8_t *buffer; /* buffer[start] is the byte at @offset */
	size_t start, end, capacity;
	size_t needed;	       /* the bytes that the current FPDU needs, or 0 if unknown */
	size_t missing, known; /* the FPDU's uncaptured bytes, and those before them */
};

struct scanned_fpdu {
	uint64_t offset;
	const uint8_t *wire; /* valid until the scanner is next called */
	size_t known, missing;
	struct layout layout;
	enum crc_verdict crc;
	uint32_t right_crc;
};

enum scan_result {
	SCAN_MORE,
	SCAN_FPDU,
	SCAN_LOST, /* the bytes where an FPDU should start are not one */
	SCAN_FOUND_BY_MARKER,
	SCAN_FOUND_BY_CRC,
};

void scanner_feed(struct scanner *scanner, const uint8_t *data, size_t length);

/*
 * Finds the next FPDU. After any other call on the scanner, call this until it returns SCAN_MORE.
 * @last says that no more bytes will directly follow those already fed.
 */
enum scan_result scanner_next(struct scanner *scanner, bool last, struct scanned_fpdu *fpdu);

/* Fills with zeros as much of a gap as lies in the current FPDU, and returns that amount. */
size_t scanner_bridge(struct scanner *scanner, size_t gap);

/* Passes over a gap that hides the start of an FPDU. */
void scanner_skip(struct scanner *scanner, size_t gap);

static inline size_t scanner_held(const struct scanner *scanner)
{
	return scanner->end - scanner->start;
}

#endif
