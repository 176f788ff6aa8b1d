/* SPDX-License-Identifier: BSD-2-Clause */
/* Dialling and admitting direct connections. */
#include "preload/direct.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/address.h"
#include "util/bytes.h"

/* The Request's private data. A later version may append to it, or change the magic. */
enum hello_layout {
	HELLO_MAGIC = 0,
	HELLO_TO_QP = 4,
	HELLO_FROM_QP = 8,
	HELLO_RNR_RETRY = 12,
	HELLO_SIZE = 16,
};

static const uint8_t magic[4] = { 's', 'Q', 'P', 1 };

/* The private data of a Reject that means: my own Request is on its way to you. */
static const uint8_t crossed[4] = { 's', 'Q', 'X', 1 };

#define RNR_RETRY_FOREVER 7

struct hello {
	uint32_t to_qp, from_qp;
	uint8_t rnr_retry;
	union ibv_gid from_gid;
};

static bool read_hello(struct rnic_id *id, struct hello *hello)
{
	struct rnic_id_attr attr;

	if (rnic_query_id(id, &attr) || attr.private_data_len < HELLO_SIZE ||
	    memcmp(attr.private_data + HELLO_MAGIC, magic, sizeof(magic)) != 0)
		return false;
	hello->to_qp = load_be32(attr.private_data + HELLO_TO_QP);
	hello->from_qp = load_be32(attr.private_data + HELLO_FROM_QP);
	hello->rnr_retry = attr.private_data[HELLO_RNR_RETRY];
	hello->from_gid = gid_of((struct sockaddr *)&attr.peer_addr);
	return true;
}

/* Either end may send first, which takes the RTR of revision 2, and both expect acknowledgement. */
int direct_configure(struct rnic_id *id)
{
	int err = rnic_set_id_option(id, "mpa-rev", "2");

	if (!err)
		err = rnic_set_id_option(id, "rtr", "send,write,read");
	return err ? err : rnic_set_id_option(id, "acked", "1");
}

/* InfiniBand's codes rise from 10 us by turns of a half and a third, and 0 follows 31. */
static unsigned int rnr_timer_us(uint8_t code)
{
	code = code % 32 ? code % 32 : 32;
	return code == 1 ? 10 : (code % 2 ? 15U : 10U) << code / 2;
}

/* A Send waits here for its receive as long as the sender would have gone on retrying. */
static int set_recv_wait(struct qp *qp, struct rnic_id *id, uint8_t rnr_retry)
{
	char text[16] = "forever";

	if (rnr_retry < RNR_RETRY_FOREVER)
		snprintf(text, sizeof(text), "%u",
			 (rnr_retry * rnr_timer_us(qp->attr.min_rnr_timer) + 999) / 1000);
	return rnic_set_id_option(id, "recv-wait", text);
}

static struct rnic_conn_param deepest(void)
{
	return (struct rnic_conn_param){ .ird = nic.limits.max_ird, .ord = nic.limits.max_ord };
}

static void drop_id(struct direct *direct)
{
	if (direct->id)
		rnic_destroy_id(direct->id);
	direct->id = NULL;
	direct->dialling = false;
}

static void ignore(struct handler *handler, const struct rnic_event *event)
{
}

/* A request that fails while it waits needs no attention: accepting it will fail. */
static void keep_for_later(struct direct *direct, struct rnic_id *id)
{
	static struct handler waiting = { ignore };

	rnic_set_id_context(id, &waiting);
	if (direct->early[EARLY_REQUESTS - 1])
		direct_refuse(direct->early[EARLY_REQUESTS - 1]);
	for (size_t i = EARLY_REQUESTS - 1; i > 0; i--)
		direct->early[i] = direct->early[i - 1];
	direct->early[0] = id;
}

