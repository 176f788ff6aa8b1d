/* SPDX-License-Identifier: BSD-2-Clause */
/* Saves the trial's traffic as a pcap file. This needs no privilege to capture packets. */
#ifndef CONFORM_EVIDENCE_H
#define CONFORM_EVIDENCE_H

#include <stdbool.h>

bool evidence_exists(void);
/* Returns 0 or a negative errno. */
int evidence_save(const char *path);

#endif
