/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * MPA (RFC 5044, RFC 6581) turns TCP's byte stream into records. After a Request and a Reply
 * (startup.h, negotiate.h), each record, or ULPDU, travels in one FPDU (framer.h, deframer.h):
 *
 *   | ULPDU_Length: 2 | ULPDU | PAD: 0 to 3 | CRC: 4 |
 *
 * If the receiver asks for them, a 4-byte marker falls at every 512th byte that is sent, whatever
 * field is there, and points back to the ULPDU_Length of its FPDU.
 */
#ifndef MPA_MPA_H
#define MPA_MPA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MPA_LENGTH_SIZE 2
#define MPA_CRC_SIZE 4
#define MPA_MARKER_SIZE 4
#define MPA_MARKER_INTERVAL 512

/* RFC 5044 3: these bound the MULPDU, the largest ULPDU that a sender puts in one FPDU. */
#define MPA_MIN_MULPDU 128
#define MPA_MAX_MULPDU 64768

/* No FPDU is longer: a ULPDU of 65,535 bytes, its length, pad and CRC, and 130 markers. */
#define MPA_MAX_FPDU (65544 + 130 * MPA_MARKER_SIZE)

/* These are the error codes of RFC 5044 8 and RFC 6581 8. */
enum mpa_error {
	MPA_OK = 0,
	MPA_ERR_LOST = 1,
	MPA_ERR_CRC = 2,
	MPA_ERR_MARKER = 3,
	MPA_ERR_STARTUP_FRAME = 4,
	MPA_ERR_LOCAL = 5,
	MPA_ERR_IRD = 6,
	MPA_ERR_RTR = 7,
};

/* RFC 6581 9.2: a ready-to-receive message (RTR) is an empty Send, Write or Read. */
enum mpa_rtr {
	MPA_RTR_SEND = 1 << 0,
	MPA_RTR_WRITE = 1 << 1,
	MPA_RTR_READ = 1 << 2,
	MPA_RTR_ANY = MPA_RTR_SEND | MPA_RTR_WRITE | MPA_RTR_READ,
};

/* RFC 5044 4.1: the pad makes the FPDU a multiple of four bytes long. */
static inline size_t mpa_pad_size(size_t ulpdu_length)
{
	return (0 - (MPA_LENGTH_SIZE + ulpdu_length)) % 4;
}

/*
 * Returns the offset of the next marker from the start of an FPDU, which may end before it. @phase
 * is the number of bytes in all earlier FPDUs, modulo the marker interval.
 */
static inline size_t mpa_first_marker(uint32_t phase)
{
	return (0 - phase) % MPA_MARKER_INTERVAL;
}

#endif
