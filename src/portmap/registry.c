/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Each entry is one of the system's marks:   | port: 16 | use: 2 | slot: 29 | other port: 16 |
 *
 * The slot stands for the host. The slots are in such an order that those which a wildcard meets
 * are one range:   | IPv4 hosts, hashed | 0.0.0.0 | both wildcards | :: | IPv6 hosts, hashed |
 *
 * No id has port 0, so those marks hold the separate space of the ids that find UD QPs. Their slots
 * are shortened to fit:   | 0: 16 | port: 16 | use: 2 | slot: 13 | other port: 16 |
 */
#include "portmap/registry.h"

#include <errno.h>

#include "os/marks.h"
#include "os/random.h"
#include "os/thread.h"
#include "portmap/endpoint.h"
#include "util/error.h"

#define SLOT_SHIFT 16
#define USE_SHIFT 45
#define PORT_SHIFT 47
#define PORT_BITS 16

enum {
	LAST_SLOT = (1 << (USE_SHIFT - SLOT_SHIFT)) - 1,
	ANY_IPV4 = LAST_SLOT / 2 - 1,
	ANY_HOST,
	ANY_IPV6,
};

/* Two claims that race may both step back, and each then tries so many times. */
#define MAX_TRIES 64

/* A search is for the entries on one port that meet one slot. */
struct search {
	os_handle marks;
	uint16_t port;
	uint32_t slot;
	bool foreign; /* The device's own entries do not count. */
	bool is_for_ud;
};

static uint32_t slot_of(const union os_address *address, bool ipv6_only)
{
	struct portmap_endpoint endpoint = portmap_endpoint_of(address);
	bool is_ipv4 = portmap_ip_version(address) == 4;
	uint64_t hash = 0xcbf29ce484222325; /* This is FNV-1a, which every version has to keep. */

	if (!any_set(endpoint.host, sizeof(endpoint.host)))
		return is_ipv4 ? ANY_IPV4 : ANY_HOST + ipv6_only;
	for (size_t i = 0; i < sizeof(endpoint.host); i++)
		hash = (hash ^ endpoint.host[i]) * 0x100000001b3;
	return (uint32_t)(hash % ANY_IPV4) + (is_ipv4 ? 0 : ANY_IPV6 + 1);
}

/* This keeps the order of the slots, and leaves each wildcard one of its own. */
static uint32_t shorten(uint32_t slot)
{
	const uint32_t any_ipv4 = (LAST_SLOT >> PORT_BITS) / 2 - 1;
	const uint32_t any_ipv6 = any_ipv4 + (ANY_IPV6 - ANY_IPV4);

	if (slot < ANY_IPV4)
		return min(slot >> PORT_BITS, any_ipv4 - 1);
	return slot > ANY_IPV6 ? max(slot >> PORT_BITS, any_ipv6 + 1) : slot - ANY_IPV4 + any_ipv4;
}

static uint64_t mark_of(const struct search *search, enum portmap_use use, uint32_t slot,
			uint16_t other_port)
{
	uint64_t head = (uint64_t)search->port << PORT_SHIFT | use * (UINT64_C(1) << USE_SHIFT);

	if (search->is_for_ud) {
		head >>= PORT_BITS;
		slot = shorten(slot);
	}
	return head | (uint64_t)slot << SLOT_SHIFT | other_port;
}

/* This and the next return a mark, or a negative errno if they find none. */
static int64_t find_in(const struct search *search, enum portmap_use use, uint32_t first,
		       uint32_t last)
{
	return os_marks_find(search->marks, mark_of(search, use, first, 0),
			     mark_of(search, use, last, UINT16_MAX), search->foreign);
}

static int64_t find(const struct search *search, enum portmap_use use)
{
	uint32_t slot = search->slot;
	int64_t mark;

	if (slot >= ANY_IPV4 && slot <= ANY_IPV6)
		return find_in(search, use, slot == ANY_IPV6 ? ANY_HOST : 0,
			       slot == ANY_IPV4 ? ANY_HOST : LAST_SLOT);
	mark = find_in(search, use, slot, slot);
	if (mark >= 0)
		return mark;
	return slot < ANY_HOST ? find_in(search, use, ANY_IPV4, ANY_HOST)
			       : find_in(search, use, ANY_HOST, ANY_IPV6);
}

static bool is_taken(const struct search *search, enum portmap_use wanted)
{
	/* A claim meets those from this use up to PORTMAP_LISTENING. */
	static const enum portmap_use weakest[] = {
		[PORTMAP_SHARED] = PORTMAP_EXCLUSIVE,
		[PORTMAP_EXCLUSIVE] = PORTMAP_SHARED,
		[PORTMAP_LISTENING] = PORTMAP_LISTENING,
	};

	if (wanted == PORTMAP_DIALLING)
		return false;
	/* One call settles the usual case, in which the number is free on every host. */
	if (os_marks_find(search->marks, mark_of(search, weakest[wanted], 0, 0),
			  mark_of(search, PORTMAP_LISTENING, LAST_SLOT, UINT16_MAX),
			  search->foreign) < 0)
		return false;
	for (enum portmap_use use = weakest[wanted]; use <= PORTMAP_LISTENING; use++)
		if (find(search, use) >= 0)
			return true;
	return false;
}

