/* SPDX-License-Identifier: BSD-2-Clause */
#include "harness.h"

#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define WARM_UP_SHARE 0.25
#define MAX_SAMPLES (1U << 22)

void die(const char *format, ...)
{
	va_list args;

	fputs("measure: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	_exit(EXIT_FAILURE);
}

long must(long result, const char *what)
{
	if (result < 0)
		die("%s: %s", what, strerror(errno));
	return result;
}

void pin_thread(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus), "pinning to a core");
}

static void *map(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		die("no memory for %zu bytes", size);
	return memory;
}

uint8_t *make_buffer(size_t size, uint8_t fill)
{
	return memset(map(size), fill, size);
}

void tell(const struct bench *bench, const void *data, size_t size)
{
	if (send(bench->control, data, size, MSG_NOSIGNAL) != (ssize_t)size)
		die("the other process has gone");
}

void hear(const struct bench *bench, void *data, size_t size)
{
	for (size_t got = 0; got < size;) {
		ssize_t count = recv(bench->control, (char *)data + got, size - got, 0);

		if (count > 0)
			got += count;
		else if (!count || errno != EINTR)
			die("the other process has gone");
	}
}

double larger_of_both(const struct bench *bench, double value)
{
	double other;

	tell(bench, &value, sizeof(value));
	hear(bench, &other, sizeof(other));
	return max(value, other);
}

void meet(const struct bench *bench)
{
	larger_of_both(bench, 0);
}

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare_floats(const void *a, const void *b)
{
	return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

double time_round_trips(const struct bench *bench, void (*round_trip)(void *), void *context)
{
	float *samples = map(MAX_SAMPLES * sizeof(*samples));
	double start, deadline = now() + bench->seconds * WARM_UP_SHARE;
	size_t count = 0;

	do
		round_trip(context);
	while ((start = now()) < deadline);
	deadline = start + bench->seconds;
	do {
		double end;

		round_trip(context);
		end = now();
		samples[count++] = (float)(end - start);
		start = end;
	} while (start < deadline && count < MAX_SAMPLES);
	qsort(samples, count, sizeof(*samples), compare_floats);
	return samples[(size_t)((double)(count - 1) * bench->percentile / 100)] * 1e6 / 2;
}

double time_rate(const struct bench *bench, uint64_t (*work)(void *, double deadline),
		 void *context)
{
	uint64_t count;
	double start;

	work(context, now() + bench->seconds * WARM_UP_SHARE);
	start = now();
	count = work(context, start + bench->seconds);
	return (double)count / (now() - start);
}
