/* SPDX-License-Identifier: BSD-2-Clause */
/* Decodes one iWARP connection: it turns TCP's two byte streams into records. */
#ifndef DECODE_CONNECTION_H
#define DECODE_CONNECTION_H

#include "decode/history.h"
#include "decode/reassembly.h"
#include "decode/report.h"

/* Both arrays are indexed by enum role. @nominal has the ends before the port mapper moved them. */
struct connection *connection_create(struct report *report, struct history *history,
				     struct stamp stamp, const struct endpoint ends[2],
				     const struct endpoint nominal[2]);

/* Decodes what one end sent. The initiator's bytes must start with its MPA Request. */
void connection_input(struct connection *connection, enum role from,
		      const struct stream_event *event);

/* Reports what was left unfinished, and frees the connection. */
void connection_destroy(struct connection *connection);

/* Returns how many bytes of memory the connection holds. */
size_t connection_memory(const struct connection *connection);

/* Returns whether @data starts like an MPA Reply. */
bool starts_with_reply(const uint8_t *data, size_t length);

/* Returns whether a TCP segment that starts with @data seems to come after an MPA Request. */
bool looks_like_iwarp(const uint8_t *data, size_t length);

#endif
