/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Connections with deadlines, over TCP unless a carrier takes its place. Each lasts until the end
 * of its trial, and keeps what it carried.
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
	const struct carrier *carrier; /* NULL for the kernel's TCP */
	void *state;		       /* the carrier's own */
	struct link *awaited;	       /* a carried listener's next link, while that is silent */
	struct flow *flow;	       /* its TCP segments, under --packets */
};

struct link_options {
	int mss, receive_buffer; /* 0 leaves them to the system */
	bool control;		 /* the link is to the agent, so --packets leaves it alone */
};

/* What carries links in place of the kernel's TCP. It records all that goes either way. */
struct carrier {
	/* Returns false, with errno set, if it cannot. The device initiates unless `dialled`. */
	bool (*open)(struct link *link, struct link_options options);
	bool (*send)(struct link *link, const uint8_t *bytes, size_t len);
	/* Adds to link->in, or sets link->end. Returns false if nothing comes by the deadline. */
	bool (*receive)(struct link *link, uint64_t deadline);
	void (*end)(struct link *link, enum link_event how);
	/* This may be NULL. The link's `fd` is closed afterwards. */
	void (*close)(struct link *link);
};

void pause_ms(unsigned int ms);

/* Returns NULL, or why the name has no address. */
const char *link_resolve(const char *host, union endpoint *address);
/* Resolves the device's host, once. Returns NULL, or why not. */
const char *links_aim(const char *host);
/* Chooses the carriers of the links to the agent, and of those to the device. NULL is TCP. */
void links_carry(const struct carrier *control, const struct carrier *wire);
/* Forgets what the run has learnt of that host's port mapper. */
void links_forget_mapper(void);
struct link *links_of_trial(void);
void links_close(void);

/* Connects to the device's host. Returns NULL, with errno set, if it cannot. */
struct link *link_dial(unsigned int port, struct link_options options);
/* Does the same for the RNIC's listener, which the host's port mapper may have moved. */
struct link *link_dial_mapped(unsigned int nominal_port, struct link_options options);
/* Does the same for the agent, or for the plain MPA listener that may be in its place. */
struct link *link_dial_control(void);
/* Returns, in words, why one of those has just failed. */
const char *link_dial_error(void);
/* Listens on the address from which the tester reaches the device. */
struct link *link_listen(unsigned int *port);
/* Returns the empty string for a carried link, whose address is made up. */
const char *link_local_address(const struct link *link);
struct link *link_accept(struct link *listener, unsigned int ms);

/* Returns false if the peer stopped reading. A peer that has closed is noticed by link_wait(). */
bool link_send(struct link *link, const uint8_t *bytes, size_t len);
/* Waits until link->in holds `len` bytes, the peer closes, or `ms` pass. */
bool link_wait(struct link *link, size_t len, unsigned int ms);
void link_consume(struct link *link, size_t len);
void link_fin(struct link *link);
void link_reset(struct link *link);
size_t link_mss(const struct link *link);
/* Returns whether TCP holds bytes that the peer has not acknowledged. A carrier holds none. */
bool link_awaits_ack(const struct link *link);
/* Returns, in words, why link_wait() failed. */
const char *link_silence(const struct link *link);

/* These are for carriers. link_read() takes what has come on the link's `fd`. */
bool link_ready_by(int fd, short events, uint64_t deadline);
void link_record(struct link *link, bool sent, enum link_event event, const uint8_t *bytes,
		 size_t len);
void link_read(struct link *link);
void link_arrive(struct link *link, enum link_event event, const uint8_t *bytes, size_t len);

#endif
