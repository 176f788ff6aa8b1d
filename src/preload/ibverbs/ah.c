/* SPDX-License-Identifier: BSD-2-Clause */
/* Address handles. */
#include <stdlib.h>
#include <string.h>

#include "preload/gid.h"
#include "preload/ibverbs/objects.h"
#include "preload/leniency.h"

#define FLOW_LABEL_MASK 0xfffffU

/* A LID alone means this host. iWARP objects to all of UD and UC, so only RoCE objects to that. */
static int check_lid_alone(void)
{
	int err;

	if (!has_infiniband_rules())
		return 0;
	nic_lock();
	err = leniency_check(LENIENT_NO_GRH, "the destination of a UD or UC QP");
	nic_unlock();
	return err;
}

int translate_ah_attr(const struct ibv_ah_attr *from, struct rnic_ah_attr *to)
{
	const struct ibv_global_route *grh = &from->grh;

	*to = (struct rnic_ah_attr){ 0 };
	if (from->port_num != PORT_NUM)
		return -EINVAL;
	if (!from->is_global)
		return check_lid_alone();
	if (grh->sgid_index >= personality()->gid_count)
		return -EINVAL;
	to->addr = gid_to_sockaddr(&grh->dgid);
	to->flow_label = grh->flow_label & FLOW_LABEL_MASK;
	to->traffic_class = grh->traffic_class;
	to->hop_limit = grh->hop_limit;
	return 0;
}

static int destroy_ah(struct object *object)
{
	struct ah *ah = container_of(object, struct ah, object);

	rnic_destroy_ah(ah->rnic);
	object_remove(object);
	free(ah);
	return 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	BEGIN_CALL(NULL);
	struct rnic_ah_attr translated;
	int err = check_handle(to_pd(pd)) ? -EINVAL : translate_ah_attr(attr, &translated);
	struct ah *ah;

	/* iWARP hardware has no such call, whatever its arguments are. */
	if (err && nic_is_strict() && !has_infiniband_rules())
		err = -EOPNOTSUPP;
	if (err)
		return null_because(err);
	ah = calloc(1, sizeof(*ah));
	if (!ah)
		return NULL;
	err = explained(rnic_create_ah(to_pd(pd)->rnic, &translated, &ah->rnic));
	if (err) {
		free(ah);
		return null_because(err);
	}
	ah->ibv.context = pd->context;
	ah->ibv.pd = pd;
	if (!object_add(&ah->object, OBJECT_AH, pd->context, &ah->ibv.handle, destroy_ah))
		return NULL;
	return &ah->ibv;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	BEGIN_CALL(EDEADLK);
	return destroy_by_handle(to_ah(ah));
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
			struct ibv_grh *grh, struct ibv_ah_attr *ah_attr)
{
	struct rnic_ah_attr back;
	int err;

	memset(ah_attr, 0, sizeof(*ah_attr));
	ah_attr->dlid = wc->slid;
	ah_attr->sl = wc->sl;
	ah_attr->src_path_bits = wc->dlid_path_bits;
	ah_attr->port_num = port_num;
	if (!(wc->wc_flags & IBV_WC_GRH))
		return 0;
	err = port_num == PORT_NUM ? nic_open() : -EINVAL;
	if (!err)
		err = explained(rnic_ah_attr_from_grh(nic.device, grh, &back));
	if (err)
		return minus_one_or_zero(err);
	ah_attr->is_global = 1;
	ah_attr->grh = (struct ibv_global_route){
		.dgid = gid_of((struct sockaddr *)&back.addr),
		.flow_label = back.flow_label,
		.hop_limit = back.hop_limit,
		.traffic_class = back.traffic_class,
	};
	return 0;
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
				     uint8_t port_num)
{
	struct ibv_ah_attr attr;

	if (ibv_init_ah_from_wc(pd->context, port_num, wc, grh, &attr))
		return NULL;
	return ibv_create_ah(pd, &attr);
}
