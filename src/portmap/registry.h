/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The registry is rdma_cm's port space, which all the devices of a network namespace share. It says
 * which numbers are taken, and which TCP port each stands for. The system holds it, so a process
 * that is stopped delays no one, and one that dies leaves nothing behind.
 */
#ifndef PORTMAP_REGISTRY_H
#define PORTMAP_REGISTRY_H

#include "os/address.h"
#include "util/list.h"

/* A device has one of these. It opens itself when it is first needed. */
struct portmap_registry {
	os_handle marks;
	struct list entries;
};

/* An entry that is all zeros is in no registry. */
struct portmap_entry {
	struct list link;
	uint64_t mark;
};

static inline bool portmap_entry_in_use(const struct portmap_entry *entry)
{
	return entry->link.next;
}

enum portmap_use {
	PORTMAP_SHARED,	   /* An id is bound to the number, and lets others bind it too. */
	PORTMAP_EXCLUSIVE, /* An id is bound to it, and lets no other. */
	PORTMAP_LISTENING,
	PORTMAP_DIALLING, /* The address is the real one of a dialler that has moved. */
};

struct portmap_claim {
	enum portmap_use use;
	union os_address address;
	bool ipv6_only; /* An IPv6 wildcard leaves IPv4 to others. */
	/* This is a listener's real port, or a dialler's nominal one. */
	uint16_t other_port;
	bool is_for_ud; /* The ids that find UD QPs have a space of their own. */
};

void portmap_registry_init(struct portmap_registry *registry);
/* Returns whether the registry can be used. Without it, no number may leave its TCP port. */
bool portmap_registry_open(struct portmap_registry *registry);
/* Closes it. A forked child does so at once, and its entries then stand for nothing. */
void portmap_registry_close(struct portmap_registry *registry);

/* Makes an unused @entry stand for @claim. It fails with -EADDRINUSE if that meets another. */
int portmap_register(struct portmap_registry *registry, struct portmap_entry *entry,
		     const struct portmap_claim *claim);
/* Changes the other port of an @entry that is in use. */
int portmap_redirect(struct portmap_registry *registry, struct portmap_entry *entry,
		     uint16_t other_port);
/* Ends what @entry stands for, if anything. */
void portmap_withdraw(struct portmap_registry *registry, struct portmap_entry *entry);

/* Returns the other port of the listener or dialler at @address, or 0 if there is none. */
uint16_t portmap_look_up(struct portmap_registry *registry, enum portmap_use use,
			 const union os_address *address);
/* Returns the real port of the listener for UD at @address, or 0 if there is none. */
uint16_t portmap_look_up_ud(struct portmap_registry *registry, const union os_address *address);

#endif
