/* SPDX-License-Identifier: BSD-2-Clause */
/* The system supplies random bytes that a peer cannot predict. */
#ifndef OS_RANDOM_H
#define OS_RANDOM_H

#include <stddef.h>

#define OS_RANDOM_MAX 256

/* Fills @length bytes, which is at most OS_RANDOM_MAX. */
int os_random(void *bytes, size_t length);

#endif
