/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/rdmacm/roce.h"

#include <string.h>

#include "preload/gid.h"
#include "preload/leniency.h"
#include "preload/rdmacm/cm.h"

/* Linux gives a path on RoCE these values. */
#define HOP_LIMIT 64
#define PACKET_LIFE_TIME 18
#define SELECTOR_EXACTLY 2
#define MAX_COUNT 7

/* The lock guards this. */
static struct list requests = { &requests, &requests };

void roce_publish_path(struct cm_id *id)
{
	const struct rdma_ib_addr *addr = &id->rdma.route.addr.addr.ibaddr;

	id->roce.path = (struct ibv_sa_path_rec){
		.dgid = addr->dgid,
		.sgid = addr->sgid,
		.hop_limit = HOP_LIMIT,
		.reversible = 1,
		.numb_path = 1,
		.pkey = addr->pkey,
		.mtu_selector = SELECTOR_EXACTLY,
		.mtu = personality()->mtu,
		.rate_selector = SELECTOR_EXACTLY,
		.rate = IBV_RATE_10_GBPS,
		.packet_life_time_selector = SELECTOR_EXACTLY,
		.packet_life_time = PACKET_LIFE_TIME,
	};
	id->rdma.route.path_rec = &id->roce.path;
	id->rdma.route.num_paths = 1;
}

/* A peer that is not RoCE has only MPA's fields to speak for it. */
static struct rnic_roce_param peer_param(struct cm_id *id, const struct rnic_id_attr *attr)
{
	struct rnic_roce_param peer = {
		.responder_resources = min(attr->peer_ird, depth_limit(nic.limits.max_ord)),
		.initiator_depth = min(attr->peer_ord, depth_limit(nic.limits.max_ird)),
		.retry_count = MAX_COUNT,
		.rnr_retry_count = MAX_COUNT,
	};

	rnic_query_roce_param(id->rnic, &peer);
	if (peer.qp_address.ss_family == AF_UNSPEC)
		peer.qp_address = attr->peer_addr;
	return peer;
}

void roce_hear_peer(struct cm_id *id, const struct rnic_id_attr *attr,
		    struct rdma_conn_param *param)
{
	const struct rnic_roce_param *peer = &id->roce.peer;

	id->roce.peer = peer_param(id, attr);
	id->roce.has_heard = true;
	param->responder_resources = min(peer->initiator_depth, depth_limit(nic.limits.max_ird));
	param->initiator_depth = min(peer->responder_resources, depth_limit(nic.limits.max_ord));
	param->flow_control = !!(peer->flags & RNIC_ROCE_FLOW_CONTROL);
	param->retry_count = attr->initiator ? 0 : peer->retry_count;
	param->rnr_retry_count = peer->rnr_retry_count;
	param->srq = !!(peer->flags & RNIC_ROCE_SRQ);
	param->qp_num = peer->qp_num;
	/* These hold for a responder that leaves them to the request. */
	if (id->step == CM_REQUESTED) {
		id->roce.own.responder_resources = param->responder_resources;
		id->roce.own.initiator_depth = param->initiator_depth;
		id->roce.own.retry_count = peer->retry_count;
		list_append(&requests, &id->roce.request_link);
		roce_publish_path(id);
	}
}

static union ibv_gid peer_qp_gid(const struct cm_id *id)
{
	return gid_of((const struct sockaddr *)&id->roce.peer.qp_address);
}

/* The program may have taken the GID from rdma_init_qp_attr(), or from the id's route. */
static bool is_aimed_at_peer(const struct qp *qp, const struct cm_id *id)
{
	const union ibv_gid *gid = &qp->attr.ah_attr.grh.dgid;
	const union ibv_gid told = peer_qp_gid(id);

	return id->roce.peer.qp_num == qp->attr.dest_qp_num &&
	       !(id->roce.peer.flags & RNIC_ROCE_OTHER_QP) &&
	       (memcmp(gid->raw, told.raw, sizeof(gid->raw)) == 0 ||
		memcmp(gid->raw, id->roce.path.dgid.raw, sizeof(gid->raw)) == 0);
}

