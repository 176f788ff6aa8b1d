/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows every TCP connection of a capture, and decodes those that turn out to speak MPA. */
#ifndef DECODE_TCP_H
#define DECODE_TCP_H

#include "decode/history.h"
#include "decode/mapper.h"
#include "decode/report.h"
#include "util/list.h"

/* Connections that look like iWARP, but have no MPA Request. */
struct undecoded {
	uint64_t count;
	struct endpoint first[2];
};

struct tcp_table {
	struct report *report;
	struct history *history;
	struct mapper *mapper;
	struct list *buckets;
	/*
	 * Both lists have the least recently used first. When memory runs short, @idle connections
	 * are forgotten before @busy ones.
	 */
	struct list busy, idle;
	size_t memory;

	uint64_t connections;
	uint64_t without_syn;		 /* those that began before the capture did */
	uint64_t forgotten;		 /* iWARP connections dropped for want of memory */
	struct undecoded late, headless; /* those without a captured SYN, and those with one */
};

void tcp_table_init(struct tcp_table *table, struct report *report);
void tcp_table_add(struct tcp_table *table, const struct tcp_segment *segment);

/* Call this when the capture ends. It decodes what was held back, and frees all but the counts. */
void tcp_table_finish(struct tcp_table *table);

#endif
