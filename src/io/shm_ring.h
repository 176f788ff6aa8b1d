/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A ring of bytes in memory that two processes share, of which one writes and the other reads.
 * Either can change any of it at any time. So each keeps its own position to itself, checks that of
 * the other, and uses the bytes only once it has copied them out.
 */
#ifndef IO_SHM_RING_H
#define IO_SHM_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHM_RING_SIZE ((uint32_t)1 << 20)
/* Some processors fetch cache lines in pairs. */
#define SHM_LINE 128

/* The positions count bytes, modulo 2^32. A new layout needs a new name in os/meeting. */
struct shm_ring {
	_Alignas(SHM_LINE) _Atomic uint32_t written;
	_Atomic uint32_t has_ended; /* The writer will write no more. */
	_Atomic uint32_t has_reset; /* It is about to reset the connection. */
	_Alignas(SHM_LINE) _Atomic uint32_t read;
	/* An end sets its flag before it sleeps. The other clears it, and sends a wake-up. */
	_Alignas(SHM_LINE) _Atomic uint32_t reader_rests;
	_Atomic uint32_t writer_rests;
	_Alignas(SHM_LINE) uint8_t bytes[SHM_RING_SIZE];
};

/* This is one end's private view of a ring. */
struct shm_end {
	struct shm_ring *ring;
	uint32_t position;
	uint32_t known_read; /* A writer has seen the reader at this position. */
};

/* These two return how many bytes they have copied, or -EPROTO if the other's position is wrong. */
ptrdiff_t shm_ring_write(struct shm_end *writer, const uint8_t *data, size_t length);
ptrdiff_t shm_ring_read(struct shm_end *reader, uint8_t *data, size_t length);

/* These two return whether such a call would give anything but 0. */
bool shm_ring_is_writable(const struct shm_end *writer);
bool shm_ring_is_readable(const struct shm_end *reader);

#endif
