/* SPDX-License-Identifier: BSD-2-Clause */
/* Creates and destroys rdma_cm's ids, and gives them their addresses and options. */
#include <stdio.h>
#include <stdlib.h>

#include "preload/bypass.h"
#include "preload/gid.h"
#include "preload/leniency.h"
#include "preload/rdmacm/cm.h"
#include "preload/rdmacm/loopback_alias.h"
#include "preload/rdmacm/udp.h"

/* Linux takes this for a backlog of 0, and allows no more. */
#define MAX_BACKLOG 1024

/* Every id shares these. Programs use them after their last id has gone, so they stay open. */
static struct ibv_context *shared_context;
static struct ibv_pd *default_pd;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

static void forget_parents_pd(void)
{
	default_pd = NULL;
	/* The child's new default PD must not count as the program's use of a wildcard id. */
	if (shared_context)
		to_context(shared_context)->is_on_loan = false;
	pthread_mutex_init(&opening, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_parents_pd);
}

static int open_shared(void)
{
	int err;

	pthread_mutex_lock(&opening);
	if (!shared_context)
		shared_context = ibv_open_device(the_device());
	if (shared_context && !default_pd) {
		to_context(shared_context)->shared = true;
		default_pd = ibv_alloc_pd(shared_context);
	}
	err = default_pd ? 0 : -errno;
	pthread_mutex_unlock(&opening);
	return err;
}

/*
 * The program gets the shared context. It is @on_loan if it comes from an id on the wildcard, which
 * has none on Linux. Using it then draws a warning, unless the program got it in another way too.
 */
static void hand_out_context(bool on_loan)
{
	static bool is_owned;

	is_owned |= !on_loan;
	to_context(shared_context)->is_on_loan = !is_owned;
}

struct ibv_context **rdma_get_devices(int *num_devices)
{
	BEGIN_CALL(NULL);
	int err = open_shared();
	struct ibv_context **list =
		err ? null_because(err) : calloc(2, sizeof(struct ibv_context *));

	if (list) {
		list[0] = shared_context;
		nic_lock();
		hand_out_context(false);
		nic_unlock();
	}
	if (num_devices)
		*num_devices = list ? 1 : 0;
	return list;
}

void rdma_free_devices(struct ibv_context **list)
{
	BEGIN_CALL();
	free(list);
}

struct cm_id *cm_alloc_id(void *context, enum rdma_port_space ps)
{
	struct cm_id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;
	id->device = nic.device;
	id->rdma.context = context;
	id->rdma.ps = ps;
	id->rdma.qp_type = is_udp(&id->rdma) ? IBV_QPT_UD : IBV_QPT_RC;
	list_init(&id->roce.request_link);
	return id;
}

static int attach(struct cm_id *id, struct rdma_event_channel *wanted)
{
	struct cm_channel *channel;
	int err = cm_use_channel(wanted, &channel);

	if (err)
		return err;
	cm_show_channel(id, channel);
	err = explained((is_udp(&id->rdma) ? rnic_create_ud_id : rnic_create_id)(
		nic.device, channel->rnic, id, &id->rnic));
	if (err)
		cm_release_channel(channel);
	return err;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
		   enum rdma_port_space ps)
{
	BEGIN_CALL(-1);
	int err = ps == RDMA_PS_TCP || ps == RDMA_PS_UDP ? open_shared() : -EOPNOTSUPP;
	struct cm_id *made;

	if (err)
		return minus_one_or_zero(err);
	made = cm_alloc_id(context, ps);
	if (!made)
		return -1;
	nic_lock();
	err = attach(made, channel);
	nic_unlock();
	if (err)
		free(made);
	else
		*id = &made->rdma;
	return minus_one_or_zero(err);
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
	BEGIN_CALL(-1);
	struct cm_id *cm = to_cm_id(id);
	struct qp *qp;

	nic_lock();
	qp = cm_qp(cm);
	if (qp)
		qp->cm_id = NULL;
	roce_forget_request(cm);
	nic_unlock();
	cm_ack_kept_event(cm);
	/* This waits for acknowledgements, so it cannot be done with the lock held. */
	rnic_destroy_id(cm->rnic);
	stand_in_destroy(&cm->roce.stand_in);
	nic_lock();
	cm_release_channel(to_cm_channel(id->channel));
	nic_unlock();
	rdma_freeaddrinfo(cm->addrinfo);
	free(cm);
	return 0;
}

static bool is_wildcard(const struct rdma_addr *addr)
{
	if (addr->src_addr.sa_family == AF_INET6)
		return IN6_IS_ADDR_UNSPECIFIED(&addr->src_sin6.sin6_addr);
	return addr->src_sin.sin_addr.s_addr == htonl(INADDR_ANY);
}

void cm_publish(struct cm_id *id, struct rnic_id_attr *attr)
{
	struct rdma_addr *addr = &id->rdma.route.addr;

	*attr = (struct rnic_id_attr){ 0 };
	rnic_query_id(id->rnic, attr);
	if (attr->local_addr.ss_family != AF_UNSPEC)
		addr->src_storage = attr->local_addr;
	if (attr->peer_addr.ss_family != AF_UNSPEC)
		addr->dst_storage = attr->peer_addr;
	addr->addr.ibaddr.sgid = gid_of(&addr->src_addr);
	addr->addr.ibaddr.dgid = gid_of(&addr->dst_addr);
	addr->addr.ibaddr.pkey = htobe16(personality()->pkey);
	/* The wildcard stands for every device, so Linux gives such an id none. */
	if (is_wildcard(addr) && nic_is_strict())
		return;
	hand_out_context(is_wildcard(addr));
	id->rdma.verbs = shared_context;
	id->rdma.port_num = PORT_NUM;
	if (!id->rdma.pd)
		id->rdma.pd = default_pd;
}