static void review_early_requests(struct direct *direct)
{
	struct rnic_id *early[EARLY_REQUESTS];

	memcpy(early, direct->early, sizeof(early));
	memset(direct->early, 0, sizeof(early));
	for (size_t i = 0; i < EARLY_REQUESTS && early[i]; i++)
		direct_take_request(early[i]);
}

static bool was_crossed(struct rnic_id *id)
{
	struct rnic_id_attr attr;

	return !rnic_query_id(id, &attr) && attr.private_data_len == sizeof(crossed) &&
	       memcmp(attr.private_data, crossed, sizeof(crossed)) == 0;
}

static void on_event(struct handler *handler, const struct rnic_event *event)
{
	struct direct *direct = container_of(handler, struct direct, handler);
	struct qp *qp = direct->qp;
	bool dialled = direct->dialling;

	direct->dialling = false;
	if (event->type == RNIC_EVENT_ESTABLISHED)
		return;
	if (event->type == RNIC_EVENT_DISCONNECTED) {
		direct_note_loss(qp, true);
		return;
	}
	if (event->type == RNIC_EVENT_REJECTED && was_crossed(event->id)) {
		drop_id(direct);
		review_early_requests(direct);
		return;
	}
	/* A peer may take as long as it likes to reach RTR, so long as nothing waits to be sent. */
	if (dialled && event->status == -ETIMEDOUT && !atomic_load(&qp->has_sent)) {
		drop_id(direct);
		if (direct_dial(qp) == 0)
			return;
	}
	rnic_modify_qp(qp->rnic, RNIC_QPS_ERROR);
	direct_note_loss(qp, false);
}

static int connect_id(struct qp *qp, struct rnic_id *id)
{
	struct sockaddr_storage from, to;
	struct rnic_conn_param param = deepest();
	uint8_t hello[HELLO_SIZE] = { [HELLO_RNR_RETRY] = qp->attr.rnr_retry };
	union ibv_gid gid;
	int err = local_gid(&gid);

	memcpy(hello + HELLO_MAGIC, magic, sizeof(magic));
	store_be32(hello + HELLO_TO_QP, qp->attr.dest_qp_num);
	store_be32(hello + HELLO_FROM_QP, qp->ibv.qp_num);
	param.private_data = hello;
	param.private_data_len = sizeof(hello);
	/* The peer admits only the address that it was given. */
	from = gid_to_sockaddr(&gid, 0);
	to = gid_to_sockaddr(&qp->direct->peer_gid, direct_port_of(qp->attr.dest_qp_num));
	if (!err)
		err = direct_configure(id);
	if (!err)
		err = set_recv_wait(qp, id, qp->attr.rnr_retry);
	if (!err)
		err = rnic_bind_sockaddr(id, (struct sockaddr *)&from);
	if (!err)
		err = rnic_resolve_sockaddr(id, (struct sockaddr *)&to);
	return err ? err : rnic_connect(id, qp->rnic, &param);
}

int direct_dial(struct qp *qp)
{
	struct direct *direct = qp->direct;
	int err;

	if (direct->id)
		return 0;
	err = rnic_create_id(nic.device, nic.events, &direct->handler, &direct->id);
	if (!err)
		err = connect_id(qp, direct->id);
	if (err) {
		nic_warn("QP %u cannot dial QP %u: %s", qp->ibv.qp_num, qp->attr.dest_qp_num,
			 rnic_last_error());
		drop_id(direct);
	}
	direct->dialling = !err;
	return err;
}

void direct_refuse(struct rnic_id *id)
{
	rnic_reject(id, NULL);
	rnic_destroy_id(id);
}

/* Orders the two ends, and gives 0 if they are one QP. */
static int compare_with_peer(const struct qp *qp)
{
	union ibv_gid gid;
	int order;

	local_gid(&gid);
	order = memcmp(gid.raw, qp->direct->peer_gid.raw, sizeof(gid.raw));
	return order ? order : (int)qp->ibv.qp_num - (int)qp->attr.dest_qp_num;
}

