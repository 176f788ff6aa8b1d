/* SPDX-License-Identifier: BSD-2-Clause */
/* The CRC of RFC 5044 4.4, which is iSCSI's. */
#ifndef MPA_CRC32C_H
#define MPA_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* Returns the final CRC of up to 2 GiB of data, using the fastest routine in this build. */
uint32_t crc32c(const uint8_t *data, size_t length);
/* Returns that routine's name: "isa-l" or "portable". */
const char *crc32c_routine(void);

/* Computes the same CRC in plain C. Every build has it, so tests can compare the two. */
uint32_t crc32c_portable(const uint8_t *data, size_t length);

#endif