static bool is_ready_for(const struct qp *qp, const struct cm_id *id)
{
	return qp->ibv.state >= IBV_QPS_RTR && is_aimed_at_peer(qp, id);
}

bool roce_pair_with_request(const struct qp *qp)
{
	list_for_each(link, &requests) {
		struct cm_id *id = container_of(link, struct cm_id, roce.request_link);

		/* An accept connects only one QP. */
		if (is_aimed_at_peer(qp, id) && !roce_paired_qp(id)) {
			id->roce.paired_qp_num = qp->ibv.qp_num;
			return true;
		}
	}
	return false;
}

struct qp *roce_paired_qp(const struct cm_id *id)
{
	struct qp *qp = id->roce.paired_qp_num ? find_verbs_qp(id->roce.paired_qp_num) : NULL;

	return qp && is_ready_for(qp, id) && !qp->names_peer && !qp->cm_id ? qp : NULL;
}

void roce_pair_again(struct cm_id *id, struct qp *qp)
{
	if (id->step != CM_REQUESTED || !qp->lost_request || !is_ready_for(qp, id) ||
	    rnic_forget_qp_peer(qp->rnic))
		return;
	qp->names_peer = qp->lost_request = false;
	id->roce.paired_qp_num = qp->ibv.qp_num;
}

/* A card's QP goes by its attributes, whatever becomes of the request. */
void roce_forget_request(struct cm_id *id)
{
	struct qp *qp = roce_paired_qp(id);

	list_remove(&id->roce.request_link);
	id->roce.paired_qp_num = 0;
	if (qp && qp->ibv.state != IBV_QPS_ERR)
		connect_without_request(qp);
}

static uint8_t ack_timeout(const struct cm_id *id)
{
	return id->ack_timeout ? id->ack_timeout : PACKET_LIFE_TIME + 1;
}

static int choose_depth(const char *name, uint8_t asked, uint32_t limit, bool active,
			uint8_t *depth)
{
	if (asked != RDMA_MAX_RESP_RES) {
		*depth = asked;
		return check_depth(name, asked, limit);
	}
	if (active)
		*depth = depth_limit(limit);
	return 0;
}

static int translate_param(const struct cm_id *id, const struct qp *qp,
			   const struct rdma_conn_param *from, struct rnic_roce_param *to)
{
	bool active = id->step != CM_REQUESTED;
	const struct ibv_qp *own = id->rdma.qp;

	*to = id->roce.own;
	to->qp_num = (own ? own->qp_num : from->qp_num) & 0xffffff;
	to->flags = ((own ? own->srq != NULL : from->srq) ? RNIC_ROCE_SRQ : 0) |
		    (from->flow_control ? RNIC_ROCE_FLOW_CONTROL : 0) |
		    (qp ? 0 : RNIC_ROCE_OTHER_QP) | (active && !own ? RNIC_ROCE_LATE_ESTABLISH : 0);
	to->rnr_retry_count = min(from->rnr_retry_count, MAX_COUNT);
	if (active)
		to->retry_count = min(from->retry_count, MAX_COUNT);
	if (choose_depth("responder_resources", from->responder_resources, nic.limits.max_ird,
			 active, &to->responder_resources) ||
	    choose_depth("initiator_depth", from->initiator_depth, nic.limits.max_ord, active,
			 &to->initiator_depth))
		return -EINVAL;
	if (from->private_data &&
	    from->private_data_len > (active ? ROCE_REQUEST_DATA : ROCE_ACCEPT_DATA))
		return leniency_check(LENIENT_LONG_PRIVATE_DATA,
				      active ? "rdma_connect" : "rdma_accept");
	return 0;
}

/* Linux grants Reads and atomics only to a peer that has said that it will use them. */
static unsigned int access_flags(const struct roce_side *roce)
{
	if (!roce->has_heard)
		return 0;
	return IBV_ACCESS_REMOTE_WRITE |
	       (roce->peer.initiator_depth ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC : 0);
}