static bool is_the_peer(const struct qp *qp, const struct hello *hello)
{
	return hello->from_qp == qp->attr.dest_qp_num &&
	       memcmp(hello->from_gid.raw, qp->direct->peer_gid.raw, sizeof(union ibv_gid)) == 0;
}

static void admit(struct qp *qp, struct rnic_id *id, const struct hello *hello)
{
	struct rnic_conn_param param = deepest();
	struct direct *direct = qp->direct;

	if (!is_the_peer(qp, hello)) {
		direct_refuse(id);
		return;
	}
	/* The peer has been reset, and its new Request is for this QP's next life. */
	if (direct->id && !direct->dialling) {
		keep_for_later(direct, id);
		return;
	}
	/*
	 * When both ends dial at once, the Request of the lower one stands. The higher one waits to
	 * be told so: a Request that it abandoned might yet reach a later life of the lower QP.
	 */
	if (direct->dialling && compare_with_peer(qp) > 0) {
		keep_for_later(direct, id);
		return;
	}
	if (direct->dialling) {
		rnic_reject(id, &(struct rnic_conn_param){ .private_data = crossed,
							   .private_data_len = sizeof(crossed) });
		rnic_destroy_id(id);
		return;
	}
	rnic_set_id_context(id, &direct->handler);
	if (set_recv_wait(qp, id, hello->rnr_retry) || rnic_accept(id, qp->rnic, &param)) {
		direct_refuse(id);
		if (qp->ibv.state == IBV_QPS_RTS && direct_dial(qp))
			rnic_modify_qp(qp->rnic, RNIC_QPS_ERROR);
		return;
	}
	direct->id = id;
}

void direct_take_request(struct rnic_id *id)
{
	struct hello hello;
	struct qp *qp = read_hello(id, &hello) ? find_verbs_qp(hello.to_qp) : NULL;

	if (!qp || !qp->direct || qp->cm_id)
		direct_refuse(id);
	else if (qp->direct->has_peer && !verbs_qp_has_ended(qp))
		admit(qp, id, &hello);
	else
		keep_for_later(qp->direct, id);
}

/* The one portability check that the library cannot make, in the form of the others. */
static int check_portability(const struct qp *qp)
{
	static bool warned;

	if ((nic.limits.flags & RNIC_DEVICE_WARNS) && !warned)
		nic_warn(
			"not portable: QP %u, ibv_modify_qp to RTR: it names its peer by QP number, "
			"and iWARP hardware connects only through rdma_cm. "
			"Use rdma_connect and rdma_accept.",
			qp->ibv.qp_num);
	warned = true;
	return nic.limits.flags & RNIC_DEVICE_STRICT ? -EINVAL : 0;
}

int direct_expect_peer(struct qp *qp)
{
	const struct ibv_ah_attr *path = &qp->attr.ah_attr;
	struct direct *direct = qp->direct;

	if (check_portability(qp) || !direct || !direct_port_of(qp->attr.dest_qp_num) ||
	    qp->attr.dest_qp_num >> 24)
		return -EINVAL;
	/* A LID alone means this host. */
	if (path->is_global &&
	    (path->grh.dgid.global.subnet_prefix || path->grh.dgid.global.interface_id))
		direct->peer_gid = path->grh.dgid;
	else
		local_gid(&direct->peer_gid);
	if (compare_with_peer(qp) == 0) {
		nic_warn("QP %u names itself as its peer; a connection takes two QPs",
			 qp->ibv.qp_num);
		return -EOPNOTSUPP;
	}
	direct->handler.handle = on_event;
	direct->has_peer = true;
	review_early_requests(direct);
	return 0;
}

void direct_reset(struct qp *qp)
{
	struct direct *direct = qp->direct;

	if (!direct)
		return;
	drop_id(direct);
	direct->has_peer = false;
	direct_forget_loss(direct);
	atomic_store(&qp->has_sent, false);
}
