/* SPDX-License-Identifier: BSD-2-Clause */
/* Decodes one iWARP connection: its two streams in, records out. */
#ifndef DECODE_CONNECTION_H
#define DECODE_CONNECTION_H

#include "decode/history.h"
#include "decode/reassembly.h"
#include "decode/report.h"

struct connection *connection_create(struct report *report, struct history *history,
				     struct stamp stamp, const struct endpoint *initiator,
				     const struct endpoint *responder);

/* The initiator's stream starts with its MPA Request. */
void connection_input(struct connection *connection, enum role from,
		      const struct stream_event *event);

/* Reports what was left unfinished. */
void connection_destroy(struct connection *connection);

size_t connection_memory(const struct connection *connection);

bool starts_with_reply(const uint8_t *data, size_t length);

/* Whether a TCP segment that starts with @data seems to come after an MPA Request. */
bool looks_like_iwarp(const uint8_t *data, size_t length);

#endif
