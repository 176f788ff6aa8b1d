/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/group.h"

#include <stdlib.h>

#include "os/call.h"
#include "verbs/cq.h"
#include "verbs/srq.h"

/* Several threads may take turns at polling one group, which must not then move back and forth. */
#define STAY_TIME (1000 * OS_MS)

/* This is the index of the thread's worker on any device, or 0 if it has never needed one. */
static OS_THREAD_LOCAL uint32_t home;
static atomic_uint homes_given;

static struct group_member *next_member(const struct group_member *member)
{
	return container_of(member->others.next, struct group_member, others);
}

static void move_group(struct group_member *first, struct io_loop *loop, uint64_t group)
{
	struct group_member *member = first;

	do {
		bool moves = group_loop(member) != loop;

		member->group = group;
		member->loop = loop;
		if (moves && member->moved)
			member->moved(member);
		member = next_member(member);
	} while (member != first);
}

static void move(struct group_member *member, struct io_loop *loop)
{
	if (group_loop(member) != loop)
		move_group(member, loop, member->group);
}

/* Every group that has a QP has a CQ. */
static void move_all(struct rnic_device *device, struct io_loop *loop)
{
	list_for_each(link, &device->cqs)
		move(&container_of(link, struct rnic_cq, link)->member, loop);
	list_for_each(link, &device->srqs)
		move(&container_of(link, struct rnic_srq, link)->member, loop);
}

void group_found(struct rnic_device *device, struct group_member *member,
		 void (*moved)(struct group_member *member))
{
	/* A poll of the main loop takes every lock, so a spread device starts no group there. */
	member->loop = device->groups.is_spread ? groups_nearest_loop(device) : &device->loop;
	member->group = ++device->groups.made;
	member->moved = moved;
	list_init(&member->others);
}

/* This goes round both rings at once, so it takes time in proportion to the smaller. */
static bool is_smaller(const struct group_member *one, const struct group_member *other)
{
	const struct group_member *a = next_member(one), *b = next_member(other);

	for (; a != one && b != other; a = next_member(a))
		b = next_member(b);
	return a == one;
}

void group_merge(struct group_member *one, struct group_member *other)
{
	struct group_member *small, *large;

	if (one->group == other->group)
		return;
	small = is_smaller(one, other) ? one : other;
	large = small == one ? other : one;
	move_group(small, group_loop(large), large->group);
	list_join(&small->others, &large->others);
}

void group_leave(struct group_member *member)
{
	list_remove(&member->others);
}

/* Returns NULL if the system will not give a worker what it needs. */
static struct io_loop *worker_loop(struct rnic_device *device, uint32_t index)
{
	struct worker *worker = device->groups.workers[index];
	struct os_engine *engine = &os_plain_engine;

	if (worker)
		return &worker->loop;
	worker = calloc(1, sizeof(*worker));
	if (!worker)
		return NULL;
	/* This borrows a descriptor, so it goes before the worker has taken the last one. */
	run_join_beside(&worker->member, &device->member);
	if (device->loop.engine != &os_plain_engine)
		os_ring_engine_open(&engine);
	if (io_worker_init(&worker->loop, &device->loop, engine)) {
		run_leave(&worker->member, false);
		free(worker);
		return NULL;
	}
	device->groups.workers[index] = worker;
	return &worker->loop;
}

/* Returns false if the device stays as it is. */
static bool spread(struct rnic_device *device)
{
	struct io_loop *first;

	if (device->groups.threads == 1 || device->loop.inherited)
		return false;
	if (device->groups.is_spread)
		return true;
	/* The main loop runs the timers that the workers start. */
	first = io_loop_start(&device->loop) ? NULL : worker_loop(device, 0);
	if (first)
		move_all(device, first);
	device->groups.is_spread = first;
	return first;
}

void group_place(struct rnic_device *device, struct group_member *member)
{
	struct groups *groups = &device->groups;
	struct group_member *other = member;
	struct io_loop *loop;

	if (!groups->threads || !spread(device))
		return;
	/* A group is placed once, which its members remember as a stay without end. */
	while (other->stays_until != OS_NEVER && (other = next_member(other)) != member)
		continue;
	loop = other->stays_until == OS_NEVER
		       ? NULL
		       : worker_loop(device, groups->assigned++ % groups->threads);
	member->stays_until = OS_NEVER;
	if (loop)
		move(member, loop);
}

void groups_gather(struct rnic_device *device)
{
	if (device->groups.is_spread)
		move_all(device, &device->loop);
	device->groups.is_spread = false;
	device->groups.threads = 1;
}

void device_add_tallies(const struct rnic_device *device, uint64_t sums[TALLY_COUNTERS])
{
	tally_add_up(sums, device->member.tally);
	for (size_t i = 0; i < MAX_THREADS; i++) {
		const struct worker *worker = device->groups.workers[i];

		if (worker)
			tally_add_up(sums, worker->member.tally);
	}
}

void groups_free(struct rnic_device *device)
{
	for (size_t i = MAX_THREADS; i--;) {
		struct worker *worker = device->groups.workers[i];

		if (worker)
			run_leave(&worker->member, device->loop.inherited);
		free(worker);
	}
}

struct tally *group_tally(struct rnic_device *device, const struct group_member *member)
{
	struct io_loop *loop = group_loop(member);

	return loop == &device->loop ? device->member.tally
				     : container_of(loop, struct worker, loop)->member.tally;
}

bool group_note_poll(struct rnic_device *device, struct group_member *member)
{
	const struct worker *own;

	if (device->groups.threads ||
	    !io_loop_note_poller(group_loop(member), &home, member->group))
		return false;
	own = home ? device->groups.workers[home] : NULL;
	if ((own && &own->loop == group_loop(member)) || os_now() < member->stays_until)
		return false;
	member->stays_until = os_now() + STAY_TIME;
	return true;
}

void group_follow_thread(struct rnic_device *device, struct group_member *member)
{
	struct io_loop *loop;

	/* This allocates, so signal handlers have to wait. */
	os_call_begin(true);
	if (!home)
		home = 1 + homes_given++ % (MAX_THREADS - 1);
	device_lock(device);
	loop = spread(device) ? worker_loop(device, home) : NULL;
	if (loop)
		move(member, loop);
	device_unlock(device, 0);
	os_call_end();
}

struct io_loop *groups_nearest_loop(struct rnic_device *device)
{
	struct worker *worker = device->groups.workers[home];

	if (!worker)
		worker = device->groups.workers[0];
	return worker ? &worker->loop : &device->loop;
}
