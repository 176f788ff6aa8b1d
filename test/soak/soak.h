/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The soak. There are two sides, each with a node that survives and one that is killed again and
 * again. Every node both connects to those of the other side and serves them.
 *
 *   main.c     starts, kills and checks the nodes     link.c   namespaces, and loss between them
 *   node.c     one process and its threads            usage.c  what a process holds
 *   session.c  one connection's life                  work.c   its requests, and their checks
 */
#ifndef SOAK_SOAK_H
#define SOAK_SOAK_H

#include <netinet/in.h>
#include <softrnic/softrnic.h>
#include <stdatomic.h>

#include "util/macros.h"

/* Nothing may take this long, however busy the machine is. */
#define PATIENCE_MS 120000

/* A node's number is its side, plus 2 if it is to be killed. */
#define NODES 4
#define SURVIVORS 2

struct usage {
	size_t heap; /* exact, less the staging buffers */
	size_t staging_buffers, descriptors, threads, resident_kib;
};

struct tally {
	_Atomic uint64_t connections, broken, calm, regions, requests, failed, bytes;
};

/* Shared by all the processes. */
struct board {
	struct sockaddr_in addresses[NODES];
	_Atomic bool resting, over, failed;
	_Atomic unsigned int round;
	struct report {
		_Atomic unsigned int round; /* the latest after which it has come to rest */
		struct usage usage;
		struct tally tally;
	} reports[NODES];
};

extern struct board *board;
/* Of this node. */
extern int own_number;
extern struct tally *tally;

_Noreturn void die(const char *format, ...) PRINTF_LIKE(1, 2);
#define require(condition) \
	((condition) ? (void)0 : die("%s:%d: not true: %s", __FILE__, __LINE__, #condition))
#define ok(call) ((call) == 0 ? (void)0 : die("%s: %s", #call, rnic_last_error()))

uint64_t now_ms(void);
uint64_t random_next(uint64_t *state);
/* From 0 to @limit - 1. */
uint32_t random_below(uint64_t *state, uint32_t limit);

_Noreturn void node_run(int number, uint64_t seed);
struct usage usage_now(void);

#endif
