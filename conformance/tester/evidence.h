/* SPDX-License-Identifier: BSD-2-Clause */
/* Saves the trial's traffic as a pcap file. This needs no privilege to capture packets. */
#ifndef CONFORM_EVIDENCE_H
#define CONFORM_EVIDENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool evidence_exists(void);
/* Returns 0 or a negative errno. */
int evidence_save(const char *path);

/* A later run may save another capture under the same name, so a report records the CRC too. */
struct capture {
	const uint8_t *bytes;
	size_t len;
	const char *crc;
};

/* Reads a saved capture. Returns zeros if there is none, or if it is too large to go in a page. */
struct capture capture_read(const char *path);

#endif
