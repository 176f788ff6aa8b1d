/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/run.h"

#include <softrnic/counters.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/environment.h"
#include "os/file.h"
#include "verbs/device.h"

/* Its value is the run's slot, a colon, and the name of the table. */
#define VARIABLE "SOFTRNIC_RUN"
#define MAX_SLOTS (1 << 20)
/* No two slots share a cache line, and each has room for the counters of later releases. */
#define SLOT_SIZE 256

struct run_slot {
	_Alignas(SLOT_SIZE) _Atomic uint32_t parent; /* it is always a lower slot */
	_Atomic uint32_t last;	   /* slot 0 keeps the number of the last slot in use here */
	_Atomic uint32_t has_told; /* a run's own slot keeps this, for rnic_claim_run_notice() */
	struct tally tally;
};

_Static_assert(sizeof(struct run_slot) == SLOT_SIZE, "the counters have outgrown a slot");

static bool read_variable(struct run *run)
{
	const char *value = os_getenv(VARIABLE);
	unsigned long slot;
	char *end;

	if (!value)
		return false;
	slot = strtoul(value, &end, 10);
	if (*end != ':' || slot >= MAX_SLOTS || strlen(end) > sizeof(run->table))
		return false;
	run->slot = (uint32_t)slot;
	memcpy(run->table, end + 1, strlen(end));
	return true;
}

static int map_slots(os_handle table, uint32_t first, uint32_t count, struct run_slot **slots)
{
	int64_t size = os_file_size(table);
	void *address;
	int err;

	if (size < ((int64_t)first + count) * SLOT_SIZE)
		return size < 0 ? (int)size : -ENOSPC;
	err = os_shared_map(table, (int64_t)first * SLOT_SIZE, (size_t)count * SLOT_SIZE, &address);
	if (!err)
		*slots = address;
	return err;
}

static void unmap_slots(struct run_slot *slots, uint32_t count)
{
	if (slots)
		os_shared_unmap(slots, (size_t)count * SLOT_SIZE);
}

/* Only the last slot can be given back. That is enough for a device that was opened for a look. */
static void give_back(struct run_member *member)
{
	uint32_t last = member->number;

	atomic_compare_exchange_strong(&member->first->last, &last, member->number - 1);
}

static void unmap_member(struct run_member *member)
{
	unmap_slots(member->first, 1);
	unmap_slots(member->slot, 1);
	member->first = member->slot = NULL;
}

static int take_slot(os_handle table, struct run_member *member)
{
	int err = map_slots(table, 0, 1, &member->first);

	if (err)
		return err;
	member->number = atomic_fetch_add(&member->first->last, 1) + 1;
	err = map_slots(table, member->number, 1, &member->slot);
	if (err) {
		give_back(member);
		unmap_member(member);
		return err;
	}
	member->slot->parent = member->run.slot;
	return 0;
}

static void join(struct run_member *member, bool is_in_run)
{
	os_handle table = is_in_run ? os_shared_open(member->run.table) : -ENOENT;

	member->tally =
		table >= 0 && !take_slot(table, member) ? &member->slot->tally : &member->alone;
	if (table >= 0)
		os_file_close(table);
}

void run_join(struct run_member *member)
{
	join(member, read_variable(&member->run));
}

void run_join_beside(struct run_member *member, const struct run_member *other)
{
	member->run = other->run;
	join(member, other->slot);
}

void run_leave(struct run_member *member, bool inherited)
{
	bool is_used = inherited;

	for (int i = 0; i < TALLY_COUNTERS; i++)
		is_used |= member->tally->counts[i] != 0;
	if (member->slot && !is_used)
		give_back(member);
	unmap_member(member);
}

/* Turns @run into a new one within it. */
static int nest(os_handle table, struct run *run)
{
	struct run_member inner = { .run = *run };
	int err = take_slot(table, &inner);

	run->slot = inner.number;
	unmap_member(&inner);
	return err;
}

