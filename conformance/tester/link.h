/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * TCP connections with deadlines. Each lasts until the end of its trial, and keeps what it carried.
 */
#ifndef CONFORM_LINK_H
#define CONFORM_LINK_H

#include "endpoint.h"
#include "trial.h"

enum link_event {
	LINK_DATA,
	LINK_FIN,
	LINK_RESET
};

struct link_record {
	struct link_record *next;
	uint64_t microseconds;
	bool sent;
	enum link_event event;
	size_t len;
	uint8_t bytes[];
};

struct link {
	struct link *next;
	int fd;
	union endpoint local, remote;
	bool dialled, control, has_sent;
	bool mapped;	     /* a listener for which the tester answers the port mapper */
	enum link_event end; /* LINK_DATA until the peer closes */
	struct link_record *records, **records_end;
	uint8_t *in; /* what has come and is not yet taken */
	size_t in_len, in_room;
};

struct link_options {
	int mss, receive_buffer; /* 0 leaves them to the system */
};

void pause_ms(unsigned int ms);

/* Resolves the device's host, once. Returns NULL, or why not. */
const char *links_aim(const char *host);
struct link *links_of_trial(void);
void links_close(void);

/* Connects to the device's host. Returns NULL, with errno set, if it cannot. */
struct link *link_dial(unsigned int port, struct link_options options);
/* Does the same for the RNIC's listener, which the host's port mapper may have moved. */
struct link *link_dial_mapped(unsigned int nominal_port, struct link_options options);
/* Returns, in words, why one of those two has just failed. */
const char *link_dial_error(void);
/* Listens on the address from which `control` reaches the device. */
struct link *link_listen(const struct link *control, unsigned int *port);
struct link *link_accept(const struct link *listener, unsigned int ms);

/* Returns false if the peer stopped reading. A peer that has closed is noticed by link_wait(). */
bool link_send(struct link *link, const uint8_t *bytes, size_t len);
/* Waits until link->in holds `len` bytes, the peer closes, or `ms` pass. */
bool link_wait(struct link *link, size_t len, unsigned int ms);
void link_consume(struct link *link, size_t len);
void link_fin(struct link *link);
void link_reset(struct link *link);
size_t link_mss(const struct link *link);
/* Returns, in words, why link_wait() failed. */
const char *link_silence(const struct link *link);

#endif
