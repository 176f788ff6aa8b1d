/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef UTIL_SPAN_H
#define UTIL_SPAN_H

#include <stddef.h>
#include <stdint.h>

/* A run of bytes that belongs to someone else. */
struct span {
	uint8_t *data;
	size_t length;
};

#endif
