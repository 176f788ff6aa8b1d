/* SPDX-License-Identifier: BSD-2-Clause */
/* rdma_cm's event channels. */
#include <stdlib.h>

#include "preload/rdmacm/cm.h"

static int open_channel(struct cm_channel **opened)
{
	struct cm_channel *channel = calloc(1, sizeof(*channel));
	int err = channel ? nic_create_channel(&channel->rnic) : -ENOMEM;

	if (err) {
		free(channel);
		return err;
	}
	channel->rdma.fd = rnic_channel_fd(channel->rnic);
	channel->users = 1;
	*opened = channel;
	return 0;
}

int cm_use_channel(struct rdma_event_channel *wanted, struct cm_channel **channel)
{
	int err;

	if (wanted) {
		*channel = to_cm_channel(wanted);
		err = explained(rnic_adopt_channel(nic.device, (*channel)->rnic));
		(*channel)->users += !err;
		return err;
	}
	err = open_channel(channel);
	if (!err)
		(*channel)->is_private = true;
	return err;
}

/*
 * Programs such as rping destroy a channel on their way out, while a thread of theirs is about to
 * wait on it again. The memory is kept a little longer, so that this thread just waits.
 */
void cm_release_channel(struct cm_channel *channel)
{
	static struct cm_channel *last_closed;

	if (--channel->users)
		return;
	rnic_destroy_channel(channel->rnic);
	channel->rnic = NULL;
	free(last_closed);
	last_closed = channel;
}

void cm_show_channel(struct cm_id *id, struct cm_channel *channel)
{
	id->rdma.channel = &channel->rdma;
	id->system.sync = channel->is_private;
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
	BEGIN_CALL(NULL);
	struct cm_channel *channel;
	int err = nic_open();

	if (!err)
		err = open_channel(&channel);
	return err ? null_because(err) : &channel->rdma;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	BEGIN_CALL();
	nic_lock();
	cm_release_channel(to_cm_channel(channel));
	nic_unlock();
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
	BEGIN_CALL(-1);
	struct cm_channel *from = to_cm_channel(id->channel), *to;
	struct cm_id *cm = to_cm_id(id);
	int err = cm->system.sync && !channel ? -EINVAL : nic_open();

	if (!err) {
		nic_lock();
		err = cm_use_channel(channel, &to);
		nic_unlock();
	}
	if (err)
		return minus_one_or_zero(err);
	cm_ack_kept_event(cm);
	/* This waits for acknowledgements, so it cannot be done with the lock held. */
	err = explained(rnic_migrate_id(cm->rnic, to->rnic));
	nic_lock();
	if (!err)
		cm_show_channel(cm, to);
	cm_release_channel(err ? to : from);
	nic_unlock();
	return minus_one_or_zero(err);
}
