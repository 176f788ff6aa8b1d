/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A group is some QPs with all the CQs and SRQs that they use. It shares no queue with any other,
 * so it can have a loop, and with that a core, to itself. Posting and polling lock only that loop.
 *
 * A device begins with its main loop alone, which is all that one thread needs. Once threads clash
 * there, it spreads: every group goes to a worker loop (io/workers.h), and each such thread draws
 * the groups that it polls to a worker of its own.
 */
#ifndef VERBS_GROUP_H
#define VERBS_GROUP_H

#include "io/workers.h"
#include "settings/settings.h"
#include "verbs/run.h"

struct rnic_device;

/* A QP, a CQ or an SRQ has one of these. Only a holder of the device's lock changes it. */
struct group_member {
	_Atomic(struct io_loop *) loop;
	uint64_t group;	      /* the number of its group */
	struct list others;   /* the members of the group form a ring */
	uint64_t stays_until; /* a poll does not move it again before this time */
	/* If this is set, it is called when @loop has changed. */
	void (*moved)(struct group_member *member);
};

struct worker {
	struct io_loop loop;
	struct run_member member;
};

/* A device has one of these. */
struct groups {
	_Atomic(struct worker *) workers[MAX_THREADS]; /* each is made when it is first needed */
	uint32_t threads; /* the setting, or 1 once the device has to keep to its main loop */
	bool is_spread;
	uint64_t made;	   /* so many groups have been numbered */
	uint32_t assigned; /* so many have been given a worker in turn */
};

/* These need the device's lock. */

/* Makes a new object a group by itself. */
void group_found(struct rnic_device *device, struct group_member *member,
		 void (*moved)(struct group_member *member));
/* Makes one group of the groups of two members. */
void group_merge(struct group_member *one, struct group_member *other);
/* The rest of the group stays one, even if only @member held it together. */
void group_leave(struct group_member *member);
/* Gives the group of a new QP a worker, if the device is spread or is set to be. */
void group_place(struct rnic_device *device, struct group_member *member);
/* Brings every group back to the main loop for good, for the sake of UD and UC QPs. */
void groups_gather(struct rnic_device *device);
/* Adds to @sums the counts of all the device's loops. It needs no lock. */
void device_add_tallies(const struct rnic_device *device, uint64_t sums[TALLY_COUNTERS]);
/* Frees the workers, once the device's loop has been destroyed. */
void groups_free(struct rnic_device *device);

/* Returns the loop of a member, whose lock the caller holds. */
static inline struct io_loop *group_loop(const struct group_member *member)
{
	return atomic_load_explicit(&member->loop, memory_order_acquire);
}

/* Locks the member's loop, and returns it. */
static inline struct io_loop *group_lock(const struct group_member *member)
{
	for (;;) {
		struct io_loop *loop = group_loop(member);

		io_loop_lock(loop);
		if (loop == group_loop(member))
			return loop;
		io_loop_unlock(loop);
	}
}

/* Returns @result, so that a call can end with it. */
static inline int group_unlock(const struct group_member *member, int result)
{
	io_loop_unlock(group_loop(member));
	return result;
}

/* Returns where the QPs on the member's loop count their traffic. */
struct tally *group_tally(struct rnic_device *device, const struct group_member *member);

/* Counts a poll, with the member's loop locked. Returns whether to call group_follow_thread(). */
bool group_note_poll(struct rnic_device *device, struct group_member *member);
/* Moves the group to the calling thread's worker. Call it unlocked. */
void group_follow_thread(struct rnic_device *device, struct group_member *member);
/* Returns the calling thread's worker, or else some loop of the device. It needs no lock. */
struct io_loop *groups_nearest_loop(struct rnic_device *device);

#endif
