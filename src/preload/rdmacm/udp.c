/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/rdmacm/udp.h"

#include <string.h>

#include "preload/gid.h"

/* Linux gives the status of InfiniBand's answer, not an errno. */
#define SIDR_UNSUPPORTED 1
#define SIDR_REJECT 2

int udp_shake_hands(struct cm_id *id, const struct rdma_conn_param *param, bool active)
{
	const struct rnic_conn_param data = {
		.private_data = param ? param->private_data : NULL,
		.private_data_len = param && param->private_data ? param->private_data_len : 0,
	};
	const struct ibv_qp *qp = id->rdma.qp;
	int err;

	if (id->step != (active ? CM_ROUTE_RESOLVED : CM_REQUESTED) || (!active && !qp && !param))
		return -EINVAL;
	if (active)
		err = rnic_request_ud(id->rnic, &data);
	else
		err = rnic_accept_ud(id->rnic, qp ? qp->qp_num : param->qp_num, RDMA_UDP_QKEY,
				     &data);
	if (explained(err))
		return err == -EMSGSIZE ? -EINVAL : err;
	/* A responder gets no event. */
	id->step = active ? CM_CONNECT_CALLED : CM_ENDED;
	return 0;
}

static void describe_service(struct cm_id *id, struct rdma_ud_param *param)
{
	struct rnic_ud_service service = { 0 };

	rnic_query_ud_service(id->rnic, &service);
	param->qp_num = service.qp_num;
	param->qkey = service.qkey;
	param->ah_attr = (struct ibv_ah_attr){
		.grh = { .dgid = gid_of((struct sockaddr *)&service.ah_attr.addr),
			 .hop_limit = service.ah_attr.hop_limit },
		.is_global = 1,
		.port_num = PORT_NUM,
	};
}

/* The event has all the @length of InfiniBand's message, however little the peer has used. */
static void add_private_data(struct rdma_cm_event *event, uint8_t *room, uint8_t length)
{
	struct rnic_id_attr attr;

	cm_publish(to_cm_id(event->id), &attr);
	memcpy(room, attr.private_data, attr.private_data_len);
	event->param.ud.private_data = room;
	event->param.ud.private_data_len = length;
}

void udp_translate_request(struct rdma_cm_event *event, uint8_t *room)
{
	add_private_data(event, room, RNIC_UD_REQUEST_DATA);
	roce_publish_path(to_cm_id(event->id));
}

void udp_translate_outcome(struct rdma_cm_event *event, uint8_t *room, enum rnic_event_type type)
{
	to_cm_id(event->id)->step = CM_ENDED;
	event->event = RDMA_CM_EVENT_UNREACHABLE;
	if (type == RNIC_EVENT_ESTABLISHED) {
		event->event = RDMA_CM_EVENT_ESTABLISHED;
		describe_service(to_cm_id(event->id), &event->param.ud);
	} else if (event->status == -ECONNREFUSED) {
		event->status = type == RNIC_EVENT_REJECTED ? SIDR_REJECT : SIDR_UNSUPPORTED;
	}
	if (event->status >= 0)
		add_private_data(event, room, RNIC_UD_ANSWER_DATA);
}

/* Linux gives these whichever state is asked for. */
int udp_init_qp_attr(const struct rdma_cm_id *id, struct ibv_qp_attr *attr, int *mask)
{
	if (!id->verbs)
		return -EINVAL;
	*attr = (struct ibv_qp_attr){ .qp_state = attr->qp_state,
				      .qkey = RDMA_UDP_QKEY,
				      .port_num = PORT_NUM };
	*mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
	return 0;
}

int udp_ready_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	int mask, err = udp_init_qp_attr(id, &attr, &mask);

	if (!err)
		err = -ibv_modify_qp(id->qp, &attr, mask);
	attr.qp_state = IBV_QPS_RTR;
	if (!err)
		err = -ibv_modify_qp(id->qp, &attr, IBV_QP_STATE);
	attr.qp_state = IBV_QPS_RTS;
	return err ? err : -ibv_modify_qp(id->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
}