void portmap_registry_init(struct portmap_registry *registry)
{
	registry->marks = OS_NO_HANDLE;
	list_init(&registry->entries);
}

bool portmap_registry_open(struct portmap_registry *registry)
{
	if (registry->marks < 0)
		registry->marks = os_marks_open();
	return registry->marks >= 0;
}

void portmap_registry_close(struct portmap_registry *registry)
{
	os_marks_close(registry->marks);
	registry->marks = OS_NO_HANDLE;
}

static int add(struct portmap_registry *registry, struct portmap_entry *entry, uint64_t mark)
{
	int err = os_marks_set(registry->marks, mark);

	if (err)
		return err;
	entry->mark = mark;
	list_append(&registry->entries, &entry->link);
	return 0;
}

/* Ids that share a number have one mark between them, which goes with the last. */
static void clear_if_unused(struct portmap_registry *registry, uint64_t mark)
{
	list_for_each(link, &registry->entries)
		if (container_of(link, struct portmap_entry, link)->mark == mark)
			return;
	if (registry->marks >= 0)
		os_marks_clear(registry->marks, mark);
}

/* Two claims that pause alike can stay in step on two cores, until both have given up. */
static void back_off(int tries)
{
	uint8_t draw = 0;

	os_random(&draw, sizeof(draw));
	for (int turns = 1 + draw % (4 * (tries + 1)); turns; turns--)
		os_thread_yield();
}

/* No lock can be held across processes, so a claim is made first and then checked once more. */
int portmap_register(struct portmap_registry *registry, struct portmap_entry *entry,
		     const struct portmap_claim *claim)
{
	struct search before, after;

	if (!portmap_registry_open(registry))
		return registry->marks;
	before = after = (struct search){ registry->marks, os_address_port(&claim->address),
					  slot_of(&claim->address, claim->ipv6_only), false,
					  claim->is_for_ud };
	after.foreign = true;
	for (int tries = 0; tries < MAX_TRIES && !is_taken(&before, claim->use); tries++) {
		int err = add(registry, entry,
			      mark_of(&before, claim->use, before.slot, claim->other_port));

		if (err || !is_taken(&after, claim->use))
			return err;
		portmap_withdraw(registry, entry);
		back_off(tries);
	}
	return -EADDRINUSE;
}

int portmap_redirect(struct portmap_registry *registry, struct portmap_entry *entry,
		     uint16_t other_port)
{
	uint64_t old = entry->mark, new = (old & ~(uint64_t)UINT16_MAX) | other_port;
	int err = os_marks_set(registry->marks, new);

	if (err)
		return err;
	entry->mark = new;
	clear_if_unused(registry, old);
	return 0;
}

void portmap_withdraw(struct portmap_registry *registry, struct portmap_entry *entry)
{
	uint64_t mark = entry->mark;

	if (!portmap_entry_in_use(entry))
		return;
	list_remove(&entry->link);
	*entry = (struct portmap_entry){ 0 };
	clear_if_unused(registry, mark);
}

uint16_t portmap_look_up(struct portmap_registry *registry, enum portmap_use use,
			 const union os_address *address)
{
	struct search search = { .port = os_address_port(address), .slot = slot_of(address, true) };
	uint32_t wildcard = search.slot < ANY_HOST ? ANY_IPV4 : ANY_IPV6, found;
	int64_t mark;

	if (!search.port || !portmap_registry_open(registry))
		return 0;
	search.marks = registry->marks;
	/* One call is enough, unless the number is in use on some other host of this machine's. */
	mark = find_in(&search, use, 0, LAST_SLOT);
	if (mark < 0)
		return 0;
	found = (uint32_t)(mark >> SLOT_SHIFT) & LAST_SLOT;
	if (found != search.slot && found != wildcard && found != ANY_HOST)
		mark = find(&search, use);
	return mark < 0 ? 0 : (uint16_t)mark;
}

uint16_t portmap_look_up_ud(struct portmap_registry *registry, const union os_address *address)
{
	struct search search = { .port = os_address_port(address),
				 .slot = slot_of(address, true),
				 .is_for_ud = true };
	int64_t mark;

	if (!portmap_registry_open(registry))
		return 0;
	search.marks = registry->marks;
	mark = find(&search, PORTMAP_LISTENING);
	return mark < 0 ? 0 : (uint16_t)mark;
}
