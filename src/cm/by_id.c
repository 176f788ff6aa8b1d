/* SPDX-License-Identifier: BSD-2-Clause */
#include "cm/by_id.h"

#include "cm/lost_peer.h"

void by_id_sends_posted(struct rnic_qp *qp, size_t bytes, bool urgent)
{
	if (!qp->connection)
		lost_peer_sends_posted(qp);
	else if (qp->connection->holds_rtr)
		first_fpdu_release_rtr(qp->connection);
	else if (urgent)
		io_pipe_want_write(qp->connection->pipe);
	else
		io_pipe_post(qp->connection->pipe, bytes);
}

void by_id_receive_posted(struct rnic_qp *qp)
{
	if (qp->connection)
		connection_retry_input(qp->connection);
	else
		qp_deliver_held(qp);
}

void by_id_stream_ended(struct rnic_qp *qp)
{
	connection_advance(qp->connection);
}

void by_id_finish_io(struct rnic_qp *qp)
{
	if (qp->connection)
		connection_read_before_close(qp->connection);
	io_loop_flush(&qp->device->loop);
}

void by_id_moved(struct rnic_qp *qp)
{
	if (qp->connection)
		io_pipe_move(qp->connection->pipe, group_loop(&qp->member));
}

void by_id_disconnect(struct rnic_qp *qp)
{
	if (qp->id)
		id_give_up(qp->id);
	lost_peer_stop_timer(qp);
}

const struct qp_type qp_connected_by_id = {
	.sends_posted = by_id_sends_posted,
	.receive_posted = by_id_receive_posted,
	.stream_ended = by_id_stream_ended,
	.finish_io = by_id_finish_io,
	.moved = by_id_moved,
	.disconnect = by_id_disconnect,
};