int rnic_start_run(void)
{
	BEGIN_CALL();
	char value[sizeof("4294967295:") + OS_SHARED_NAME_MAX];
	struct run run;
	os_handle table = read_variable(&run) ? os_shared_open(run.table) : -ENOENT;
	int err;

	if (table >= 0) {
		err = nest(table, &run);
	} else {
		run = (struct run){ 0 };
		table = os_shared_create("softrnic-run", (int64_t)MAX_SLOTS * SLOT_SIZE);
		if (table < 0)
			return fail_errno(table, "cannot make memory for the run's counters");
		err = os_file_size(table) < (int64_t)2 * SLOT_SIZE ? -EFBIG : 0;
	}
	if (!err)
		err = os_shared_bequeath(table, run.table);
	os_file_close(table);
	snprintf(value, sizeof(value), "%u:%s", run.slot, run.table);
	if (!err)
		err = os_setenv(VARIABLE, value);
	return err ? fail_errno(err, "cannot share the run's counters") : 0;
}

int rnic_claim_run_notice(void)
{
	BEGIN_CALL();
	struct run_slot *slot = NULL;
	struct run run;
	os_handle table = read_variable(&run) ? os_shared_open(run.table) : -ENOENT;
	bool is_late;

	if (table < 0)
		return 0;
	is_late = !map_slots(table, run.slot, 1, &slot) && atomic_exchange(&slot->has_told, 1);
	unmap_slots(slot, 1);
	os_file_close(table);
	return is_late ? fail(-EALREADY, "another process speaks for the run") : 0;
}

/* Any process of the run can write to the table, so a parent is not trusted to be lower. */
static bool is_within(const struct run_slot *slots, uint32_t slot, uint32_t run)
{
	while (slot > run) {
		uint32_t parent = slots[slot].parent;

		if (parent >= slot)
			return false;
		slot = parent;
	}
	return slot == run;
}

static int add_up_table(uint64_t sums[TALLY_COUNTERS], os_handle table, uint32_t run)
{
	struct run_slot *slots = NULL;
	int64_t room = os_file_size(table) / SLOT_SIZE;
	int err = map_slots(table, 0, 1, &slots);
	uint32_t count;

	if (err)
		return err;
	count = slots->last;
	count = (uint32_t)min((int64_t)count + 1, max(room, 1));
	unmap_slots(slots, 1);
	err = map_slots(table, 0, count, &slots);
	if (err)
		return err;
	for (uint32_t slot = run + 1; slot < count; slot++)
		if (is_within(slots, slot, run))
			tally_add_up(sums, &slots[slot].tally);
	unmap_slots(slots, count);
	return 0;
}

static int add_up_run(uint64_t sums[TALLY_COUNTERS], const struct run *run)
{
	os_handle table = os_shared_open(run->table);
	int err = table < 0 ? table : add_up_table(sums, table, run->slot);

	if (table >= 0)
		os_file_close(table);
	return err ? fail_errno(err, "cannot read the run's counters") : 0;
}

static struct rnic_port_traffic traffic_of(const uint64_t *sums, enum tally_direction direction)
{
	return (struct rnic_port_traffic){
		.bytes = sums[TALLY_BYTES + direction],
		.packets = sums[TALLY_PACKETS + direction],
		.data_packets = sums[TALLY_DATA_PACKETS + direction],
		.terminates = sums[TALLY_TERMINATES + direction],
	};
}

int rnic_query_port_counters(struct rnic_device *device, struct rnic_port_counters *counters)
{
	BEGIN_CALL();
	uint64_t sums[TALLY_COUNTERS] = { 0 };
	struct run run;
	int err = 0;

	if (!counters)
		return fail_null();
	if (!device)
		err = read_variable(&run) ? add_up_run(sums, &run)
					  : fail(-ENOENT, "the process is in no run");
	else if (device->member.slot)
		err = add_up_run(sums, &device->member.run);
	else
		device_add_tallies(device, sums);
	if (err)
		return err;
	*counters = (struct rnic_port_counters){
		.sent = traffic_of(sums, TALLY_SENT),
		.received = traffic_of(sums, TALLY_RECEIVED),
		.recv_waits = sums[TALLY_RECV_WAITS],
		.dropped_no_recv = sums[TALLY_DROPPED_NO_RECV],
		.dropped_bad_crc = sums[TALLY_DROPPED_BAD_CRC],
		.dropped_bad_qkey = sums[TALLY_DROPPED_BAD_QKEY],
		.dropped_invalid = sums[TALLY_DROPPED_INVALID],
		.retransmits = sums[TALLY_RETRANSMITS],
		.undelivered = sums[TALLY_UNDELIVERED],
	};
	return 0;
}
