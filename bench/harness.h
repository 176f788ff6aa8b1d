/* SPDX-License-Identifier: BSD-2-Clause */
/* What every measurement has: its parameters, a socket to the other process, and a clock. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/macros.h"

#define BULK_SIZE (1U << 20)

struct bench {
	uint32_t size;	      /* the size of a message */
	uint32_t connections; /* in all, idle ones included */
	uint32_t regions;
	uint32_t threads;
	int cpus[2]; /* the client's, then the server's */
	double seconds;
	double percentile;
	bool spin; /* plain TCP spins on its socket, and does not block */
	bool bulk; /* a second connection sends bulk data to the server meanwhile */
	const char *host;

	bool server;
	int control; /* a Unix socket to the other process */
};

_Noreturn void die(const char *format, ...) PRINTF_LIKE(1, 2);
/* Dies, naming @what, if a system call has failed. Otherwise returns its result. */
long must(long result, const char *what);

/* Threads that the caller starts later, or the library does for it, inherit the one core. */
void pin_thread(int cpu);

/* Returns a page-aligned buffer. It is filled, so that no page is first touched during a run. */
uint8_t *make_buffer(size_t size, uint8_t fill);

/* tell() sends bytes to the other process, where hear() waits for them. */
void tell(const struct bench *bench, const void *data, size_t size);
void hear(const struct bench *bench, void *data, size_t size);
/* Returns once both processes have called it. */
void meet(const struct bench *bench);
/* Gives both processes the larger of their two values. */
double larger_of_both(const struct bench *bench, double value);

/* Returns the time in seconds. */
double now(void);

/* Times round trips, after a warm-up. Returns half of the chosen percentile, in microseconds. */
double time_round_trips(const struct bench *bench, void (*round_trip)(void *), void *context);

/*
 * Returns how many operations @work does in a second, after a warm-up. @work must run until the
 * deadline that it is given, and return its count.
 */
double time_rate(const struct bench *bench, uint64_t (*work)(void *, double deadline),
		 void *context);

/* Both processes call a measurement, and the client's result is the one that counts. */
double tcp_latency(const struct bench *bench);
double tcp_stream(const struct bench *bench);
double tcp_connect_rate(const struct bench *bench);
double send_latency(const struct bench *bench);
double write_latency(const struct bench *bench);
double write_rate(const struct bench *bench);
double read_rate(const struct bench *bench);
double send_rate(const struct bench *bench);
double ping_pong_rate(const struct bench *bench);
double threads_rate(const struct bench *bench);
double connect_rate(const struct bench *bench);
double register_rate(const struct bench *bench);
double idle_memory(const struct bench *bench);
double idle_hold(const struct bench *bench);
double idle_wakeups(const struct bench *bench);

#endif