static void enter(struct cm_id *id, enum cm_step step)
{
	struct rnic_id_attr attr;

	id->step = step;
	cm_publish(id, &attr);
}

static int check_family(const struct sockaddr *addr)
{
	if (!addr)
		return -EINVAL;
	return addr->sa_family == AF_INET || addr->sa_family == AF_INET6 ? 0 : -EAFNOSUPPORT;
}

static int bind_id(struct cm_id *id, const struct sockaddr *addr)
{
	int err = id->step == CM_IDLE ? check_family(addr) : -EINVAL;

	if (!err)
		err = explained(rnic_bind_sockaddr_ex(id->rnic, addr,
						      id->shares_port ? 0 : RNIC_BIND_EXCLUSIVE));
	if (!err)
		enter(id, CM_BOUND);
	return err;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
	BEGIN_CALL(-1);
	struct sockaddr_storage room;
	int err;

	addr = loopback_from_alias(addr, &room, __builtin_return_address(0));
	nic_lock();
	err = bind_id(to_cm_id(id), addr);
	nic_unlock();
	return minus_one_or_zero(err);
}

static int listen_on(struct cm_id *id, uint32_t backlog)
{
	const struct sockaddr_in any = { .sin_family = AF_INET };
	int err = id->step == CM_IDLE ? bind_id(id, (const struct sockaddr *)&any) : 0;

	if (err || id->step == CM_LISTENING)
		return err;
	err = id->step == CM_BOUND ? explained(rnic_listen_ex(id->rnic, backlog)) : -EINVAL;
	if (!err)
		enter(id, CM_LISTENING);
	return err;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	BEGIN_CALL(-1);
	int err;

	bypass_note_listen();
	nic_lock();
	err = listen_on(to_cm_id(id), backlog > 0 ? min(backlog, MAX_BACKLOG) : MAX_BACKLOG);
	nic_unlock();
	return minus_one_or_zero(err);
}

static int resolve_addr(struct cm_id *id, const struct sockaddr *src, const struct sockaddr *dst)
{
	int err = check_family(dst);

	if (!err && id->step == CM_IDLE && src && src->sa_family != AF_UNSPEC)
		err = bind_id(id, src);
	if (err)
		return err;
	if (id->step != CM_IDLE && id->step != CM_BOUND)
		return -EINVAL;
	err = explained(rnic_resolve_sockaddr(id->rnic, dst));
	if (!err) {
		/* If no port can be spared now, connecting still finds one. */
		rnic_reserve_port(id->rnic);
		enter(id, CM_ADDR_RESOLVED);
	}
	return cm_post_event(id, err ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ADDR_RESOLVED, err);
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		      int timeout_ms)
{
	BEGIN_CALL(-1);
	struct sockaddr_storage src_room, dst_room;
	int err;

	src_addr = loopback_from_alias(src_addr, &src_room, __builtin_return_address(0));
	dst_addr = loopback_from_alias(dst_addr, &dst_room, __builtin_return_address(0));
	nic_lock();
	err = resolve_addr(to_cm_id(id), src_addr, dst_addr);
	nic_unlock();
	return cm_complete(to_cm_id(id), err);
}

/* Routing is TCP's business. */
int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	BEGIN_CALL(-1);
	struct cm_id *cm = to_cm_id(id);
	int err = -EINVAL;

	nic_lock();
	if (cm->step == CM_ADDR_RESOLVED)
		err = cm_post_event(cm, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	if (!err)
		cm->step = CM_ROUTE_RESOLVED;
	if (!err && (has_infiniband_rules() || is_udp(id)))
		roce_publish_path(cm);
	nic_unlock();
	return cm_complete(cm, err);
}

static __be16 port_of(const struct sockaddr *addr)
{
	if (addr->sa_family == AF_INET)
		return ((const struct sockaddr_in *)addr)->sin_port;
	return addr->sa_family == AF_INET6 ? ((const struct sockaddr_in6 *)addr)->sin6_port : 0;
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
	return port_of(rdma_get_local_addr(id));
}

__be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
	return port_of(rdma_get_peer_addr(id));
}

static int set_number(struct cm_id *id, const char *name, unsigned int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	return explained(rnic_set_id_option(id->rnic, name, text));
}

static int set_id_option(struct cm_id *id, int name, const void *value, size_t size)
{
	switch (name) {
	case RDMA_OPTION_ID_TOS:
		return size == 1 ? set_number(id, "tos", *(const uint8_t *)value) : -EINVAL;
	case RDMA_OPTION_ID_AFONLY:
		return size == sizeof(int) ? set_number(id, "ipv6-only", !!*(const int *)value)
					   : -EINVAL;
	case RDMA_OPTION_ID_REUSEADDR:
		if (size != sizeof(int))
			return -EINVAL;
		id->shares_port = *(const int *)value;
		return 0;
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		if (size != 1)
			return -EINVAL;
		id->ack_timeout = *(const uint8_t *)value;
		return 0;
	default:
		return -ENOSYS;
	}
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
	BEGIN_CALL(-1);
	int err;

	if (level != RDMA_OPTION_ID)
		return minus_one_or_zero(level == RDMA_OPTION_IB ? -EOPNOTSUPP : -ENOSYS);
	nic_lock();
	err = optval ? set_id_option(to_cm_id(id), optname, optval, optlen) : -EINVAL;
	nic_unlock();
	return minus_one_or_zero(err);
}
