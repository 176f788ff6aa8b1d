/* SPDX-License-Identifier: BSD-2-Clause */
/* The CRC of RFC 5044 4.4, which is iSCSI's. */
#ifndef MPA_CRC32C_H
#define MPA_CRC32C_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns the final CRC of up to 2 GiB of data. */
uint32_t crc32c(const uint8_t *data, size_t length);
/*
 * Makes that use the fastest routine, before the process has other threads. Only the system can say
 * whether the processor @has_instructions for this CRC.
 */
void crc32c_choose(bool (*has_instructions)(void));
/* Returns the routine's name: "isa-l", "cpu" or "portable". */
const char *crc32c_routine(void);

/* These compute the same CRC. Every build has them, so tests can compare them. */

uint32_t crc32c_portable(const uint8_t *data, size_t length);
/* This needs a processor that has the instructions, and the next call to have returned true. */
uint32_t crc32c_by_instructions(const uint8_t *data, size_t length);
bool crc32c_prepare_instructions(void);

#endif
