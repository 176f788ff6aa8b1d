/* SPDX-License-Identifier: BSD-2-Clause */
/* The CRC of RFC 5044 4.4, which is iSCSI's. */
#ifndef MPA_CRC32C_H
#define MPA_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* The finished CRC of up to 2 GiB, by the best routine in this build. */
uint32_t crc32c(const uint8_t *data, size_t length);
const char *crc32c_routine(void);

uint32_t crc32c_portable(const uint8_t *data, size_t length);

#endif