/* The connection may be in use, or lost, before the QP has been taken to RTS. */
static void prepare_qp(const struct cm_id *id, struct qp *qp)
{
	qp->attr.timeout = ack_timeout(id);
	set_retries(qp);
	/* An initiator does not know yet which rights librdmacm would give its peer. */
	if (id->rdma.qp && qp->ibv.state <= IBV_QPS_INIT)
		rnic_set_qp_access(qp->rnic,
				   id->roce.has_heard ? access_flags(&id->roce) : REMOTE_RIGHTS);
}

int roce_shake_hands(struct cm_id *id, struct qp *qp, const struct rdma_conn_param *param)
{
	/* Acknowledgements are Reads, and must not have to wait for the program's own. */
	const struct rnic_conn_param deepest = {
		.private_data = param->private_data,
		.private_data_len = param->private_data ? param->private_data_len : 0,
		.ird = nic.limits.max_ird,
		.ord = nic.limits.max_ord,
	};
	struct rnic_roce_param own;
	int err = id->rdma.qp && !qp ? -EINVAL : translate_param(id, qp, param, &own);

	if (!err && !qp)
		err = stand_in_create(&id->roce.stand_in);
	if (!err)
		err = explained(rnic_set_roce_param(id->rnic, &own));
	if (err)
		return err;
	if (qp && qp->ibv.state < IBV_QPS_RTS)
		prepare_qp(id, qp);
	err = explained((id->step == CM_REQUESTED ? rnic_accept : rnic_connect)(
		id->rnic, qp ? qp->rnic : id->roce.stand_in.qp, &deepest));
	if (err)
		return err;
	id->roce.own = own;
	return 0;
}

void roce_flush_qp(const struct cm_id *id)
{
	struct qp *qp = cm_qp(id);

	/* The QP of an id that has neither connected nor accepted is known only to the program. */
	if (!id->qp_num && id->rdma.qp && id->device == nic.device)
		qp = to_qp(id->rdma.qp);
	if (qp && !id->external_qp)
		flush_verbs_qp(qp);
}

/* A QP that the program has moved itself, or that has failed already, stays as it is. */
void roce_ready_qp(struct cm_id *id, struct qp *qp)
{
	static const enum ibv_qp_state steps[] = { IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS };

	for (size_t i = 0; i < ARRAY_SIZE(steps) && qp->ibv.state < IBV_QPS_RTS; i++) {
		struct ibv_qp_attr attr = { .qp_state = steps[i] };
		int mask;

		if (qp->ibv.state <= steps[i] && !roce_init_qp_attr(id, &attr, &mask))
			ibv_modify_qp(&qp->ibv, &attr, mask);
	}
}

int roce_init_qp_attr(const struct cm_id *id, struct ibv_qp_attr *attr, int *mask)
{
	const struct roce_side *roce = &id->roce;
	enum ibv_qp_state to = attr->qp_state;

	if (to != IBV_QPS_INIT && !roce->has_heard)
		return -EINVAL;
	*attr = (struct ibv_qp_attr){
		.qp_state = to,
		.path_mtu = personality()->mtu,
		.dest_qp_num = roce->peer.qp_num,
		.qp_access_flags = access_flags(roce),
		.ah_attr = { .grh = { .dgid = peer_qp_gid(id), .hop_limit = HOP_LIMIT },
			     .is_global = 1,
			     .port_num = PORT_NUM },
		.max_rd_atomic = min(roce->own.initiator_depth, roce->peer.responder_resources),
		.max_dest_rd_atomic =
			min(roce->own.responder_resources, roce->peer.initiator_depth),
		.port_num = PORT_NUM,
		.timeout = ack_timeout(id),
		.retry_cnt = roce->own.retry_count,
		.rnr_retry = roce->peer.rnr_retry_count,
	};
	*mask = IBV_QP_STATE | find_transition(IBV_QPT_RC, to - 1, to)->required;
	return 0;
}
